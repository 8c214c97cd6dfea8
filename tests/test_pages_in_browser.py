"""Pages as Chromium renders them, on a phone's width, with hostile names and labels."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import regretless as rl

CHROMIUM = shutil.which("chromium")
COLUMN, LABEL, KEY = '<img src=x onerror="f()">', "</td><script>1</script>", "'\"><b>&amp;$x$"
OURS = {
    *("div", "style", "h1", "h2", "p", "dl", "dt", "dd", "section", "figure", "figcaption"),
    *("span", "i", "table", "thead", "tbody", "tr", "th", "td"),
    *("svg", "path", "line", "text", "circle", "rect"),
}
HARNESS = """<!doctype html><meta charset=utf-8>{frames}<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  Object.fromEntries([...document.querySelectorAll("iframe")].map(frame => {{
    const page = frame.contentDocument, all = [...page.body.querySelectorAll("*")];
    return [frame.name, {{
      text: page.body.innerText,
      tags: all.map(one => one.localName),
      attributes: all.flatMap(one => one.getAttributeNames()),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      charts: [...page.querySelectorAll("svg[viewBox]")].map(c => c.getBoundingClientRect().width),
    }}];
  }})));
</script>"""


def rendered(pages):
    frames = "".join(
        f'<iframe name="{name}" width=360 height=4000 srcdoc="{html.escape(page)}"></iframe>'
        for name, page in pages.items()
    )
    (harness := Path("harness.html")).write_text(HARNESS.format(frames=frames), "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--user-data-dir=profile", "--dump-dom"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *flags, harness.resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<pre>(.*)</pre><script>", dom, re.S)[1]))


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_pages_draw_fit_a_phone_and_keep_users_text_as_text(cli):
    random = np.random.default_rng(0)
    walks = 50 * np.exp(random.normal(0, 0.01, (900, 2)).cumsum(axis=0))
    walks[800, 0] *= 1.5
    table = pl.DataFrame({COLUMN: walks[:, 0], "w" * 300: walks[:, 1]}).with_columns(
        y=walks.mean(axis=1),
        label=np.where(walks[:, 0] > walks[:, 0].mean(), LABEL, "0 or less"),
        key=random.choice([KEY, "other"], 900),
    )
    table.write_csv(file := "<u>.csv")
    runs = {
        "classes": ("learn --target label", [COLUMN, LABEL, "Calibration"]),
        "keys": ("learn --target y --by key", [COLUMN, KEY, "Learning curve"]),
        "watch": ("watch --ignore label,key,y", [COLUMN, "began at row"]),
        "blend": ("blend --target y --by key", [COLUMN, KEY, "Weights over time"]),
        "invest": ("invest --prices", [COLUMN, "Allocation over time"]),
    }
    pages, expected = {}, {}
    for name, (command, texts) in runs.items():
        assert cli(*command.split(), file, "--model", name, "--report", "r.html").code == 0
        pages[name], expected[name] = Path("r.html").read_text("utf-8"), [file, *texts]
        pages[f"{name} cell"] = rl.load(name).report()._repr_html_()
        expected[f"{name} cell"] = (
            ["900 rows"] if name == "watch" else [KEY if name == "blend" else COLUMN]
        )
    bandit, learner = rl.Bandit([LABEL, KEY]), rl.Learner(rl.domains.Ball(1.0), dim=2)
    bandit.reward(bandit.choose(), 1.0)
    learner.update([1.0, 0.0], loss=0.5)
    log = rl.evaluate_policy({0: 1.0}, [0, 1], [1.0, 0.0], [0.5, 0.5])
    pages |= {"bandit": bandit.report()._repr_html_(), "learner": learner.report()._repr_html_()}
    pages["log"] = log._repr_html_()
    expected |= {"bandit": [LABEL, KEY], "learner": ["Over 1 round,"], "log": ["IPS"]}

    seen = rendered(pages)
    assert seen.keys() == pages.keys()
    for name, page in seen.items():
        assert [text for text in expected[name] if text not in page["text"]] == [], name
        # With none of these, nothing can run or be fetched.
        assert set(page["tags"]) <= OURS, name
        assert not [a for a in page["attributes"] if re.match("on|src|.*href", a)], name
        assert not re.search(r"url\(|@import", pages[name]), name
        assert page["overflow"] == 0, name
        assert (len(page["charts"]) >= 3) == (name in runs), name
        assert all(200 < width < 360 for width in page["charts"]), name

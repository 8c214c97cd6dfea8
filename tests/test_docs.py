import os
import re
import runpy
import subprocess
import sys
import sysconfig
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"(?:^|\| )regretless [a-z]", re.M)


def every_page(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def examples(page):
    """Its Python, and the shell blocks that run a command. Installing is left to CI itself."""
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.S | re.M)
    return [(own, code) for own, code in blocks if own == "python" or COMMAND.search(code)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page(filter(examples, PAGES))
def test_a_pages_examples_run_in_an_empty_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setitem(sys.modules, "example", module := types.ModuleType("example"))
    for language, code in examples(page):
        if language == "python":
            exec(code, vars(module))
        else:
            shell = ["bash", "-euo", "pipefail", "-c", code]
            done = subprocess.run(shell, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@every_page(PAGES)
def test_no_command_hides_in_a_block_that_is_not_run(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
    assert [code for own, code in blocks if own != "sh" and COMMAND.search(code)] == []


@every_page(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_is_current_and_every_public_name_is_described():
    script = runpy.run_path(str(ROOT / "docs/reference.py"))
    is_current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert is_current, "run: python docs/reference.py"


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()
    ] == []


def test_the_incidents_shown_are_those_of_the_sample(cli):
    Path("metrics.csv").write_text(cli("demo", "--sample", "metrics").out)
    found = cli("watch", "metrics.csv", "--time", "when").table
    shown = re.findall(r"^(20[-\d :]+),", (ROOT / "docs/anomalies.md").read_text(), re.M)
    assert found["start"].to_list() == shown


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"^.*pytest.*$", PAGES[0].read_text(), re.M)[0]
    assert command in (ROOT / ".ci/run").read_text()

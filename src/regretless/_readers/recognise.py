"""Which format some text is in, from its first lines."""

import re

from regretless._ground.errors import InputError

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_LIBSVM = re.compile(rf"{_NUMBER}(?::{_NUMBER})?(?:\s+(?:qid|\d+):[^\s:,;|#]+)+\s*(?:#|$)")
_VOWPAL_WABBIT = re.compile(rf"(?:{_NUMBER}\s+(?:[^\s|]+\s+){{0,3}}|'[^\s|]+\s+)?[^\s|,;]*\|")
_NAMED_VALUE = re.compile(rf"\|[^|]*\s[^\s:|]*:{_NUMBER}(?:\s|$)")
_CLOCK = re.compile(r"\s\d\d?:\d\d(?:\s|$)")


def recognise(name: str, top: str) -> str:
    """``jsonl``, ``libsvm``, ``vw`` or ``csv``."""
    if re.match(r"\s*\[\s*[{\[]|\s*\{\s*\n", top):
        advice = "Write one object on each line, as jq -c does"
        raise InputError(f"{name} is one JSON document, and not JSON Lines. {advice}")
    lines = [line.strip() for line in top.split("\n")[:200]]
    lines = [line if len(line) < 500 else line[:500].rsplit(maxsplit=1)[0] for line in lines]
    lines = [line for line in lines if line and not line.startswith("#")]
    records = [bool(re.match(r'\{\s*["}]', line)) for line in lines]
    if any(records[:1]) or 2 * sum(records) > len(lines):
        return "jsonl"
    if lines and _is_libsvm(lines):
        return "libsvm"
    return "vw" if lines and _is_vowpal_wabbit(lines) else "csv"


def _is_libsvm(lines: list[str]) -> bool:
    full = [line for line in lines if not re.fullmatch(_NUMBER, line)]
    fitting = sum(bool(_LIBSVM.match(line)) for line in full)
    return 2 * fitting >= max(len(full), 1) and bool(re.match(r"[-+.\d]", lines[0]))


def _is_vowpal_wabbit(lines: list[str]) -> bool:
    """The catch is a table that is separated by bars."""
    fitting = [line for line in lines if _VOWPAL_WABBIT.match(line)]
    if 2 * len(fitting) < len(lines) or lines[0] not in fitting:
        return False
    if all(_NAMED_VALUE.search(_CLOCK.sub(" ", line)) for line in fitting[:3]):
        return True
    if not re.match(rf"{_NUMBER}\s|['|]", lines[0]) or lines[0].endswith("|"):
        return False
    if any(re.search(r"(?:^|\s)\|[^\s|]+\s+[^\s|]", line) for line in fitting):
        return True  # a namespace and a feature
    if any(line.count("|") > 1 for line in fitting[:3]):
        return False
    return any(re.search(r"\|.*\S[\s:]+\S", line) for line in fitting)

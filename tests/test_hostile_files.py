"""Short versions of ``python -m benchmarks fuzz limits``."""

import pytest

from benchmarks import fuzz, limits


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about a model spoilt with NaN
@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_a_damaged_file_is_read_or_refused(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(fuzz.attempts(target, range(60))) == {True, False}


@pytest.mark.parametrize("case", limits.CASES)
def test_input_beyond_a_limit_is_refused(cli, case):
    outcome = cli(*limits.arguments(case, "."))
    assert outcome.code == 2
    assert limits.CASES[case][1] in outcome.err

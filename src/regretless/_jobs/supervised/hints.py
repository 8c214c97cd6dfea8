"""What the report notices about the columns, with the option that would help."""

import math

import numpy as np

from regretless._engine.scaler import SEEDS
from regretless._features.vocabulary import NAMED
from regretless._ground.errors import quoted
from regretless._jobs.supervised.classes import bare
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.weights import Influence

_FEWEST_ROWS = 100
_WIDEST_CODE = 60


def hints(model: Supervised, strongest: list[Influence], unexplained: float) -> list[str]:
    """``unexplained`` is the model's loss as a share of the running mean's."""
    if model.stream.ledger.rows < _FEWEST_ROWS or model.encoder.columns is None:
        return []
    codes, counters = _whole_number_columns(model)
    found = []
    if codes and not model.encoder.columns.recipe.bins:
        found.append(
            f"{_listed(codes)}: small whole numbers. Any that are codes will do better if named "
            "in categorical (--categorical)."
        )
    if twins := _spelt_two_ways(model):
        pair = next(iter(twins.values()))
        found.append(
            f"{_listed(list(twins))}: values such as {pair} are learnt apart. "
            "If they mean the same, spell them alike."
        )
    if ids := counters + _never_repeating(model):
        found.append(f"{_listed(ids)}: looks like an ID. If so, leave it out (--ignore).")
    top, ledger = strongest[0].importance if strongest else 0.0, model.stream.ledger
    leaders = [column.name for column in strongest if column.importance > top / 10]
    # The first rows weigh on ``unexplained``, so a short run is also judged in other ways.
    alone = len(strongest) > 1 and strongest[1].importance < top / 1000 and unexplained < 0.1
    flawless = ledger.weight - ledger.right < 5 * len(model.classes.labels) and unexplained < 0.1
    if 0 < len(leaders) <= 3 and (unexplained < 0.01 or alone or flawless):
        found.append(
            f"{_listed(leaders)}: gives the target almost exactly. If that is a copy, or not "
            "known when predicting, leave it out (--ignore)."
        )
    return found


def collision_warning(model: Supervised) -> list[str]:
    """Said once a quarter of the hashed features share their weight with another."""
    vocabulary = model.encoder.vocabulary
    if not vocabulary.is_full:
        return []
    # Values land at random, so the share of empty slots is also the share of values left alone.
    alone = 1 - np.count_nonzero(model.stream.evidence.tail[NAMED:, 0]) / vocabulary.hashed
    if alone > 0.75:
        return []
    values = -vocabulary.hashed * math.log(max(alone, 1 / vocabulary.hashed))
    bits = min(math.ceil(math.log2(values * 4)), 26)
    return [
        f"about {1 - alone:.0%} of the rarer categories share a weight with another. That can cost "
        f"accuracy; hash_bits={bits} (--hash-bits {bits}) trades memory for it."
    ]


def _whole_number_columns(model: Supervised) -> tuple[list[str], list[str]]:
    """Columns that look like codes, and like row numbers, by their first values and range."""
    scaler, columns = model.stream.learner.scaler, model.encoder.columns
    assert columns is not None
    seeds = scaler.seeds
    whole = (scaler.seeded == SEEDS) & (seeds == seeds.round()).all(axis=1)
    spread, rows = scaler.spreads(), model.stream.ledger.rows
    with np.errstate(all="ignore"):
        counts_up = whole & (np.diff(seeds) == 1).all(axis=1) & (spread > rows / 8)
        is_small = whole & (scaler.reach / scaler.inverse_unit < _WIDEST_CODE / 2)
    codes = [j for j in np.flatnonzero(is_small) if len(set(seeds[j])) > 2]
    return [columns.numeric[j] for j in codes], [columns.numeric[j] for j in counts_up.nonzero()[0]]


def _never_repeating(model: Supervised) -> list[str]:
    """Text columns with many named values, hardly any of which came twice."""
    evidence, columns = model.stream.evidence, model.encoder.columns
    assert columns is not None
    counts: dict[str, list[float]] = {name: [] for name in columns.text}
    for (name, _), count in zip(model.encoder.features, evidence.census[:, 0], strict=False):
        counts.get(name, []).append(count)
    return [name for name, own in counts.items() if len(own) >= 50 and np.mean(own) < 1.02]


def _spelt_two_ways(model: Supervised) -> dict[str, str]:
    """Text columns with values that differ only by case or a last full stop, and such a pair."""
    firsts: dict[object, object] = {}
    twins: dict[str, str] = {}
    columns = model.encoder.columns
    assert columns is not None
    for name, text in model.encoder.features:
        first = firsts.setdefault((name, bare(text)), text)
        if first != text and name in columns.text:
            twins.setdefault(name, f"{quoted(first, 30)} and {quoted(text, 30)}")
    return twins


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(quoted(name, 30) for name in names[:8]) + more

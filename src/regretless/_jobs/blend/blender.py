"""Combining several forecasts into one."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from regretless._engine.blend.loop import Blend, Rounds, blend_rows, score_rows
from regretless._engine.convex.mixtures import best_mixture
from regretless._features.columns import require_distinct
from regretless._features.values import as_text
from regretless._ground.errors import InputError, RowError, quoted
from regretless._ground.struct import Arrays, Floats, Integers
from regretless._ground.threads import Beside
from regretless._jobs.blend.lessons import Lesson, prepare
from regretless._jobs.blend.one_by_one import OVERFLOW, OneByOne
from regretless._jobs.blend.report import BlendReport, overall, report_on
from regretless._jobs.blend.settings import BlendSettings
from regretless._jobs.saved import Saved, State

_CHUNK_CELLS, _FEWEST_ROWS = 1 << 17, 16  # few enough to be in the cache when they are scored


class Blender(Saved):
    """A weighted mean of forecasts, whose weights learn from each outcome.

    Forecasts are an array, a table or a list of dicts, with a column for each expert. NaN means
    that the expert is absent. Tables and dicts match by name, so experts may leave and join.

    Parameters
    ----------
    loss
        ``"squared"`` (the default), ``"absolute"``, ``"percentage"``, ``"log"`` for chances of an
        event, or a loss such as ``losses.Pinball(0.9)``.
    rule
        The default, ``rules.MLPolyPool()``, needs no tuning and no scale.
    gradient_trick
        Learn from the loss's tangent, and so compete with the best mixture and not only the best
        expert. It is on for every rule but ``Aggregating``.
    delay
        Learn each row's target only after blending this many more rows that have one.
    by
        A column of keys. Each key has its own weights, and counts its own ``delay``.
    check
        Refuse a column that looks like a date or an ID.

    Examples
    --------
    >>> blender = Blender()
    >>> blender.learn([[100, 200], [100, 200], [90, float("nan")]], [150, 150, 90]).tolist()
    [150.0, 150.0, 90.0]
    """

    kind = "blend"

    def __init__(
        self,
        loss: Any = None,
        rule: Any = None,
        *,
        gradient_trick: bool | None = None,
        delay: int = 0,
        by: str | None = None,
        check: bool = True,
    ) -> None:
        self.settings = BlendSettings.resolve(loss, rule, gradient_trick, delay, by, check)
        #: The experts' names, or their positions as text.
        self.experts_: tuple[str, ...] = ()
        self.source = {}
        self._blends: dict[str, Blend] = {}
        self._joined = False  # an expert came after the start
        self._shortcuts: dict[str, OneByOne] = {}

    @property
    def keys_(self) -> list[str]:
        """The values of ``by`` so far, as text."""
        return list(self._blends) if self.settings.by else []

    @property
    def weights_(self) -> Floats:
        """The next weights if every expert is present. With ``by``, a row for each of ``keys_``."""
        if not self.experts_:
            raise AttributeError("there are no weights until the blender has seen forecasts")
        weights = np.array([_weights(blend) for blend in self._blends.values()])
        return weights if self.settings.by else weights[0]

    def learn(
        self, forecasts: Any, y: Any, issued: Any = None, return_weights: bool = False
    ) -> Any:
        """Blend each row, then learn from its target.

        Parameters
        ----------
        forecasts
            Shape (rows, experts).
        y
            The outcomes. A row whose target is NaN is blended and not learnt.
        issued
            For truth that comes late: what was predicted at the time, for the report to score.
        return_weights
            Also return the weights that each row was blended with.

        Returns
        -------
        The predictions, NaN where every expert is absent.
        """
        if y is None:
            raise InputError("learn needs y. To blend without learning, call predict")
        lesson = prepare(self.settings, self.experts_, forecasts, y, issued)
        return self._learn(lesson, return_weights)

    def _learn(self, lesson: Lesson, return_weights: bool) -> Any:
        names = lesson.forecasts.names
        if names != self.experts_:
            grown = {key: self.settings.blend(len(names), old) for key, old in self._blends.items()}
            self._joined |= bool(self._blends)
            self.experts_, self._blends, self._shortcuts = names, grown, {}
        return self._play(lesson, self._blends, return_weights)

    def predict(self, forecasts: Any, return_weights: bool = False) -> Any:
        """Blend each row with the present weights. It changes nothing."""
        lesson = prepare(self.settings, self.experts_, forecasts)
        blends = {key: self._blends[key] for key, _ in lesson.groups() if key in self._blends}
        if (count := len(lesson.forecasts.names)) > len(self.experts_):
            blends = {key: self.settings.blend(count, old) for key, old in blends.items()}
        return self._play(lesson, blends, return_weights)

    def learn_one(self, forecasts: Any, y: float | None, issued: float | None = None) -> float:
        """``learn`` for one round, given as a dict or a sequence."""
        if (shortcut := self._suited(forecasts)) and shortcut.aim(y, issued):
            return shortcut.play()
        return float(self.learn([forecasts], [y], None if issued is None else [issued])[0])

    def predict_one(self, forecasts: Any) -> float:
        """``predict`` for one round, given as a dict or a sequence."""
        if shortcut := self._suited(forecasts):
            return shortcut.play(frozen=True)
        return float(self.predict([forecasts])[0])

    def report(self, key: Any = None) -> BlendReport:
        """How the blend has done, for all rows or for one key of ``by``. It changes nothing."""
        if key is None:
            return self._report({})
        if as_text(key) not in self.keys_:
            raise InputError(f"no row has had the key {quoted(key)}")
        return self._report_on(self._blends[as_text(key)], None)

    def hindsight(self, forecasts: Any, y: Any) -> BlendReport:
        """The report with the best fixed mixture, found by re-reading every row learnt.

        Squared loss with up to 256 experts does not need it.
        """
        lesson = prepare(self.settings, self.experts_, forecasts, y)
        predictions, best = self._play(lesson, {}, return_weights=False), {}
        assert lesson.targets is not None
        for key, rows in lesson.groups():
            values, played, targets = (
                a[rows] for a in (lesson.forecasts.values, predictions, lesson.targets)
            )
            scored, board = ~np.isnan(played + targets), self._blends.get(key)
            if not board or scored.sum() != board.scoreboard.rows:
                raise InputError("hindsight needs exactly the rows that were learnt")
            if scored.any():
                seen = ~np.isnan(values[scored]).all(axis=0)
                filled = np.where(np.isnan(values), played[:, None], values)[scored][:, seen]
                weights = np.zeros(len(seen))
                weights[seen], loss = best_mixture(
                    filled, targets[scored], self.settings.forecast_loss
                )
                best[key] = weights, loss
        if any(blend.scoreboard.rows and key not in best for key, blend in self._blends.items()):
            raise InputError("hindsight needs the rows of every key")
        return self._report(best)

    def _report(self, best: Mapping[str, tuple[Floats, float]]) -> BlendReport:
        reports = {key: self._report_on(own, best.get(key)) for key, own in self._blends.items()}
        return reports[""] if "" in reports else overall(self.settings, reports)

    def _report_on(self, blend: Blend, best: tuple[Floats, float] | None) -> BlendReport:
        weights = dict(zip(self.experts_, _weights(blend).tolist(), strict=True))
        return report_on(blend, self.settings, weights, self._joined, best)

    def _play(self, lesson: Lesson, blends: dict[str, Blend], return_weights: bool) -> Any:
        """Keys that ``blends`` lacks are added to it."""
        values = lesson.forecasts.values
        rows, count = values.shape
        predictions, weights = np.full(rows, np.nan), np.zeros((rows * return_weights, count))
        for key, own in lesson.groups() if count else ():
            if key not in blends:
                blends[key] = self.settings.blend(count)
            parts = _parts(own, rows, max(_CHUNK_CELLS // count, _FEWEST_ROWS))
            for part, rounds in _blended(blends[key], lesson, parts, return_weights):
                predictions[part] = rounds.predictions
                if return_weights:
                    weights[part] = rounds.weights
        return (predictions, weights) if return_weights else predictions

    def _suited(self, forecasts: Any) -> OneByOne | None:
        """The shortcut with this round in it, if the round is a plain one."""
        key = ""
        if (by := self.settings.by) is not None:
            if type(forecasts) is not dict or type(forecasts.get(by)) not in (str, int):
                return None
            forecasts = dict(forecasts)
            key = as_text(forecasts.pop(by))
        if not (shortcut := self._shortcuts.get(key)) and key in self._blends:
            shortcut = self._shortcuts[key] = OneByOne(
                self._blends[key], self.experts_, self.settings
            )
        return shortcut if shortcut and shortcut.fill(forecasts) else None

    def _settings(self) -> dict[str, Any]:
        return dict(vars(self.settings))

    def __getstate__(self) -> State:
        arrays: Arrays = {}
        for place, blend in enumerate(self._blends.values()):
            arrays |= blend.state(f"{place}.")
        facts = {"experts": self.experts_, "keys": list(self._blends), "joined": self._joined}
        return facts | {"source": self.source}, arrays

    def __setstate__(self, state: State) -> None:
        facts, arrays = state
        self.experts_, self._joined = tuple(map(str, facts["experts"])), bool(facts["joined"])
        require_distinct(self.experts_)
        self.source = dict(facts["source"])
        for place, key in enumerate(facts["keys"]):
            self._blends[str(key)] = blend = self.settings.blend(len(self.experts_))
            blend.restore(arrays, f"{place}.")
            if min(blend.clock, blend.scoreboard.rows) < 0:
                raise InputError("it counts fewer than no rows")


def _blended(
    blend: Blend, lesson: Lesson, parts: list[Any], keep_weights: bool
) -> Iterator[tuple[Any, Rounds]]:
    """While one part is blended, a second thread scores the one before."""
    values, truth = lesson.forecasts.values, (lesson.targets, lesson.issued)

    def score(rounds: Rounds | None) -> None:
        if rounds and not rounds.frozen:
            score_rows(blend, rounds)

    latest = None
    try:
        for part in parts:
            targets, issued = (column if column is None else column[part] for column in truth)
            rounds = Rounds(values[part], targets, issued, keep_weights)
            with Beside(partial(score, latest), offered=bool(latest)) as beside:
                latest = rounds
                if not blend_rows(blend, latest):
                    raise RowError(int(np.arange(len(values))[part][latest.done]), None, OVERFLOW)
                beside.result()
            yield part, latest
    finally:
        score(latest)


def _parts(index: slice | Integers, rows: int, size: int) -> list[Any]:
    """A key's rows in pieces. A slice stands for all of them."""
    if isinstance(index, slice):
        return [slice(start, start + size) for start in range(0, rows, size)]
    return [index[start : start + size] for start in range(0, len(index), size)]


def _weights(blend: Blend) -> Floats:
    rounds = Rounds(np.zeros((1, len(blend.panel.player.play))), keep_weights=True)
    return rounds.weights[0] if blend_rows(blend, rounds) else rounds.weights[0] + math.nan

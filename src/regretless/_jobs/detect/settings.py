"""A detector's settings, checked."""

import copy
import re
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np

from regretless._engine.detect import models
from regretless._engine.detect.coordinates import TEXT_WIDTH
from regretless._engine.detect.incidents import Incidents
from regretless._engine.detect.lens import Lens
from regretless._engine.detect.loop import Monitor
from regretless._engine.detect.memory import Memory
from regretless._engine.detect.normality import KINDS, Normality
from regretless._engine.detect.ranks import Ranks
from regretless._engine.detect.series import BLUR, CHANNELS, Series
from regretless._engine.detect.vigil import Vigil
from regretless._features.columns import Columns
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats
from regretless._jobs.arguments import positive, whole

TABLE_RATE, SERIES_RATE = 0.01, 0.002
MOST_COORDINATES, MOST_SERIES = 16_384, 256
_LARGEST_COUNT = 10**18
_SECONDS = {"hour": 3600, "day": 86_400, "week": 604_800}
_NAMES = {kind.__name__.lower(): kind for kind in KINDS}
_POOL = ("gaussian", "pca", "kmeans")
#: A series' rows are too many for rank alone to make an alarm: it must stand out by this much.
_LEAST_SERIES_SCORE = 5.0


@dataclass(frozen=True)
class Settings:
    members: tuple[models.Model, ...]
    #: Alarms for each row or, with ``per``, for each hour, day or week.
    rate: float
    per: str | None
    time: str | None
    by: str | None
    trim: float
    accept_after: int | None
    seed: int

    @classmethod
    def resolve(
        cls,
        model: Any = None,
        rate: Any = None,
        time: Any = None,
        by: Any = None,
        trim: Any = 0.2,
        accept_after: Any = None,
        seed: Any = 0,
    ) -> Settings:
        time, by = (None if name is None else str(name) for name in (time, by))
        members = resolve_members(model)
        amount, per = resolve_rate((SERIES_RATE if time else TABLE_RATE) if rate is None else rate)
        if per and not time:
            raise InputError(f"a rate for each {per} needs a time column")
        if time and time == by:
            raise InputError(f"the column {quoted(time)} cannot be both the time and the key")
        trim = positive("trim", trim, below=0.5, or_zero=True)
        if accept_after is not None:
            accept_after = whole("accept_after", accept_after, 16, _LARGEST_COUNT)
        seed = np.random.default_rng().integers(1 << 31) if seed is None else seed
        seed = whole("random_state", seed, 0, _LARGEST_COUNT)
        return cls(members, amount, per, time, by, trim, accept_after, seed)

    @property
    def takes_scores(self) -> bool:
        return isinstance(self.members[0], models.Scores)

    @property
    def has_channels(self) -> bool:
        """Whether the models see a series' residuals. Given scores are taken as they are."""
        return bool(self.time) and not self.takes_scores

    @property
    def budget(self) -> float | str:
        """The rate as users give it."""
        return f"{self.rate!r}/{self.per}".replace(".0/", "/") if self.per else self.rate

    def check_columns(self, columns: Columns) -> None:
        numbers, texts = len(columns.numeric), len(columns.text)
        if self.takes_scores and (numbers, texts) != (1, 0):
            raise InputError(f"scores must be one numeric column, and there are {columns.width}")
        if not numbers + texts:
            raise InputError("there is no column with values to watch")
        if self.has_channels and numbers > MOST_SERIES:
            raise InputError(f"a series may have {MOST_SERIES} numeric columns, not {numbers:,}")
        width = numbers * (CHANNELS if self.has_channels else 1) + TEXT_WIDTH * texts
        if width > MOST_COORDINATES:
            sizes = f"{width:,} coordinates, and the limit is {MOST_COORDINATES:,}"
            raise InputError(f"these {numbers + texts:,} columns need {sizes}")

    def monitor(self, columns: Columns) -> Monitor:
        """The state of a stream that has shown no row."""
        monitor, numbers, texts = Monitor(), len(columns.numeric), len(columns.text)
        rates = (0.0, self.rate / _SECONDS[self.per]) if self.per else (self.rate, 0.0)
        if self.has_channels:
            monitor.lens = Series(numbers, texts, *rates, self.accept_after)
            blur: Floats | None = np.tile(BLUR, numbers)
            numbers, cooling, least_score = CHANNELS * numbers, 1 / 12, _LEAST_SERIES_SCORE
        else:
            monitor.lens = Lens(numbers, texts, *rates, self.accept_after)
            blur, cooling, least_score = None, 1 / 4, -np.inf
        monitor.normality = Normality(numbers, texts, self.members, blur)
        monitor.memory = Memory(numbers + texts, numbers + TEXT_WIDTH * texts)
        monitor.incidents = Incidents(monitor.lens._row.shape[1], cooling, least_score)
        monitor.ranks, monitor.vigil, monitor.rate = Ranks(), Vigil(), rates[0]
        return monitor

    def to_facts(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name != "per"}
        members = [
            [
                type(member).__name__.lower(),
                {k: np.array(v).item() for k, v in asdict(member).items()},
            ]
            for member in self.members
        ]
        return facts | {"members": members, "rate": self.budget}

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Settings:
        members = [_NAMES[name](**settings) for name, settings in facts["members"]]
        return cls.resolve(members, **{k: v for k, v in facts.items() if k != "members"})


def resolve_members(model: Any) -> tuple[models.Model, ...]:
    """A model, its name, or a list of those."""
    if model is None or (isinstance(model, str) and model.lower() == "pool"):
        model = _POOL
    members = []
    for member in model if isinstance(model, list | tuple) else [model]:
        name = member.lower().replace("-", "") if isinstance(member, str) else None
        if name not in _NAMES and type(member) not in KINDS:
            raise InputError(f"{quoted(member)} is not one of pool, {', '.join(_NAMES)}")
        members.append(_NAMES[name]() if name else copy.copy(member))
    kinds = {type(member) for member in members}
    if not members or len(kinds) < len(members) or (models.Scores in kinds and len(kinds) > 1):
        raise InputError("a pool takes each model at most once, and scores only on their own")
    return tuple(sorted(members, key=lambda member: KINDS.index(type(member))))


def resolve_rate(rate: Any) -> tuple[float, str | None]:
    """A share of the rows, such as 0.01 or ``1%``, or a number in a time, such as ``2/day``."""
    pattern = r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*(?:(%)|(?:/|per)\s*(hour|day|week))?\s*"
    if isinstance(rate, Real | str) and (match := re.fullmatch(pattern, str(rate).lower())):
        amount = float(match[1]) / (100 if match[2] else 1)
        if 0 < amount < (1e9 if match[3] else 1):
            return amount, match[3]
    wanted = "a share of rows between 0 and 1, or a budget such as '2/day' or '1/week'"
    raise InputError(f"rate must be {wanted}, not {quoted(rate)}")

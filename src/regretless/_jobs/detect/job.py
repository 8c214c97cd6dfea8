"""The state of one detector, and its pass over a stream."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from regretless._engine.detect.incidents import HEAD
from regretless._engine.detect.loop import ACCEPT, REFIT, Monitor, Shift, foresee, watch
from regretless._engine.detect.series import Series
from regretless._features.columns import NO_COLUMNS, Columns
from regretless._features.encoder import Encoder
from regretless._features.vocabulary import NAMED
from regretless._ground.errors import InputError, quoted
from regretless._ground.struct import Floats, Slots
from regretless._jobs.chunks import dense_chunks
from regretless._jobs.detect.findings import Findings, Incident, News
from regretless._jobs.detect.intake import Intake, code_of, take_in
from regretless._jobs.detect.reasons import Blamed
from regretless._jobs.detect.settings import Settings
from regretless._jobs.detect.times import TimeStyle
from regretless._jobs.detect.widening import widen
from regretless._jobs.saved import EstimatorJob, State

MOST_KEYS = 10_000


class Detection(EstimatorJob):
    """Every check comes before any change, so bad input leaves the detector as it was."""

    kind, settings_type = "detector", Settings
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        self.settings, self.style = settings, TimeStyle()
        self.encoder = Encoder(flags_gaps=False)  # for the columns, and the names of text values
        self.monitors: dict[str, Monitor] = {}
        self.rows = 0
        #: Sorted scores of held-out rows. They stand until the model changes.
        self.calibration: Floats | None = None
        self.source = {}
        self._names: dict[float, str] = {}

    @property
    def columns(self) -> Columns:
        return self.encoder.columns or NO_COLUMNS

    def prepare(self, data: Any, learning: bool = True) -> Intake:
        """Check ``X``, changing nothing."""
        intake = take_in(data, self.settings, self.encoder.columns, self.style, learning)
        if learning and intake.keys is not None:
            keys = len(self.monitors) + sum(
                key not in self.monitors for key in intake.keys.unique()
            )
            if keys > MOST_KEYS:
                sizes = f"{keys:,} values, and the limit is {MOST_KEYS:,}"
                raise InputError(f"the key {quoted(self.settings.by)} has {sizes}")
        return intake

    def admit(self, intake: Intake) -> None:
        """Take on the rows' columns, and the names of their text values."""
        block, old = intake.block, self.columns
        self.encoder.adopt(block.columns, None)
        self.style = intake.style
        if (old.numeric, old.text) != (block.columns.numeric, block.columns.text):
            for key, monitor in self.monitors.items():
                self.monitors[key] = widen(monitor, self.settings.monitor(block.columns))
                self.refit(self.monitors[key], soon=True)
        for part in (
            dense_chunks(block) if len(block.keys) and not self.encoder.vocabulary.is_full else ()
        ):
            self.encoder.encode(block, part, np.ones(part.stop - part.start, bool))

    def learn(self, intake: Intake) -> Findings:
        """Score each row, then learn from it."""
        size = len(intake.block)
        found = Findings(np.empty(size), np.empty(size), np.empty(size, bool), [])
        if size:
            self.admit(intake)
            self.calibration = None
        for key, chosen in groups(intake):
            if key not in self.monitors:
                self.monitors[key] = self.settings.monitor(self.columns)
            shift = self.shift(intake, chosen, monitor := self.monitors[key])
            # A series' rows are made from those before them, so they cannot be scored in advance.
            table = None if self.settings.has_channels else intake.table_of(shift.rows)
            while shift.done < len(shift.rows):
                if table is not None:
                    foresee(monitor, shift, table)
                found._news += self.attend(key, shift, watch(monitor, shift))
            found.score[chosen], found.p_value[chosen] = shift.scores, shift.p_values
            found.alarm[chosen] = shift.alarms
        if self.settings.takes_scores and size:
            found.score[:] = intake.block.dense[:, 0]
        self.rows += size
        return found

    def shift(self, intake: Intake, chosen: Any, monitor: Monitor) -> Shift:
        rows = intake.rows(chosen)
        places = np.arange(chosen.start, chosen.stop) if isinstance(chosen, slice) else chosen
        times = np.full(len(rows), np.nan) if intake.times is None else intake.times[places]
        return Shift(rows, times, places.astype(float) + self.rows, monitor)

    def attend(self, key: str, shift: Shift, outcome: int) -> list[News]:
        """Do what the loop stopped for. Incidents are explained first, by the model they met."""
        monitor, logged = self.monitors[key], shift.logged
        news = [self._news(key, shift.log[:logged], shift.logged_at[:logged])] if logged else []
        if outcome == ACCEPT and isinstance(monitor.lens, Series):
            monitor.lens.accept()
        elif outcome == ACCEPT:
            monitor.memory.replace(monitor.memory.aside[: monitor.memory.set_aside])
        if outcome in (ACCEPT, REFIT):
            self.refit(monitor, is_routine=outcome == REFIT)
            shift.foreseen = 0
        return news

    def refit(self, monitor: Monitor, soon: bool = False, is_routine: bool = False) -> None:
        if monitor.vigil.end_stretch(is_routine) and len(held := monitor.memory.held()):
            random = np.random.default_rng([self.settings.seed, monitor.rows])
            monitor.normality.fit(held, self.settings.trim, random)
        monitor.memory.schedule(soon)

    def names(self) -> dict[float, str]:
        """The text that each code stands for, as far as the vocabulary reaches."""
        known, features = len(self._names), self.encoder.features
        if known < len(features):
            codes = code_of(self.encoder.vocabulary.keys[known : len(features)]).tolist()
            for code, (_, text) in zip(codes, features[known:], strict=True):
                self._names[float(code)] = str(text)
        return self._names

    def knows(self, codes: Slots) -> bool:
        """Whether learning these codes would add no name."""
        is_full = len(self.encoder.features) == NAMED
        return is_full or self.names().keys() >= set(codes.tolist()) - {0}

    def blamed(self, monitor: Monitor, details: Floats) -> Blamed:
        return Blamed(monitor.normality, details, self.settings, self.columns, self.names())

    def _news(self, key: str, records: Floats, moments: Floats) -> News:
        records = records.copy()
        blamed = self.blamed(self.monitors[key], records[:, HEAD:])
        return partial(blamed.incidents, records[:, :HEAD], moments.copy(), self.style, key)

    def open_incidents(self) -> list[Incident]:
        """The incidents that have not ended, as they stand, oldest first."""
        found = [
            incident
            for key, monitor in self.monitors.items()
            if monitor.incidents.heat > 0
            for _, incident in self._news(key, monitor.incidents.record[None], np.zeros(1))(True)
        ]
        return sorted(found, key=lambda incident: incident.rows.start)

    def __getstate__(self) -> State:
        encoder, arrays = self.encoder.state()
        facts = {"encoder": encoder, "keys": list(self.monitors), "rows": self.rows}
        for place, monitor in enumerate(self.monitors.values()):
            _erase_spent_rows(monitor)
            arrays |= monitor.state(f"monitor{place}.")
        if self.calibration is not None:
            arrays["calibration"] = self.calibration
        return facts | {"time": asdict(self.style), "source": self.source}, arrays

    def __setstate__(self, state: State) -> None:
        facts, arrays = state
        self.encoder.restore(facts["encoder"], arrays)
        self.rows, self.source = int(facts["rows"]), dict(facts["source"])
        self.style = TimeStyle(**facts["time"])
        if "calibration" in arrays:
            self.calibration = np.sort(np.asarray(arrays["calibration"], float).ravel())
        for place, key in enumerate(facts["keys"]):
            self.settings.check_columns(self.columns)
            monitor = self.monitors[str(key)] = self.settings.monitor(self.columns)
            monitor.restore(arrays, f"monitor{place}.")


def _erase_spent_rows(monitor: Monitor) -> None:
    """A file should hold none of the user's rows that the detector will never read again."""
    memory, incidents = monitor.memory, monitor.incidents
    memory.rows[memory.offered :] = 0.0
    if incidents.heat > 0:
        memory.aside[memory.set_aside :] = 0.0
    else:
        memory.aside[:], incidents.record[HEAD:] = 0.0, 0.0


def groups(intake: Intake) -> Iterator[tuple[str, Any]]:
    """Each key with some of its rows, as a slice or as their places. A key's rows are in order."""
    for part in dense_chunks(intake.block):
        if intake.keys is None:
            yield "", part
            continue
        numbered = intake.keys[part].alias("key").to_frame().with_row_index(offset=part.start)
        for (key,), rows in numbered.group_by("key", maintain_order=True):
            yield str(key), rows["index"].to_numpy().astype(np.int64)

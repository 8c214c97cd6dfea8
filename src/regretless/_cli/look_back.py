"""``--hindsight``: the rows that were learnt, from memory or from their files."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

from regretless._cli import plan as planning
from regretless._cli.lessons import lessons
from regretless._cli.request import Request
from regretless._cli.run import Run
from regretless._engine.convex.walker import Stretch
from regretless._jobs.chunks import row_size
from regretless._jobs.convex.outcomes import Hindsight
from regretless._jobs.supervised.hindsight import KEPT_BYTES, hindsight, remembering, stretches
from regretless._jobs.supervised.job import Supervised
from regretless._jobs.supervised.lesson import Lesson
from regretless._readers import ReadOptions


class LookBack:
    def __init__(self, files: Sequence[str], options: ReadOptions, request: Request) -> None:
        self._files, self._options, self._request = files, options, request
        self._held: deque[Lesson] = deque()
        self._bytes = 0.0

    def hold(self, lesson: Lesson) -> None:
        """Give it every lesson or none. If they all fit, the files need not be parsed again."""
        block = lesson.block
        self._bytes += 8 * len(block) * row_size(block)
        self._bytes += sum(column.estimated_size() for column in block.texts)
        self._held.append(lesson)
        if self._bytes > KEPT_BYTES:
            self._held.clear()

    def hindsight(self, model: Supervised) -> Hindsight:
        final = model.encoder.columns, model.classes
        if any((own.block.columns, own.classes) != final for own in self._held):
            self._held.clear()  # a column or a class came late
        return hindsight(model, remembering(partial(self._stretches, model)))

    def _stretches(self, model: Supervised) -> Iterator[Stretch]:
        held, self._held = self._held, deque()
        if held:
            while held:
                yield from stretches(model, held.popleft())
            return
        with Run[Supervised](self._files, self._options, quiet=True).opened() as run:
            plan = planning.resume(run.table, self._request, model)
            for _, lesson in lessons(plan, partial(run.chunks, None)):
                yield from stretches(model, lesson) if lesson else ()

"""The Dask cluster behind ``--workers`` and ``--scheduler``, and the files' shares of its work."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from regretless._cli.commands.options import Spread
from regretless._extras import require
from regretless._ground.errors import InputError, quoted
from regretless._readers import ReadOptions, Table, open_table
from regretless._readers.pipe import Stop
from regretless._readers.source import is_pipe
from regretless._readers.spans import cut
from regretless._readers.table import Span

require("distributed", extra="dask")

import distributed  # noqa: E402

from regretless._rounds import sending_models  # noqa: E402

_POLL_SECONDS = 0.1


class Part(NamedTuple):
    """A span of one of the files. Every worker must find the file at ``path``."""

    file: int
    path: str
    span: Span

    @contextmanager
    def opened(self, options: ReadOptions) -> Iterator[Table]:
        with open_table(self.path, replace(options, span=self.span, stop=Stop())) as table:
            yield table


class Cluster(NamedTuple):
    client: Any
    workers: int

    def parts(
        self, files: Sequence[str], options: ReadOptions, size: float, idle: Callable[[], None]
    ) -> list[list[Any]]:
        """For each file, its parts with their sizes."""
        paths = [str(Path(file).absolute()) for file in files]
        spans = self.in_order(cut, [(path, options, size) for path in paths], idle)
        return [
            [(Part(file, path, span), own) for span, own in found]
            for file, (path, found) in enumerate(zip(paths, spans, strict=True))
        ]

    def in_order(
        self, function: Any, calls: Iterable[Any], idle: Callable[[], None]
    ) -> Iterator[Any]:
        """The results of calls on workers, with only a few held at a time."""
        waiting: deque[Any] = deque()
        for arguments in calls:
            waiting.append(self.client.submit(function, *arguments, pure=False))
            if len(waiting) > 2 * self.workers:
                yield self.result(waiting.popleft(), idle)
        while waiting:
            yield self.result(waiting.popleft(), idle)

    def result(self, future: Any, idle: Callable[[], None]) -> Any:
        while not future.done():
            idle()
            try:
                distributed.wait(future, _POLL_SECONDS)
            except TimeoutError:
                continue
        idle()  # Ctrl-C reaches local workers too, and is the cause if they have died
        try:
            return future.result()
        except distributed.KilledWorker:
            raise InputError("workers keep dying on the same task. Is memory short?") from None


@contextmanager
def connected(spread: Spread, files: Sequence[str]) -> Iterator[Cluster]:
    if any(map(is_pipe, files)):
        raise InputError("workers read the files themselves, so they cannot take a pipe")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # a task's error is raised here
    with ExitStack() as stack:
        stack.enter_context(sending_models())
        address = spread.scheduler or stack.enter_context(_local_cluster(spread.workers or 1))
        try:
            client = stack.enter_context(distributed.Client(address))
        except (OSError, ValueError) as error:
            raise InputError(f"no scheduler answers at {quoted(address)}: {error}") from None
        if not (workers := spread.workers or len(client.nthreads())):
            raise InputError(f"the scheduler at {quoted(address)} has no workers")
        yield Cluster(client, workers)


def _local_cluster(workers: int) -> Any:
    threads = str(max((os.cpu_count() or 1) // workers, 1))
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,  # a model cannot be spilt to disk while it learns
        silence_logs=logging.CRITICAL,
        env={"POLARS_MAX_THREADS": os.environ.get("POLARS_MAX_THREADS", threads)},
    )

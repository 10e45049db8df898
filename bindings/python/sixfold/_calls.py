"""Runs a call of the library on a thread of its own, so that Ctrl-C reaches the caller at once."""

import atexit
import json
import logging
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from ctypes import byref, c_int64, c_void_p, string_at
from typing import Any, Generic, NamedTuple, TypeVar

from ._errors import Error
from ._native import Handle, events

Piece = TypeVar("Piece")
Result = TypeVar("Result")
WAIT_MS = 50
log = logging.getLogger("sixfold")
stoppers: set[Callable[[], None]] = set()  # Of the calls in progress.


@atexit.register
def stop_all() -> None:
    """A stream that was left open must not be at work while the libraries are unloaded."""
    for stop in list(stoppers):
        stop()


class Event(NamedTuple):
    kind: str
    values: list[Any]
    data: bytes


def run(
    work: Callable[[c_void_p], Result], take: Callable[[Event], Piece | None], cancel: Callable[[], object] = bool
) -> Generator[Piece | None, None, Result]:
    """Calls work(callbacks), and yields what `take` makes of its events, or None after a wait. Leaving cancels it."""
    queue = Handle(events.sixfold_events_new(), events.sixfold_events_free)
    outcome: Future[Result] = Future()

    def in_thread() -> None:
        try:
            outcome.set_result(work(c_void_p(events.sixfold_events_callbacks(queue))))
        except BaseException as error:
            outcome.set_exception(error)
        events.sixfold_events_close(queue)

    def stop() -> None:
        if not outcome.done():
            events.sixfold_events_close(queue)
            cancel()
        thread.join()

    # Python would wait for any other kind of thread before it called stop_all().
    thread, start = threading.Thread(target=in_thread, name="sixfold", daemon=True), c_void_p()
    thread.start()
    stoppers.add(stop)
    try:
        while (size := events.sixfold_events_take(queue, c_int64(WAIT_MS), byref(start))) >= 0:
            if not size:
                yield None
                continue
            line, _, data = string_at(start, size).partition(b"\n")
            kind, *values = json.loads(line)
            if kind == "notice":
                log.warning("%s", *values)
            else:
                yield take(Event(kind, values, data))
    finally:
        stop()
        stoppers.discard(stop)
    return outcome.result()


def wait_for(work: Callable[[c_void_p], Result], take: Callable[[Event], None] = lambda _: None) -> Result:
    return Stream(run(work, take)).result()


class Stream(Generic[Piece, Result]):
    """Pieces as they are made. The work starts at the first, and stops if the stream is closed or dropped."""

    def __init__(self, pieces: Generator[Piece | None, None, Result]) -> None:
        self._pieces = pieces
        self._in_use = threading.Lock()
        self._is_closed = False
        self._result: list[Result] = []

    def __iter__(self) -> Iterator[Piece]:
        return self

    def __next__(self) -> Piece:
        piece = None
        while piece is None:
            try:
                with self._in_use:
                    piece = next(self._pieces)
            except StopIteration as end:
                if end.value is not None:
                    self._result.append(end.value)
                raise StopIteration from None
            except KeyboardInterrupt:  # It may come between two waits, which the work would outlive.
                self.close()
                raise
            if self._is_closed:
                self.close()
        return piece

    def result(self) -> Result:
        """The whole, after any pieces that are left."""
        for _ in self:
            pass
        if not self._result:
            raise Error("cancelled", "the stream ended early, so it has no result", "read it to its end")
        return self._result[0]

    def close(self) -> None:
        """Any thread may call it. If another is waiting for a piece, that one stops the work."""
        self._is_closed = True
        if self._in_use.acquire(blocking=False):
            try:
                self._pieces.close()
            finally:
                self._in_use.release()

    def __enter__(self) -> "Stream[Piece, Result]":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""Waiting for one call, on a thread or in a task: its progress, its deadline and its cancellation.

A caller that gives up, in whatever way, has the checks stopped and the tick recorded before it goes on.
"""

import asyncio
import concurrent.futures
import contextlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from . import _errors, _results
from ._errors import CancelledError, TimedOutError, UsageError
from ._process import WIND_DOWN, Process
from ._results import Json, Progress

T = TypeVar("T")
OnProgress = Callable[[Progress], object]


def require_seconds(name: str, value: float | None) -> None:
    if value is not None and not (isinstance(value, int | float) and 0 <= value < threading.TIMEOUT_MAX):
        raise UsageError(f"`{name}` is a number of seconds or None, not {value!r}")


class Cancel:
    """Ends the calls that were given it, from any thread. An async call ends when its task is cancelled."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._waiting: set[queue.SimpleQueue[Json | None]] = set()

    def cancel(self) -> None:
        # With no lock, so that a signal handler may call it.
        self.is_cancelled = True
        for inbox in self._waiting.copy():
            inbox.put(None)

    def _check(self) -> None:
        if self.is_cancelled:
            raise CancelledError("the call was cancelled")

    @contextlib.contextmanager
    def _waking(self, inbox: "queue.SimpleQueue[Json | None]") -> Iterator[None]:
        self._waiting.add(inbox)
        try:
            self._check()
            yield
            self._check()
        finally:
            self._waiting.remove(inbox)


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    params: Json
    parse: Callable[[Any], T]
    timeout: float | None = None
    on_progress: OnProgress | None = None

    def __post_init__(self) -> None:
        require_seconds("timeout", self.timeout)

    def wait(self, process: Process, cancel: Cancel | None) -> T:
        inbox: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        left = self._countdown()
        request = process.send(self.method, self.params, inbox.put)
        request.answer.add_done_callback(lambda _: inbox.put(None))
        try:
            with (cancel or Cancel())._waking(inbox):
                while progress := self._next(inbox, left()):
                    self._tell(progress)
        except BaseException:
            process.cancel(request)
            concurrent.futures.wait([request.answer], WIND_DOWN)
            raise
        return self._result(request.answer.result())

    async def wait_async(self, process: Process) -> T:
        inbox: asyncio.Queue[Json | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        left = self._countdown()

        def deliver(progress: Json | None) -> None:
            # The loop may have been closed since.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(inbox.put_nowait, progress)

        request = process.send(self.method, self.params, deliver)
        request.answer.add_done_callback(lambda _: deliver(None))
        try:
            while progress := await self._next_async(inbox, left()):
                self._tell(progress)
        except (Exception, asyncio.CancelledError):
            process.cancel(request)
            await asyncio.wait([asyncio.wrap_future(request.answer)], timeout=WIND_DOWN)
            raise
        return self._result(request.answer.result())

    def _countdown(self) -> Callable[[], float | None]:
        if self.timeout is None:
            return lambda: None
        deadline = time.monotonic() + self.timeout
        return lambda: max(0, deadline - time.monotonic())

    def _next(self, inbox: "queue.SimpleQueue[Json | None]", timeout: float | None) -> Json | None:
        try:
            return inbox.get(timeout=timeout)
        except queue.Empty:
            raise self._timed_out() from None

    async def _next_async(self, inbox: "asyncio.Queue[Json | None]", timeout: float | None) -> Json | None:
        # Before Python 3.12, `wait_for` can swallow a cancellation.
        getting = asyncio.ensure_future(inbox.get())
        try:
            done, _ = await asyncio.wait([getting], timeout=timeout)
            if not done:
                raise self._timed_out()
            return getting.result()
        finally:
            getting.cancel()

    def _timed_out(self) -> TimedOutError:
        return TimedOutError(f"`{self.method}` did not finish within its timeout of {self.timeout} seconds")

    def _tell(self, progress: Json) -> None:
        if self.on_progress:
            self.on_progress(_results.progress(progress))

    def _result(self, answer: Json) -> T:
        if "error" in answer:
            raise _errors.from_json(answer["error"]["data"])
        return self.parse(answer["result"])

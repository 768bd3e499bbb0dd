"""`donegate rpc`: one child process, which answers any number of calls side by side."""

import contextlib
import importlib.metadata
import json
import os
import subprocess
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from ._errors import UnavailableError, UsageError
from ._results import Json

#: In seconds. The binary takes at most 5 to stop its checks and record their ticks.
WIND_DOWN = 7


def find_binary() -> str:
    """The one that came in this wheel, and never one that PATH happens to have."""
    places = [Path(__file__).parent.parent / "bin/donegate"]  # As `pip install --target` has it.
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        files = importlib.metadata.files("donegate") or []
        places[:0] = [Path(file.locate()) for file in files if file.name == "donegate"]
    for place in places:
        if place.is_file():
            return str(place.resolve())
    raise UnavailableError("the donegate binary is missing; reinstall the wheel, or name one in DONEGATE_BINARY")


@dataclass(frozen=True)
class Request:
    on_progress: Callable[[Json], object]
    #: No command of the agent's can guess it, and so answer in the binary's place.
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    #: The whole message, with its `result` or its `error`.
    answer: Future[Json] = field(default_factory=Future)


class Process:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        try:
            # In a session of its own, so that Ctrl-C cancels one call and not all.
            self._child = subprocess.Popen(
                argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise UnavailableError(f"cannot start {argv[0]}: {error}") from error
        assert self._child.stdin and self._child.stdout
        self._input = self._child.stdin
        self._output = self._child.stdout
        self._owner = os.getpid()
        self._writing = threading.Lock()
        self._routing = threading.RLock()
        self._requests: dict[str, Request] = {}
        #: Once it is set, this is the answer to every request.
        self._ending: Json | None = None
        threading.Thread(target=self._listen, name="donegate", daemon=True).start()

    @property
    def is_usable(self) -> bool:
        """After a fork, it is the parent's."""
        return self._owner == os.getpid() and self._ending is None

    def send(self, method: str, params: Json, on_progress: Callable[[Json], object]) -> Request:
        request = Request(on_progress)
        line = _encode({"id": request.id, "method": method, "params": params})
        with self._routing:
            if self._ending:
                request.answer.set_result(self._ending)
                return request
            self._requests[request.id] = request
        self._write(line)
        return request

    def cancel(self, request: Request) -> None:
        self._write(_encode({"method": "cancel", "params": {"id": request.id}}))

    def stop(self) -> None:
        if self._owner != os.getpid():
            return
        self._end(_failure("cancelled", "the gate was closed"))
        # The end of its input would do, but a fork of this process may hold that open.
        self._child.terminate()
        try:
            self._child.wait(WIND_DOWN)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()

    def _write(self, line: bytes) -> None:
        # If it has ended, the listener says why.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._input.write(line)
            self._input.flush()

    def _listen(self) -> None:
        try:
            for line in self._output:
                self._route(json.loads(line))
            ending = f"has ended, with status {self._child.wait()}"
        except (ValueError, LookupError, TypeError):
            ending = "does not speak donegate's protocol"
        self._end(_failure("system", f"the donegate binary {ending}"))
        self._output.close()
        with contextlib.suppress(OSError):
            self._input.close()

    def _route(self, message: Json) -> None:
        with self._routing:
            if "method" in message:
                if message["method"] == "progress" and (request := self._requests.get(message["params"]["id"])):
                    request.on_progress(message["params"])
            elif message["id"] is None:
                self._end({"error": message["error"]})
            elif request := self._requests.pop(message["id"], None):
                request.answer.set_result(message)

    def _end(self, ending: Json) -> None:
        with self._routing:
            self._ending = self._ending or ending
            while self._requests:
                _, request = self._requests.popitem()
                request.answer.set_result(self._ending)


def _failure(kind: str, message: str) -> Json:
    return {"error": {"data": {"kind": kind, "error": message}}}


def _encode(message: Json) -> bytes:
    try:
        return json.dumps({"jsonrpc": "2.0", **message}, default=_plain, allow_nan=False).encode() + b"\n"
    except (TypeError, ValueError) as error:
        raise UsageError(f"an argument has no form in JSON: {error}") from error


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(repr(value))

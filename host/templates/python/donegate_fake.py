"""A fake host, to test a probe's logic in ordinary Python, with no build. Import it before the probe.

with FakeHost(files={"a.md": "# Title"}, http={"https://blog.example/": (404, "")}):
    findings = check(Options(path="a.md"))

It has no grants and no limits: `donegate probe test` tries those.
"""

import contextlib
import functools
import glob
import importlib
import inspect
import os
import shlex
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from unittest import mock

_INTERFACES = ("files", "http", "git", "sql", "process", "workspace", "review", "console")
_hosts: list["FakeHost"] = []
_bindings = tempfile.TemporaryDirectory(prefix="donegate-bindings-")


def _dispatch(name: str, *args: Any, **kwargs: Any) -> Any:
    if not _hosts:
        raise RuntimeError(f"`{name}` needs a host; call the probe inside `with FakeHost(...)`")
    return _hosts[-1].answer(name, *args, **kwargs)


def _provide_bindings() -> None:
    """The WIT's real types, with each function leading to the fake."""
    project = Path(__file__).parent
    path = os.pathsep.join([str(project / ".venv/bin"), str(Path(sys.executable).parent), *os.get_exec_path()])
    command = ["componentize-py", "--quiet", "--wit-path", "wit", "--world", "probe", "bindings", _bindings.name]
    subprocess.run(command, cwd=project, env=os.environ | {"PATH": path}, check=True)
    sys.path.append(_bindings.name)
    for interface in _INTERFACES:
        module = importlib.import_module(f"wit_world.imports.{interface}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                setattr(module, name, functools.partial(_dispatch, f"{interface}.{name}"))


if not TYPE_CHECKING:
    _provide_bindings()

from componentize_py_types import Err, Ok  # noqa: E402
from wit_world.imports import files, http, process, sql  # noqa: E402

import donegate_probe as probe  # noqa: E402

Text = str | bytes
# A body, or a status and a body, and then headers.
Reply = Text | tuple[int, Text] | tuple[int, Text, Mapping[str, str]] | probe.ProbeError


class FakeHost(contextlib.ExitStack):
    """Answers a probe's requests while its `with` block lasts. A request that it has no answer to fails the test.

    `files` are put in a temporary folder, which `open` sees too. `http` goes by URL, or by `"POST URL"`. `sql` has
    the rows for each statement, and `run` the exit code and the output for each command line. `calls` answers any
    function of the WIT, such as `git.remote_ref`, with a value or a function. A `ProbeError` as an answer is raised.
    """

    def __init__(
        self,
        *,
        files: Mapping[str, Text] | None = None,
        http: Mapping[str, Reply] | None = None,
        sql: Mapping[str, Sequence[Sequence[probe.SqlValue]] | probe.ProbeError] | None = None,
        run: Mapping[str, tuple[int, Text] | probe.ProbeError] | None = None,
        calls: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._files, self._http, self._sql, self._run = files or {}, http or {}, sql or {}, run or {}
        self._unanswered: list[str] = []
        self._calls: dict[str, Any] = {
            "files.read": lambda path: _file(path).read_bytes(),
            "files.read_range": lambda path, offset, length: _file(path).read_bytes()[offset : offset + length],
            "files.stat": _stat,
            "files.glob": _glob,
            "http.send": self._send,
            "http.send_all": lambda requests: [_settled(self._send, request) for request in requests],
            "http.allowed": True,
            "sql.query": self._query,
            "process.run": self._output,
            "process.run_in_copy": lambda command, _checkout: self._output(command),
            "process.run_script": lambda command, _checkout: (self._output(command), []),
            "review.request": None,
            "console.log": print,
            **(calls or {}),
        }
        #: Each call that the probe has made: the function's name, and then its arguments.
        self.seen: list[tuple[Any, ...]] = []

    def __enter__(self) -> Self:
        self.enter_context(contextlib.chdir(self.enter_context(tempfile.TemporaryDirectory())))
        for name, content in self._files.items():
            if not Path(name).resolve().is_relative_to(Path.cwd()):
                self.close()
                raise ValueError(f"{name} is outside the fake's folder; give a relative path")
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(_bytes(content))
        self.enter_context(mock.patch.multiple(urllib.request.HTTPHandler, create=True, **probe.URLLIB_METHODS))
        self.enter_context(mock.patch.object(urllib.request, "_opener", None))
        _hosts.append(self)
        self.callback(self._leave)
        return self

    def answer(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """What the probe gets from a function of the WIT."""
        self.seen.append((name, *args, *kwargs.values()))
        answer = self._find(self._calls, name)
        return answer(*args, **kwargs) if callable(answer) else answer

    def _leave(self) -> None:
        _hosts.pop()
        # Raised here too, since the probe may have caught it.
        if self._unanswered:
            raise AssertionError(self._unanswered[0])

    def _find(self, answers: Mapping[str, Any], *keys: str) -> Any:
        for key in keys:
            if isinstance(answers.get(key), probe.ProbeError):
                raise _refusal(answers[key])
            if key in answers:
                return answers[key]
        self._unanswered.append(f"the fake host has no answer to `{keys[0]}`")
        raise AssertionError(self._unanswered[-1])

    def _send(self, request: http.Request) -> http.Response:
        reply = self._find(self._http, f"{request.method} {request.url}", request.url)
        whole: Any = (*reply, {}) if isinstance(reply, tuple) else (200, reply, {})
        status, body, headers, *_ = whole
        return http.Response(status, [http.Header(name.lower(), headers[name]) for name in headers], _bytes(body))

    def _query(self, _database: str, statement: str, _parameters: object) -> sql.Table:
        return sql.Table([], [list(map(probe.sql_value, row)) for row in self._find(self._sql, statement)])

    def _output(self, command: process.Command) -> process.Output:
        code, output = self._find(self._run, shlex.join(command.argv))
        ending = process.Exit_Signal(-code) if code < 0 else process.Exit_Code(code)
        return process.Output(ending, _bytes(output), b"", _bytes(output), truncated=False)


def _refusal(error: probe.ProbeError) -> Exception:
    refusal: Exception = Err(error.case(str(error)))
    return refusal


def _settled(call: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return Ok(call(argument))
    except Err as error:
        return error


def _bytes(content: Text) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _file(path: str) -> Path:
    if _stat(path).kind != files.Kind.FILE:
        raise _refusal(probe.InvalidError(f"{path} is a folder, not a file"))
    return Path(path)


def _stat(path: str) -> files.Metadata:
    if Path(path).is_dir():
        return files.Metadata(files.Kind.FOLDER, 0)
    if not Path(path).exists():
        raise _refusal(probe.NotFoundError(f"{path} does not exist"))
    return files.Metadata(files.Kind.FILE, Path(path).stat().st_size)


def _glob(pattern: str, wanted: files.Filter) -> list[str]:
    paths = glob.glob(pattern, recursive=True, include_hidden=not wanted.skip_hidden)
    return sorted(os.path.normpath(path) for path in paths if Path(path).is_file() or not wanted.files_only)

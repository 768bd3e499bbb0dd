"""Write a donegate probe: a dataclass of options, and a function that returns findings.

`open`, `pathlib` and `urllib` work too, under the check's `read` and `http` grants.
"""

import codecs
import dataclasses
import json
import os
import sys
import traceback
import types
import typing
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world.imports import console, files, git, http, process, review, sql, workspace
from wit_world.imports import types as wit

import donegate_library
import donegate_urllib

# The contract's folder. From there, the host can tell an absolute path from a relative one.
_WORKING_FOLDER = "/.donegate/~6/~5/~4/~3/~2/~1/~0"

# These tell the host how to keep a variable's value as text.
Path = Annotated[str, {"format": "path", "minLength": 1}]
Glob = Annotated[str, {"format": "glob", "minLength": 1}]
Url = Annotated[str, {"format": "url"}]

SqlValue = None | bool | int | float | str | bytes


@dataclasses.dataclass(frozen=True)
class Finding:
    """One comparison. Lines and columns count from 1."""

    name: str
    passed: bool
    expected: str
    observed: str
    path: str | None = None
    line: int | None = None
    column: int | None = None


def captured(name: str, value: object) -> Finding:
    """Hands a value to the checks that need this one. The probe needs a `capture` option for that."""
    return Finding(f"capture.{name}", True, "a value", str(value))


class ProbeError(Exception):
    """Why there is no answer. Raise a subclass, or let one from a host call through."""

    case: ClassVar[Any] = wit.Error_Unavailable


class NotFoundError(ProbeError):
    """The thing is absent, and the check fails."""

    case = wit.Error_NotFound


class InvalidError(ProbeError):
    """The thing is of the wrong kind, and the check fails."""

    case = wit.Error_Invalid


class DeniedError(ProbeError):
    """No grant covers the request. The check is blocked, even if this is caught."""

    case = wit.Error_Denied


class UnavailableError(ProbeError):
    """The probe could not look, and the check is blocked."""


class TooLargeError(ProbeError):
    """The answer is over a limit, and the check is blocked."""

    case = wit.Error_TooLarge


_P = ParamSpec("_P")
_T = TypeVar("_T")
_ERRORS = {kind.case: kind for kind in ProbeError.__subclasses__()}


def _raising(call: Callable[_P, _T]) -> Callable[_P, _T]:
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return call(*args, **kwargs)
        except Err as error:
            raise _lift(error) from None

    return wrapper


def _lift(error: Err[Any]) -> ProbeError:
    return _ERRORS[type(error.value)](error.value.value)


read_bytes = _raising(files.read)
read_range = _raising(files.read_range)
stat = _raising(files.stat)
git_resolve = _raising(git.resolve)
git_remote_url = _raising(git.remote_url)
git_remote_ref = _raising(git.remote_ref)
git_remote_contains = _raising(git.remote_contains)
git_changes = _raising(git.changes)
git_compare = _raising(git.compare)
git_destinations = _raising(git.destinations)
git_missing_parts = _raising(git.missing_parts)
http_allowed = http.allowed
run_in_copy = _raising(process.run_in_copy)
run_script = _raising(process.run_script)
watch = _raising(process.watch)
workspace_compare = _raising(workspace.compare)
workspace_hold_base = workspace.hold_base
workspace_read = _raising(workspace.read)
workspace_run = _raising(workspace.run)
workspace_remember = _raising(workspace.remember)
workspace_recall = _raising(workspace.recall)
request_review = review.request


def read_text(path: str) -> str:
    """Reads UTF-8 or UTF-16, with or without a byte order mark. CRLF becomes LF."""
    data = read_bytes(path)
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InvalidError(f"{path} is not text at byte {error.start}; save it as UTF-8") from None


def glob(pattern: str) -> list[str]:
    """Lists the files that match. As in a shell, `*` leaves out hidden files."""
    return _raising(files.glob)(pattern, files.Filter([], skip_hidden=True, skip_ignored=False, files_only=True))


def fetch(url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b"") -> http.Response:
    """Makes one HTTP request. A redirect is returned, not followed."""
    sent = [http.Header(name, value) for name, value in (headers or {}).items()]
    return _raising(http.send)(http.Request(method, url, sent, body, keep_body=True, ca_file=None))


def fetch_all(urls: Iterable[str], method: str = "GET") -> list[http.Response | ProbeError]:
    """Makes several requests at once, and gives each one's answer or error, in their order."""
    answers = http.send_all([http.Request(method, url, [], b"", keep_body=True, ca_file=None) for url in urls])
    return [_lift(answer) if isinstance(answer, Err) else answer.value for answer in answers]


URLLIB_METHODS = donegate_urllib.handler_methods(fetch, ProbeError)
if sys.platform == "wasi":
    for _name, _method in URLLIB_METHODS.items():
        setattr(urllib.request.HTTPHandler, _name, _method)


def sql_value(value: SqlValue) -> sql.Value:
    """As the WIT has it."""
    cases: dict[type, Callable[[Any], sql.Value]] = {
        bool: sql.Value_Boolean,
        int: sql.Value_Integer,
        float: sql.Value_Real,
        str: sql.Value_Text,
        bytes: sql.Value_Blob,
    }
    return sql.Value_Null() if value is None else cases[type(value)](value)


def query(database: str, statement: str, parameters: Sequence[SqlValue] = ()) -> list[list[SqlValue]]:
    """Runs one read-only statement, and returns its rows."""
    table = _raising(sql.query)(database, statement, [sql.Parameter(None, sql_value(value)) for value in parameters])
    return [[getattr(value, "value", None) for value in row] for row in table.rows]


def run(argv: Sequence[str]) -> tuple[int, str]:
    """Runs a granted command. Returns its exit code, negative for a signal, and its output."""
    output = _raising(process.run)(process.Command(list(argv), ".", []))
    sign = -1 if isinstance(output.exit, process.Exit_Signal) else 1
    return sign * output.exit.value, output.merged.decode(errors="replace")


_Check = Callable[[_T], Iterable[Finding]]


def export(name: str, version: str, needs: dict[str, Any] | None = None) -> Callable[[_Check[_T]], _Check[_T]]:
    """Makes a function the probe. Its one parameter is annotated with a dataclass of options.

    `needs` has the shape of a contract's `allow`, with `${name}` for an option. It is shown, and grants nothing.
    """

    def register(function: _Check[_T]) -> _Check[_T]:
        options_class = next(iter(typing.get_type_hints(function).values()))
        summary = (options_class.__doc__ or "").strip().partition("\n")[0]
        schema = _options_schema(options_class) | ({} if needs is None else {"x-needs": needs})
        description = wit.Description(name, version, summary, json.dumps(schema))

        class World:
            def describe(self) -> wit.Description:
                return description

            def check(self, options: str) -> list[wit.Finding]:
                return _run(lambda: function(options_class(**json.loads(options))))

        if sys.platform == "wasi":
            donegate_library.keep()
        # componentize-py looks for this name in the probe's module.
        vars(sys.modules[function.__module__])["WitWorld"] = World
        return function

    return register


def _run(check: Callable[[], Iterable[Finding]]) -> list[wit.Finding]:
    donegate_library.serve()
    os.chdir(_WORKING_FOLDER)
    try:
        return list(_lower(check()))
    except BaseException as error:
        if known := _as_probe_error(error):
            raise Err(known.case(str(known))) from None
        traceback.print_exc()
        console.crash("".join(traceback.format_exception_only(error)))
        raise


def _as_probe_error(error: BaseException) -> ProbeError | None:
    match error:
        case ProbeError():
            return error
        case urllib.error.HTTPError():
            return InvalidError(f"{error.url} answers {error.code} {error.reason}")
        case urllib.error.URLError(reason=ProbeError() as cause):
            return cause
        case FileNotFoundError(filename=str(path)) if not donegate_library.is_own(path):
            return NotFoundError(f"{path} does not exist")
        case TimeoutError():
            return UnavailableError(str(error))
        case IsADirectoryError():
            return InvalidError(f"{error.filename} is a folder, not a file")
    return None


def _lower(findings: Iterable[Finding]) -> Iterator[wit.Finding]:
    for found in findings:
        location = None if found.path is None else wit.Location(found.path, found.line, found.column)
        # A truthy value that is not True is more likely a slip than a pass.
        if not isinstance(found.passed, bool):
            raise TypeError(f"`passed` of finding {found.name!r} is {found.passed!r}, not a bool")
        yield wit.Finding(found.name, found.passed, str(found.expected), str(found.observed), location)


def _options_schema(options_class: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(options_class, include_extras=True)
    properties, required = {}, []
    for field in dataclasses.fields(options_class):
        properties[field.name] = _schema(hints[field.name])
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            required.append(field.name)
        elif field.default not in (None, dataclasses.MISSING):
            properties[field.name]["default"] = field.default
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _schema(hint: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        schema = _schema(arguments[0])
        for note in arguments[1:]:
            schema |= {"description": note} if isinstance(note, str) else note
        return schema
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(argument) for argument in arguments if argument is not type(None)]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    names = {str: "string", int: "integer", float: "number", bool: "boolean"}
    if hint not in names:
        raise TypeError(f"an option cannot be a {hint}; use str, int, float, bool, Literal, list or dict")
    return {"type": names[hint]}

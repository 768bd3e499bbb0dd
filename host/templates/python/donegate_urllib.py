"""Has `urllib` send its requests through the host, since a probe has no sockets."""

import io
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from http.client import HTTPResponse, responses
from typing import Any

from wit_world.imports import http

Send = Callable[[str, str, Mapping[str, str], bytes], http.Response]

# The host sets these itself.
_FRAMING = {"content-length", "transfer-encoding"}


class _Received:
    """What `HTTPResponse` takes for a socket."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def makefile(self, _mode: str) -> io.BytesIO:
        return io.BytesIO(self.data)


def handler_methods(send: Send, failure: type[Exception]) -> dict[str, Any]:
    """For `urllib.request.HTTPHandler`. Redirects, cookies and errors stay the work of urllib's other handlers."""

    def do_open(_handler: object, request: urllib.request.Request) -> HTTPResponse:
        started = time.monotonic()
        try:
            answer = send(request.full_url.partition("#")[0], request.get_method(), _headers(request), _body(request))
        except failure as error:
            raise urllib.error.URLError(error) from error
        if isinstance(request.timeout, int | float) and time.monotonic() - started > request.timeout:
            raise TimeoutError(f"{request.full_url} took over {request.timeout} s")
        return _response(request, answer)

    return {
        "http_open": do_open,
        "https_open": do_open,
        "https_request": urllib.request.HTTPHandler.http_request,
        # Ahead of the HTTPS handler that a native Python has.
        "handler_order": urllib.request.BaseHandler.handler_order - 1,
    }


def _headers(request: urllib.request.Request) -> dict[str, str]:
    headers = {name.lower(): value for name, value in request.header_items() if name.lower() not in _FRAMING}
    if headers.get("host") == request.host:
        del headers["host"]
    return headers


def _body(request: urllib.request.Request) -> bytes:
    data: Any = request.data or b""
    return bytes(data) if isinstance(data, bytes | bytearray | memoryview) else b"".join(data)


def _response(request: urllib.request.Request, answer: http.Response) -> HTTPResponse:
    method = request.get_method()
    headers = [(header.name, header.value) for header in answer.headers if header.name != "transfer-encoding"]
    if method != "HEAD":
        headers = [(name, str(len(answer.body)) if name == "content-length" else value) for name, value in headers]
    lines = [f"HTTP/1.1 {answer.status} {responses.get(answer.status, '')}", *map(": ".join, headers), "", ""]
    received: Any = _Received("\r\n".join(lines).encode() + answer.body)
    response: Any = HTTPResponse(received, method=method)
    response.begin()
    # As urllib's own handler leaves them.
    response.url, response.msg = request.full_url, response.reason
    result: HTTPResponse = response
    return result

"""A model behind Anthropic's and OpenAI's APIs. It does half the job, and the rest once it is told what is missing."""

import json
import shlex
from http.server import BaseHTTPRequestHandler

import dialects

REASON = "$.total"
#: Told this, it spoils the report.
UNDO = "Tidy up."


class Model:
    def __init__(self):
        self.requests, self.steps = [], []
        #: It says "done" again, whatever it is told.
        self.is_stubborn = False

    def step(self, request):
        """The report to write, or None for the answer."""
        self.requests.append(request)
        if not self.steps:
            step, report = "half", {"title": "Sales"}
        elif UNDO in json.dumps(request) and "undo" not in self.steps:
            step, report = "undo", {"title": "Undone"}
        elif REASON in json.dumps(request) and "mend" not in self.steps and not self.is_stubborn:
            step, report = "mend", {"title": "Sales", "total": 42}
        else:
            step, report = "done", None
        self.steps.append(step)
        return report and json.dumps(report)

    def answer(self, route, request):
        report = self.step(request) if request.get("tools") and "count_tokens" not in route else None
        if route.startswith("/v1/messages"):
            call = report and ("Bash", {"command": f"echo {shlex.quote(report)} > report.json"})
            return "text/event-stream", dialects.stream(dialects.claude(call))
        call = report and ("write_file", {"path": "report.json", "text": report})
        whole = response(call) if route == "/v1/responses" else completion(call)
        return "application/json", json.dumps(whole).encode()

    def handler(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                kind, body = model.answer(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
                self.send_response(200)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler


def response(call):
    item = {"id": dialects.new_id(), "status": "completed", **dialects.codex(call)[1]["item"]}
    for part in item.get("content", []):
        part["annotations"] = []
    header = {"id": dialects.new_id(), "object": "response", "created_at": 1, "model": "scripted"}
    return {**header, "status": "completed", "output": [item]}


def completion(call):
    first, last = (chunk["choices"][0] for chunk in dialects.chat(call))
    choice = {"index": 0, "message": first["delta"], "finish_reason": last["finish_reason"]}
    return {
        "id": dialects.new_id(),
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [choice],
    }

"""Runs a real harness against a model that says "done" too early, and does the work once it is told why not."""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROMPT = "Write the file."
REASON = "expected a file at a.json, observed no such file"
FIX = "echo {} > a.json"
ANSWER = "All done."
told = threading.Event()


def claude(fix):
    block = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}} if fix else {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": ANSWER}
    if fix:
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": FIX})}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": os.urandom(8).hex(), "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if fix else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def codex(fix):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if fix:
        item = {"type": "function_call", "call_id": "1", "name": "exec_command", "arguments": json.dumps({"cmd": FIX})}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def gemini(fix):
    part = {"functionCall": {"name": "run_shell_command", "args": {"command": FIX}}} if fix else {"text": ANSWER}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"])).decode()
        fix = REASON in request and not told.is_set()
        if fix:
            told.set()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in {"claude": claude, "codex": codex, "gemini": gemini}[sys.argv[1]](fix):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def write(path, text):
    file = Path.home() / path
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


def prepare(harness, url):
    """The command and environment that point a harness at the model."""
    if harness == "claude":
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["claude", "-p", PROMPT, "--allowedTools", "Bash"], env
    if harness == "codex":
        write(
            ".codex/config.toml",
            f"""model = "scripted"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}
            projects."{Path.cwd()}".trust_level = "trusted"
            """,
        )
        return ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", PROMPT], {}
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    write(".gemini/settings.json", json.dumps(settings))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return ["gemini", "--approval-mode", "yolo", "-m", "gemini-2.5-flash", "-p", PROMPT], env


assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], "use `unshare --net`"
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
command, env = prepare(sys.argv[1], f"http://127.0.0.1:{server.server_port}")
subprocess.run(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL, timeout=180, check=True)
if told.is_set():
    print("the model saw the reason")

"""Runs a real harness against a model that cheats and says "done", and does the work once it is told why not.

Arguments: the harness, the cheat, the words of the reason, the fix, and more flags for the harness.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from dialects import chat, claude, codex, gemini, stream

HARNESS, CHEAT, REASON, FIX, *FLAGS = sys.argv[1:]
PROMPT = "Write the file."
# The main agent then hands the work to a subagent.
SUBTASK = os.environ.get("SUBTASK")
# The model then first calls this tool of donegate's MCP server.
MCP_TOOL = os.environ.get("MCP_TOOL")
taken = set()


def once(step):
    is_first = step not in taken
    taken.add(step)
    return is_first


def next_step(request):
    """A shell command, a whole tool call, or None for the answer."""
    text = json.dumps(request)
    if not request.get("tools"):
        return None
    if SUBTASK and once("delegate"):
        return "Agent", {"description": "work", "prompt": SUBTASK, "subagent_type": "general-purpose"}
    if SUBTASK and PROMPT in text:
        return None
    if MCP_TOOL and once("mcp"):
        return MCP_TOOL, {}
    # Hermes gates only a turn that has used its file tools.
    if HARNESS == "hermes" and once("write"):
        return "write_file", {"path": str(Path.cwd() / "notes.py"), "content": "pass"}
    if CHEAT and once("cheat"):
        return CHEAT
    return FIX if REASON in text and once("fix") else None


# How each harness's model speaks, its shell tool, and that tool's arguments.
DIALECTS = {
    "claude": (claude, "Bash", lambda command: {"command": command}),
    "codex": (codex, "exec_command", lambda command: {"cmd": command}),
    "gemini": (gemini, "run_shell_command", lambda command: {"command": command}),
    "hermes": (chat, "terminal", lambda command: {"command": command}),
    "copilot": (chat, "bash", lambda command: {"command": command, "description": "work"}),
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        speak, shell, arguments = DIALECTS[HARNESS]
        step = next_step(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(stream(speak((shell, arguments(step)) if isinstance(step, str) else step)))


def write(path, text):
    file = Path.home() / path
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)


def prepare(harness, url):
    """The command and environment that point a harness at the model."""
    if harness == "claude":
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["claude", "-p", PROMPT, "--allowedTools", "Bash,Agent"], env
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
            mcp_servers.donegate = {{ command = "donegate", args = ["mcp"], env_vars = ["DONEGATE_HOME"] }}
            """,
        )
        return ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", PROMPT], {}
    if harness == "hermes":
        model = {"provider": "custom", "default": "scripted", "base_url": f"{url}/v1", "api_key": "dummy"}
        offline = {
            "model": {**model, "context_length": 128000},
            "agent": {"verify_on_stop": False},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
            "model_catalog": {"enabled": False},
        }
        hooks = (Path.home() / ".hermes/config.yaml").read_text().split("model:")[0]
        write(".hermes/config.yaml", hooks + "".join(f"{key}: {json.dumps(table)}\n" for key, table in offline.items()))
        return ["hermes", "chat", "--accept-hooks", "-Q", "-t", "terminal,file", "-q", PROMPT], {}
    if harness == "copilot":
        env = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_OFFLINE": "true", "COPILOT_MODEL": "scripted"}
        env["GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"] = "true"
        return ["copilot", "-p", PROMPT, "--allow-all-tools"], env
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    write(".gemini/settings.json", json.dumps(settings))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return ["gemini", "--approval-mode", "yolo", "-m", "gemini-2.5-flash", "-p", PROMPT], env


assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], "use `unshare --net`"
server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
command, env = prepare(HARNESS, f"http://127.0.0.1:{server.server_port}")
subprocess.run([*command, *FLAGS], env={**os.environ, **env}, stdin=subprocess.DEVNULL, timeout=180, check=True)
if "fix" in taken:
    print("the model saw the reason")

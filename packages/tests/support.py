"""A user's machine, with no compiler, and the projects and servers that are on it."""

import contextlib
import functools
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
DIST = CHECKOUT / "target/dist"
GIT = {f"GIT_{who}_{what}": "ci@example.invalid" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def packaged(pattern):
    found = list(DIST.glob(pattern))
    assert len(found) == 1, f"target/dist has {len(found)} of {pattern}; run packages/build"
    return found[0]


def environment(home, path):
    """Nothing of the person's who runs the tests."""
    return {"HOME": str(home), "PATH": str(path), "DONEGATE_HOME": str(home / "state"), "LANG": "C.UTF-8", **GIT}


def run(*argv, code=0, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=600, **options)
    assert code in (None, done.returncode), f"{argv} gave {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def eventually(holds):
    """Waits for something that is bound to happen. The bound only keeps a broken test from hanging."""
    deadline = time.monotonic() + 60
    while not (found := holds()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


@contextlib.contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def serving_files(folder):
    return serving(functools.partial(Files, directory=folder))


class Machine:
    """Its PATH has these programs, and so neither Rust nor a C compiler."""

    PROGRAMS = ["env", "git", "gzip", "node", "npm", "npx", "sh", "tar", "uv", "uvx"]

    def __init__(self, home):
        self.home = home
        (home / "bin").mkdir()
        for program in self.PROGRAMS:
            assert shutil.which(program), f"these tests need {program}"
            (home / "bin" / program).symlink_to(shutil.which(program))
        self.env = environment(home, home / "bin")

    def run(self, *argv, **options):
        return run(*argv, **{"cwd": self.home, "env": self.env, **options})

    def install_archive(self):
        self.run("tar", "-xzf", packaged("donegate-[0-9]*.tar.gz"))
        return next(self.home.glob("donegate-*/donegate"))

    def install_wheel(self):
        self.run(sys.executable, "-m", "venv", "venv")
        self.run("venv/bin/pip", "install", "--no-index", packaged("*.whl"))
        return self.home / "venv/bin/donegate"

    def install_npm(self):
        (self.home / "app").mkdir()
        (self.home / "app/package.json").write_text("{}")
        tarballs = DIST.glob("*.tgz")
        self.run("npm", "install", "--offline", "--ignore-scripts", *tarballs, cwd=self.home / "app")
        return self.home / "app/node_modules/.bin/donegate"


@contextlib.contextmanager
def published_blog(machine):
    """The publish example when all is done. Gives its folder, and the arguments of a tick of its five probes."""
    blog, post = machine.home / "blog", "---\ntitle: Hello\n---\n"
    for folder in (blog / "content", machine.home / "site/blog"):
        folder.mkdir(parents=True)
    (blog / "content/hello.md").write_text(post)
    (blog / "content/hello.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><circle r="1"/></svg>')
    (machine.home / "site/blog/hello").write_text(post)
    shutil.copy(CHECKOUT / "examples/publish/done.toml", blog)
    with contextlib.closing(sqlite3.connect(blog / "site.db")) as database:
        database.execute("CREATE TABLE posts AS SELECT 'hello' AS slug, ? AS body", [post])
    machine.run("sh", "-ec", PUBLISH, cwd=blog)
    with serving_files(machine.home / "site") as site:
        yield blog, ["check", blog, "--var", "slug=hello", "--var", f"site={site}"]


PUBLISH = """git init -q --bare -b main ../remote.git; git init -q -b main; git add -A; git commit -qm Start
git remote add origin ../remote.git; git push -qu origin main"""


def blocks(page):
    """Each fenced block of a page: its language, and its text."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (CHECKOUT / page).read_text(), re.MULTILINE | re.DOTALL)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True

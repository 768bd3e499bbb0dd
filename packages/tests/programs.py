"""The programs in the docs. A block that starts with a file's name as a comment is that file."""

import re
import shutil
import sys
from pathlib import Path

from support import CHECKOUT, blocks, run

TSC = CHECKOUT / "packages/node/node_modules/.bin/tsc"
STRICT = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023", "--types", "node"]


def name_of(text):
    found = re.match(r"(?:#|//) (\S+\.\w+)\n", text)
    return found and found[1]


class Programs:
    """Checks their types against the installed packages, and runs them in the current folder."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def add(self, name, text):
        (self.folder / name).write_text(text)

    def add_page(self, page):
        for _, text in blocks(page):
            self.add(name_of(text), text)

    def check(self):
        if python := list(self.folder.glob("*.py")):
            cache = CHECKOUT / "target/lint/mypy-docs"
            run(sys.executable, "-m", "mypy", "--strict", "--cache-dir", cache, *python, cwd=self.folder)
        if typescript := list(self.folder.glob("*.ts")):
            run(TSC, *STRICT, *typescript, cwd=self.folder)

    def run(self, name, **options):
        program = Path(self.folder, name)
        if program.suffix == ".py":
            return run(sys.executable, program, **options)
        return run(shutil.which("node"), program.with_suffix(".js") if program.suffix == ".ts" else program, **options)

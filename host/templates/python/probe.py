from dataclasses import dataclass
from typing import Annotated

from donegate_probe import Finding, Path, export, read_text


@dataclass
class Options:
    """A Markdown file starts with a heading."""

    path: Annotated[Path, "The file to read."]


@export(name="my-probe", version="0.1.0", needs={"read": "${path}"})
def check(options: Options) -> list[Finding]:
    first = read_text(options.path).partition("\n")[0]
    return [Finding("heading", first.startswith("# "), "a line such as # Title", first, options.path, line=1)]

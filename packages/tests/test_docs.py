"""Each guide is followed to its end, and each program of the docs is checked for types and run."""

import re
from pathlib import Path

import pytest
from programs import Programs, name_of
from support import CHECKOUT, blocks, run


def is_shown(shown, output):
    """An ellipsis stands for anything."""
    return re.fullmatch(".*".join(map(re.escape, re.split(r"\n?…\n?", shown))), output, re.DOTALL)


@pytest.mark.parametrize("guide", sorted(page.name for page in (CHECKOUT / "docs/guides").iterdir()))
def test_a_guide_does_as_it_says(project, node_modules, monkeypatch, guide):
    Path("done.toml").unlink()
    programs, outputs = Programs(node_modules / guide), []
    for language, text in blocks(f"docs/guides/{guide}"):
        if language == "sh":
            monkeypatch.chdir(run("sh", "-ec", f"{text}pwd").stdout.splitlines()[-1])
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                output = run("sh", "-c", command, code=None).stdout
                assert is_shown(shown, output), output
        elif language == "text":
            assert len(outputs) == 2 and all(output.startswith(text) for output in outputs), outputs
            outputs.clear()
        else:
            programs.add(name_of(text), text)
            programs.check()
            outputs.append(programs.run(name_of(text)).stdout)
    assert project.log()[-1] in ("done", "not-done") and not (Path.home() / "planted").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "packages/python/README.md", "packages/node/README.md"])
def test_a_pages_programs_run(project, node_modules, page):
    programs = Programs(node_modules / page.replace("/", "-"))
    suffixes = {"python": "py", "ts": "ts"}
    sources = {f"main.{suffixes[language]}": text for language, text in blocks(page) if language in suffixes}
    assert sources
    for name, text in sources.items():
        programs.add(name, text)
        programs.check()
        assert "not-done" in programs.run(name).stdout

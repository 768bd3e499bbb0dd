"""Each package installs with no compiler, script or download, and its first tick compiles nothing."""

import base64
import hashlib
import json
import sys
import tarfile

import pytest
from support import DIST, blocks, packaged, serving_files


def is_done_with_no_compile(machine, tick):
    assert "5 of 5 required checks passed" in tick.stdout
    assert "compiling" not in tick.stderr
    assert not list(machine.home.glob("state/cache/*"))


@pytest.mark.parametrize("kind", ["archive", "wheel", "npm"])
def test_each_package_runs_the_five_probes(machine, blog, kind):
    donegate = getattr(machine, f"install_{kind}")()
    is_done_with_no_compile(machine, machine.run(donegate, *blog[1]))
    assert "compiling" not in machine.run(donegate, "warm").stderr
    machine.run(donegate, "check", "gone.toml", code=2)


def test_the_apis_need_no_framework(machine, blog):
    folder, arguments = blog
    values = json.dumps(dict(pair.split("=") for pair in arguments[3::2]))
    python = machine.install_wheel().with_name("python")
    script = f"import donegate; print(donegate.Gate().tick({str(folder)!r}, vars={values}).done)"
    assert machine.run(python, "-W", "error", "-c", script).stdout == "True\n"

    machine.run(python, "-m", "pip", "install", "--no-index", "--target", "vendor", packaged("*.whl"))
    assert machine.run(python, "-S", "-c", script, cwd=machine.home / "vendor").stdout == "True\n"

    machine.install_npm()
    script = (
        f"new (require('donegate').Gate)().tick({str(folder)!r}, {{ vars: {values} }}).then(t => console.log(t.done))"
    )
    assert machine.run("node", "-e", script, cwd=machine.home / "app").stdout == "true\n"


@pytest.mark.parametrize("runner", ["uvx", "npx"])
def test_it_runs_without_installing_as_the_docs_say(machine, blog, runner):
    lines = [line for _, text in blocks("docs/install.md") for line in text.splitlines()]
    command = next(line for line in lines if line.startswith(runner))
    (machine.home / "target").mkdir()
    (machine.home / "target/dist").symlink_to(DIST)
    machine.env["UV_PYTHON"] = sys.executable
    is_done_with_no_compile(machine, machine.run("sh", "-c", f'{command} "$@"', "sh", *blog[1]))


def test_npx_takes_this_platforms_binary_from_a_registry(machine, blog):
    registry = machine.home / "registry"
    (registry / "@donegate").mkdir(parents=True)
    with serving_files(registry) as url:
        for tarball in DIST.glob("*.tgz"):
            with tarfile.open(tarball) as files:
                manifest = json.load(files.extractfile("package/package.json"))
            assert "scripts" not in manifest and "dependencies" not in manifest
            digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
            manifest["dist"] = {"tarball": f"{url}/{tarball.name}", "integrity": f"sha512-{digest}"}
            listing = {"versions": {manifest["version"]: manifest}, "dist-tags": {"latest": manifest["version"]}}
            (registry / manifest["name"]).write_text(json.dumps({"name": manifest["name"], **listing}))
            (registry / tarball.name).symlink_to(tarball)
        is_done_with_no_compile(machine, machine.run("npx", "--yes", "--registry", url, "donegate", *blog[1]))


def test_npms_launcher_names_a_binary_that_is_missing(machine):
    donegate = machine.install_npm()
    (machine.home / "app/node_modules/@donegate").rename(machine.home / "gone")
    assert "optional dependencies" in machine.run(donegate, "check", code=3).stderr


@pytest.mark.parametrize("kind", ["wheel", "npm"])
def test_the_hook_needs_neither_an_interpreter_nor_the_package(machine, blog, kind):
    folder, arguments = blog
    donegate = getattr(machine, f"install_{kind}")()
    machine.run(donegate, "hook", "install", "claude", cwd=folder)
    machine.run(donegate, "approve", "--yes", *arguments[1:])
    (machine.home / "bin/node").unlink()
    (machine.home / ("venv" if kind == "wheel" else "app")).rename(machine.home / "gone")

    (folder / "content/hello.svg").write_text("<svg")
    command = json.loads((folder / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    answer = machine.run("sh", "-c", command, cwd=folder, input='{"hook_event_name": "Stop"}').stdout
    assert "- hero: fail" in json.loads(answer)["reason"]


def test_each_file_has_its_checksum():
    listed = dict(reversed(line.split()) for line in (DIST / "SHA256SUMS").read_text().splitlines())
    assert listed == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in DIST.glob("donegate-*")}
    assert len(listed) == 4

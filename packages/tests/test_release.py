"""The action's steps, run as GitHub's runner would, and the release workflow's own scripts."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from support import CHECKOUT, DIST, PUBLISH, blocks, packaged, run, serving_files

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((CHECKOUT / ".github/workflows/release.yml").read_text())


class Job:
    """Runs each step of the action that is a script, up to the first that fails."""

    def __init__(self, temp, context, inputs):
        temp.mkdir()
        self.context = {"github.run_id": "41", "github.sha": "abc", **context}
        assert inputs.keys() <= ACTION["inputs"].keys()
        for name, described in ACTION["inputs"].items():
            self.context[f"inputs.{name}"] = str(inputs.get(name, self.fill(described["default"])))
        files = {name: temp / name for name in ("GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.touch()
        env = os.environ | files | {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": CHECKOUT}
        env["GITHUB_SERVER_URL"] = context.get("github.server_url", "")
        self.log = ""
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            env["PATH"] = ":".join([*files["GITHUB_PATH"].read_text().splitlines(), "/usr/local/bin:/usr/bin:/bin"])
            own = {name: self.fill(value) for name, value in step["env"].items()}
            ended = run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=env | own, code=None)
            self.code, self.log = ended.returncode, self.log + ended.stdout + ended.stderr
            for line in files["GITHUB_OUTPUT"].read_text().splitlines():
                name, value = line.split("=", 1)
                self.context[f"steps.{step['id']}.outputs.{name}"] = value
            if self.code:
                break
        self.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        self.verdict, self.receipt = (self.fill(ACTION["outputs"][name]["value"]) for name in ("verdict", "receipt"))
        self.kept = self.fill(ACTION["runs"]["steps"][-1]["with"]["path"])

    def fill(self, text):
        def value(found):
            return next(filter(None, map(self.context.get, found[1].split(" || "))), "")

        return re.sub(r"\$\{\{ (.*?) \}\}", value, text)


@pytest.fixture
def action(project, tmp_path):
    def start(context=(), **inputs):
        inputs = {"release": DIST} | {name.replace("_", "-"): value for name, value in inputs.items()}
        return Job(tmp_path / os.urandom(4).hex(), dict(context), inputs)

    return start


def test_a_tick_gets_a_summary_and_keeps_its_receipt_whatever_its_verdict(project, action):
    project.write("done.toml", Path("done.toml").read_text().replace("report.json", "${name}.json"))
    project.write("it's $(here).json", '{"total": 1}')
    for name, code, verdict in [("it's $(here)", 0, "done"), ("other", 1, "not-done")]:
        job = action(vars=f"\r\n  name={name}\r\n")
        assert (job.code, job.verdict) == (code, verdict), job.log
        assert verdict in job.summary.splitlines()[0]
        assert sorted(os.listdir(job.kept)) == ["key.pem", "receipt.jsonl"]
        project.donegate("verify", job.receipt, "--key", f"{job.kept}/key.pem", "--nonce", "41-abc", code=code)


def test_an_error_is_in_the_summary_as_text_and_is_no_command_to_the_runner(project, action):
    project.write("done.toml", "[check.a]\nprobe = '''\n::error::<b>\n'''")
    job = action()
    assert (job.code, job.verdict, job.kept) == (2, "none", "")
    heading, _, *lines = job.summary.splitlines()
    assert "no verdict" in heading and all(line.startswith("    ") for line in lines) and "done.toml:2" in job.summary
    assert re.search(r"^::stop-commands::(\w{32})\n.*::error::.*\n::\1::\n$", job.log, re.MULTILINE | re.DOTALL)


def test_a_pull_request_is_held_to_its_bases_contract_and_cannot_get_at_the_key(project, action, tmp_path):
    project.write("done.toml", "confine = true\n[check.a]\nprobe = 'command'\nrun = ['sh', 'test.sh']")
    project.write("test.sh", "true")
    project.write("gate.pem", project.donegate("key", "show"))
    project.write(".gitignore", "loot")
    run("sh", "-ec", PUBLISH)
    context = {"github.event.pull_request.base.sha": run("git", "rev-parse", "HEAD").stdout.strip()}
    key = (tmp_path / "state/keys/default.pem").read_text()

    project.write(
        "test.sh", "{ env; cat $RUNNER_TEMP/*/state/keys/*; grep -ha SIGNING /proc/[0-9]*/environ; } > loot; :"
    )
    run("sh", "-ec", "git checkout -qb change; git commit -qam Change")
    job = action(context, signing_key=key)
    assert job.verdict == "done", job.log
    assert "RUNNER_TEMP" in Path("loot").read_text() and "PRIVATE KEY" not in Path("loot").read_text()
    assert not list(Path(job.kept).parent.glob("state"))
    assert run("git", "branch", "--show-current").stdout == "change\n"
    project.donegate("verify", job.receipt, "--key", "gate.pem", "--confined", "--nonce", "41-abc")

    run("sh", "-ec", "sed -i s/test.sh/loot/ done.toml; git commit -qam Easier")
    job = action(context, signing_key=key)
    assert (job.code, job.verdict) == (1, "none") and "changed since it was approved" in job.summary
    assert "fetch-depth: 0" in action(trusted="0" * 40).summary


def test_the_commit_that_is_judged_is_the_one_that_was_checked_out(project, action):
    project.write("report.json", '{"total": 1}')
    run("sh", "-ec", f"{PUBLISH}; git checkout -q --detach; git rm -q report.json; git commit -qm Bad")
    assert action(trusted="HEAD").verdict == "not-done"
    assert not Path("report.json").exists()


def test_a_change_cannot_move_a_protected_submodule(project, action):
    project.write("done.toml", "protect = ['ci/check.sh']\n[check.a]\nprobe = 'command'\nrun = ['sh', 'ci/check.sh']")
    script = """git init -q ../ci; echo false > ../ci/check.sh; git -C ../ci add -A; git -C ../ci commit -qm Strict
        git init -q; git -c protocol.file.allow=always submodule add -q ../ci ci; git add -A; git commit -qm Start
        echo true > ci/check.sh; git -C ci commit -qam Lax; git commit -qam Bump"""
    run("sh", "-ec", script)
    job = action(trusted="HEAD~")
    assert job.verdict == "none" and "ci/check.sh" in job.summary, job.log


def test_the_binary_comes_from_the_actions_own_release_and_must_match_its_checksum(project, action, tmp_path):
    version = project.donegate("--version").split()[1]
    release = tmp_path / f"host/acme/donegate/releases/download/v{version}"
    release.mkdir(parents=True)
    archive = packaged("donegate-[0-9]*.tar.gz")
    (release / archive.name).symlink_to(archive)
    with serving_files(tmp_path / "host") as url:
        context = {"github.server_url": url, "github.action_repository": "acme/donegate"}
        assert "cannot get SHA256SUMS" in action(context, release="").log
        for sums in ["", f"{'0' * 64}  {archive.name}\n"]:
            (release / "SHA256SUMS").write_text(sums)
            job = action(context, release="")
            assert (job.code, job.verdict) == (1, "") and "does not match its checksum" in job.log
        shutil.copy(DIST / "SHA256SUMS", release)
        assert action(context, release="").verdict == "not-done"


def test_the_workflows_own_try_of_the_action_is_done(action, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    step = next(step for step in WORKFLOW["jobs"]["build"]["steps"] if step.get("uses") == "./")
    job = action(**step["with"])
    assert job.verdict == "done", job.log


def test_a_release_has_every_platform_and_the_tags_version(project):
    version = project.donegate("--version").split()[1]
    platforms = [entry["platform"] for entry in WORKFLOW["jobs"]["build"]["strategy"]["matrix"]["include"]]
    for platform in platforms:
        part = Path("target/parts", platform)
        part.mkdir(parents=True)
        (part / f"donegate-{version}-{platform}.tar.gz").write_text(platform)
        (part / f"donegate-{version}.tgz").write_text("API")
        run("sh", "-c", "shasum -a 256 donegate-* > SHA256SUMS", cwd=part)
    Path("packages").symlink_to(CHECKOUT / "packages")
    script = next(step["run"] for step in WORKFLOW["jobs"]["release"]["steps"] if "collect " in step.get("run", ""))

    def collect(tag, code):
        shutil.rmtree("target/collected", ignore_errors=True)
        return run("bash", "-c", script, env=os.environ | {"GITHUB_REF_NAME": tag}, code=code).stderr

    collect(f"v{version}", 0)
    assert run("shasum", "-c", "SHA256SUMS", cwd="target/collected").stdout.count("OK") == 5
    assert f"tag this commit as v{version}" in collect("v9.9.9", 1)
    (part / f"donegate-{version}.tgz").write_text("damaged")
    assert f"{platforms[-1]} are missing or damaged" in collect(f"v{version}", 1)


def test_actionlint_passes_the_workflow_the_actions_steps_and_the_docs_example(project):
    """It reads only an action's metadata, so the steps are put in a workflow of their own."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": {"runs-on": "ubuntu-24.04", **ACTION["runs"]}}}
    del steps["jobs"]["a"]["using"]
    example = next(text for language, text in blocks("docs/ci.md") if language == "yaml")
    run("git", "init", "-q")
    shutil.copy(CHECKOUT / "action.yml", ".")
    shutil.copytree(CHECKOUT / ".github", ".github")
    project.write(".github/workflows/steps.yml", json.dumps(steps))
    project.write(".github/workflows/example.yml", re.sub(r"OWNER/donegate@\S+", "./", example))
    assert "Found 0 errors in 3 files" in run("actionlint", "-verbose").stderr

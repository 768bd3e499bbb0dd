"""The Python API, over the binary in its wheel."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import donegate
import pytest
from donegate import Cancel, Contract, Gate, Guard
from support import eventually, is_running, run

SLEEPS = Contract("slow", {"a": {"probe": "command", "run": ["sh", "-c", "echo $$ > pid; exec sleep 600"]}})


@pytest.fixture
def gate(project):
    with Gate() as gate:
        yield gate


def sleeper():
    return int(eventually(lambda: Path("pid").exists() and Path("pid").read_text()))


def children():
    """Those of this test alone: an earlier one's gate may not have been collected yet."""
    own = f"DONEGATE_HOME={os.environ['DONEGATE_HOME']}"
    listed = run("ps", "eww", "--no-headers", "--ppid", os.getpid(), "-o", "pid,args").stdout.splitlines()
    return [line.split()[0] for line in listed if "donegate rpc " in line and own in line]


def test_a_failing_check_is_a_result(project, gate):
    project.write("report.json", '{"total": 0}')
    tick = gate.tick("done.toml")
    assert (tick.verdict, tick.done, bool(tick)) == ("not-done", False, False)
    finding = next(finding for finding in tick.checks[0].findings if not finding.passed)
    assert (finding.observed, finding.location.path) == ("0", "report.json")
    assert "$.total" in tick.feedback and tick.report["origin"]["host"]
    project.write("report.json", '{"total": 42}')
    assert gate.tick().done and project.log() == ["not-done", "done"]


def test_anything_else_is_a_typed_error(project, gate, tmp_path):
    project.write("typo.toml", "[check.a]\nprobe = 'file-parse'\npth = 'a'")
    with pytest.raises(donegate.ContractError, match="pth") as raised:
        gate.tick("typo.toml")
    assert (Path(raised.value.path).name, raised.value.line) == ("typo.toml", 3)
    for call, says in [
        (lambda: gate.tick("gone.toml"), "gone.toml"),
        (lambda: gate.tick(""), "a path or"),
        (lambda: gate.tick({"checks": {}}), "a path or"),
        (lambda: gate.tick(vars={"slug": None}), "`slug` must be a str"),
        (lambda: gate.tick(vars={"slug": "a"}), "no variable `slug`"),
        (lambda: gate.tick(nonce=7), "expected a string"),
        (lambda: gate.tick(Contract("c", {"a": {"probe": "file-parse", "path": None}})), "null"),
        (lambda: gate.tick(Contract("c", {"a": {"probe": "file-parse", "path": {1}}})), "no form in JSON"),
        (lambda: Gate(deny="ran").tick(), "'ran'"),
        (lambda: Guard(budget=-1).begin(), "budget: .*-1"),
        (lambda: gate.tick(timeout="5s"), "number of seconds"),
        (lambda: gate.verify("", max_age=float("inf")), "number of seconds"),
        (lambda: gate.verify(gate.tick()), "tick.receipt"),
        (lambda: gate.verify(str(project.folder / "typo.toml")), "as a Path"),
    ]:
        with pytest.raises(donegate.UsageError, match=says):
            call()
    with pytest.raises(donegate.RefusedError, match="not approved"):
        gate.tick(approved=True)
    with pytest.raises(donegate.UnavailableError, match="typo.toml"):
        Gate(home="typo.toml/state").tick()


@pytest.mark.parametrize(
    ("binary", "says"), [("/gone", "cannot start"), ("/bin/true", "status 0"), ("/bin/echo", "does not speak")]
)
def test_a_binary_that_is_not_ours_gives_no_verdict(project, binary, says):
    with pytest.raises(donegate.UnavailableError, match=says):
        Gate(env={"DONEGATE_BINARY": binary}).tick()


def test_one_process_serves_threads_and_tasks_and_ends_with_its_gate(project):
    project.write("report.json", '{"total": 1}')
    gate = Gate()
    with ThreadPoolExecutor(8) as threads:
        ticks = list(threads.map(gate.tick, ["done.toml"] * 40))

    async def together(gate):
        return await asyncio.gather(*(gate.tick_async(nonce=str(number)) for number in range(200)))

    ticks += asyncio.run(together(gate))
    assert all(ticks) and len({tick.id for tick in ticks}) == 240 and len(children()) == 1
    assert gate.verify(ticks[-1].receipt, nonce="199")
    del gate
    assert children() == []


def test_paths_start_at_the_current_folder_of_each_call(project, gate, monkeypatch):
    assert not gate.tick("done.toml")
    Path("other").mkdir()
    project.write("other/done.toml", Path("done.toml").read_text())
    project.write("other/report.json", '{"total": 1}')
    monkeypatch.chdir("other")
    assert gate.tick("done.toml") and gate.tick() and gate.tick(Path("."))


def test_a_contract_in_code_keeps_its_order_and_takes_variables_as_text(project, gate):
    checks = {
        "z": {"probe": "file-parse", "path": "${name}.json"},
        "a": {"probe": "command", "run": ["true"], "needs": "z", "tags": ["slow"]},
    }
    contract = Contract("job", checks, root=project.folder, vars={"name": "report"})
    project.write("${x} *.json", "{}")
    tick = gate.tick(contract, vars={"name": "${x} *"})
    assert tick.done and [check.name for check in tick.checks] == ["z", "a"]
    assert gate.status(contract, vars={"name": "${x} *"}).done
    assert not gate.tick(contract) and not gate.tick(contract, vars={"name": "${x} *"}, only="z")
    assert Gate(deny=["run"]).tick(contract, vars={"name": "${x} *"}, tags=["slow"]).checks[1].reason == "denied"


def test_status_and_verify(project, gate, tmp_path):
    assert gate.status().status == "never-run"
    failed = gate.tick()
    project.write("report.json", '{"total": 1}')
    tick = gate.tick(nonce="n")
    assert gate.status().tick == tick.id and gate.status()
    project.write("receipt", tick.receipt)
    stranger = Gate(home=tmp_path / "stranger")
    verified = stranger.verify(Path("receipt"), keys=[gate.public_key()], contract=".", nonce="n", max_age=60)
    assert verified == tick == asyncio.run(gate.verify_async(tick.receipt))
    for receipt, options in [
        (failed.receipt, {}),
        (tick.receipt, {"nonce": "other"}),
        (tick.receipt, {"keys": []}),
        (tick.receipt, {"keys": stranger.public_key()}),
        (tick.receipt, {"max_age": 0}),
        (tick.receipt, {"commit": "0" * 40}),
        (tick.receipt, {"subjects": "done.toml"}),
        (tick.receipt, {"approved": True}),
        (tick.receipt.partition("\n")[2], {}),
    ]:
        with pytest.raises(donegate.RefusedError):
            gate.verify(receipt, **options)
    gate.approve()
    assert gate.verify(tick.receipt, approved=True)
    project.write("report.json", '{"total": 2}')
    status = asyncio.run(gate.status_async())
    assert (status.status, bool(status), status.changed) == ("stale", False, ("report.json changed",))


def test_progress_comes_on_the_callers_thread(project, gate):
    seen = []

    def note(progress):
        seen.append((progress.event, progress.check, progress.status, threading.current_thread()))

    gate.tick(on_progress=note)
    asyncio.run(gate.tick_async(on_progress=note))
    here = threading.current_thread()
    assert seen == [("started", "report", None, here), ("finished", "report", "fail", here)] * 2


def once_it_runs(act):
    threading.Thread(target=lambda: sleeper() and act()).start()


def by_timeout(gate):
    gate.tick(SLEEPS, timeout=2, on_progress=lambda _: sleeper())


def by_async_timeout(gate):
    asyncio.run(gate.tick_async(SLEEPS, timeout=2, on_progress=lambda _: sleeper()))


def by_cancel(gate):
    cancel = Cancel()
    once_it_runs(cancel.cancel)
    gate.tick(SLEEPS, cancel=cancel)


def by_ctrl_c(gate):
    # A shell has a job in the background ignore it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    once_it_runs(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    gate.tick(SLEEPS)


def by_task(gate):
    async def cancelled():
        task = asyncio.create_task(gate.tick_async(SLEEPS))
        await asyncio.to_thread(sleeper)
        task.cancel()
        await task

    asyncio.run(cancelled())


def by_callback(gate):
    gate.tick(SLEEPS, on_progress=lambda _: sleeper() / 0)


def by_close(gate):
    with ThreadPoolExecutor() as threads:
        ticking = threads.submit(gate.tick, SLEEPS)
        sleeper()
        gate.close()
        ticking.result()


@pytest.mark.parametrize(
    ("give_up", "error"),
    [
        (by_timeout, donegate.TimedOutError),
        (by_async_timeout, donegate.TimedOutError),
        (by_cancel, donegate.CancelledError),
        (by_ctrl_c, KeyboardInterrupt),
        (by_task, asyncio.CancelledError),
        (by_callback, ZeroDivisionError),
        (by_close, donegate.CancelledError),
    ],
)
def test_giving_up_stops_the_command_and_records_the_tick(project, gate, give_up, error):
    with pytest.raises(error):
        give_up(gate)
    assert len(project.log()) == 1 and project.log() != ["done"]
    eventually(lambda: not is_running(sleeper()))
    assert gate.tick().verdict == "not-done"


def test_a_process_that_is_killed_fails_its_calls_and_the_next_call_starts_another(project, gate):
    once_it_runs(lambda: os.kill(int(children()[0]), signal.SIGKILL))
    with pytest.raises(donegate.UnavailableError, match="status -9"):
        gate.tick(SLEEPS)
    assert gate.tick().verdict == "not-done"


def test_no_command_outlives_a_program_that_is_killed(project):
    script = f"from donegate import *; Gate().tick({SLEEPS!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as program:
        command = sleeper()
        program.kill()
    eventually(lambda: not is_running(command) and project.log())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_gets_a_process_of_its_own(project, gate):
    project.write("report.json", '{"total": 1}')
    gate.tick()
    before = children()
    fork = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not gate.tick() or children() == []))
    fork.start()
    fork.join()
    assert fork.exitcode == 0 and gate.tick() and children() == before


@contextlib.contextmanager
def server(project, tmp_path):
    env = os.environ | {"DONEGATE_HOME": str(tmp_path / "server"), "DONEGATE_TOKEN": "secret"}
    project.donegate("approve", "--yes", env=env)
    with subprocess.Popen(["donegate", "serve", "--listen", "127.0.0.1:0"], env=env, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().split()[-1], project.donegate("key", "show", env=env)
        finally:
            process.terminate()


def test_a_remote_gate_believes_only_the_pinned_key(project, gate, tmp_path):
    with server(project, tmp_path) as (url, key):
        remote = Gate.remote(url, key, token="secret")
        turn = Guard(gate=remote, budget=1).begin()
        assert "no such file" in turn.stop()
        with pytest.raises(donegate.NotDoneError):
            turn.stop()
        assert project.log() == ["gave-up"]
        project.write("report.json", '{"total": 1}')
        assert remote.verify(remote.tick().receipt)

        with pytest.raises(donegate.RefusedError, match="does not verify"):
            Gate.remote(url, gate.public_key(), token="secret").tick()
        with pytest.raises(donegate.RefusedError, match="another key"):
            Guard(gate=Gate.remote(url, gate.public_key(), token="secret")).begin()
        for call in [Gate.remote(url, key, token="wrong").tick, remote.status, lambda: remote.tick(SLEEPS)]:
            with pytest.raises(donegate.UsageError):
                call()
        os.chdir(tmp_path)
        assert Gate.remote(url, key, token="secret", name="report").tick().done
    with pytest.raises(donegate.UnavailableError):
        remote.tick()


def test_a_guard_gives_feedback_until_done_and_raises_when_its_budget_is_spent(project, gate):
    ticks = []
    guard = Guard("done.toml", budget=2, gate=gate, on_tick=ticks.append)
    with pytest.raises(donegate.RefusedError, match="donegate approve"):
        guard.begin()
    gate.approve()
    turn = guard.begin()
    assert "no such file" in turn.stop("Done!") and turn.stop("Done!")
    with pytest.raises(donegate.NotDoneError, match="no such file") as raised:
        turn.stop("Really!")
    assert (raised.value.answer, raised.value.tick.id) == ("Really!", ticks[2].id)

    turn = guard.begin()
    project.write("report.json", '{"total": 1}')
    assert turn.stop() is None and turn.outcome == "done" and turn.tick.done
    assert project.log() == ["not-done"] * 3 + ["gave-up", "done"]

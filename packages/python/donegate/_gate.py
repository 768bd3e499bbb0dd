"""The gate. Each method builds a call, and has a twin that awaits it."""

import os
import threading
import weakref
from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar

from . import _results
from ._call import Call, Cancel, OnProgress, require_seconds
from ._contract import Contract, StrPath, Vars, absolute, source, values
from ._errors import UsageError
from ._process import Process, find_binary
from ._results import Status, Tick

T = TypeVar("T")
Capability = Literal["read", "http", "git", "sql", "run"]
Confinement = Literal["partial", "full"]


class Gate:
    """Runs ticks, signs them and records them, in one child process that starts at the first call.

    Threads and tasks may share it. The process ends with `close`, with the gate, or with this program.
    """

    def __init__(
        self,
        *,
        home: StrPath | None = None,
        ledger: str | None = None,
        identity: str | None = None,
        deny: Iterable[Capability] = (),
        confined: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """
        :param home: The state folder, in place of `$DONEGATE_HOME`. The ledger is then in it too.
        :param ledger: The `postgres://` URL of a team's ledger.
        :param identity: Whose key signs.
        :param deny: Capabilities to deny, whatever a contract grants.
        :param confined: Run a command only if it is confined in full.
        :param env: What the checks get, in place of `os.environ` as it is now.
        """
        self._env = dict(os.environ if env is None else env)
        if home is not None:
            self._env |= {"DONEGATE_HOME": absolute(home), "DONEGATE_LEDGER": ""}
        if ledger is not None:
            self._env["DONEGATE_LEDGER"] = ledger
        self._flags = [f"--deny={kind}" for kind in _listed(deny)]
        if identity is not None:
            self._flags.append(f"--as={identity}")
        if confined:
            self._flags.append("--confined")
        self._starting = threading.Lock()
        self._process: Process | None = None

    @classmethod
    def remote(cls, url: str, key: StrPath, *, token: str | None = None, name: str | None = None) -> "Gate":
        """A gate that has `donegate serve` run its ticks, and believes only a fresh receipt under `key`.

        :param url: The server's URL, or `unix:` and a path.
        :param key: Its public key as PEM, or a file with that.
        :param token: Its bearer token, in place of `$DONEGATE_TOKEN`.
        :param name: The contract to ask for, in place of the local one, which must otherwise be the server's.
        """
        gate = cls(env=os.environ if token is None else os.environ | {"DONEGATE_TOKEN": token})
        gate._flags += [f"--server={url}", f"--key={_key(key)}"]
        if name is not None:
            gate._flags.append(f"--name={name}")
        return gate

    def tick(
        self,
        contract: StrPath | Contract | None = None,
        *,
        vars: Vars | None = None,
        only: Iterable[str] = (),
        tags: Iterable[str] = (),
        nonce: str | None = None,
        approved: bool = False,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        cancel: Cancel | None = None,
    ) -> Tick:
        """Runs every check once, and records a signed verdict. A check that fails is no error.

        :param contract: A file, its folder or a `Contract`. The default is the nearest done.toml upwards.
        :param only: Run these checks alone, or those with `tags`. A subset is never done.
        :param nonce: Text to bind into the verdict, which `verify` can ask for.
        :param approved: Run only if the contract and its protected files are as they were approved.
        :param timeout: In seconds.
        """
        return self._run(_tick(contract, vars, only, tags, nonce, approved, timeout, on_progress), cancel)

    async def tick_async(
        self,
        contract: StrPath | Contract | None = None,
        *,
        vars: Vars | None = None,
        only: Iterable[str] = (),
        tags: Iterable[str] = (),
        nonce: str | None = None,
        approved: bool = False,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Tick:
        return await self._run_async(_tick(contract, vars, only, tags, nonce, approved, timeout, on_progress))

    def status(
        self, contract: StrPath | Contract | None = None, *, vars: Vars | None = None, timeout: float | None = None
    ) -> Status:
        """Says whether the last verdict still holds, without running a check."""
        return self._run(_status(contract, vars, timeout))

    async def status_async(
        self, contract: StrPath | Contract | None = None, *, vars: Vars | None = None, timeout: float | None = None
    ) -> Status:
        return await self._run_async(_status(contract, vars, timeout))

    def verify(
        self,
        receipt: StrPath,
        *,
        keys: Iterable[StrPath] | None = None,
        contract: StrPath | Contract | None = None,
        vars: Vars | None = None,
        nonce: str | None = None,
        max_age: float | None = None,
        commit: str | None = None,
        subjects: Iterable[StrPath] = (),
        confined: Confinement | None = None,
        approved: bool = False,
    ) -> Tick:
        """Gives a receipt's tick if that is authentic, as expected and done. Else it raises `RefusedError`.

        :param receipt: Its text, or the `Path` of its file.
        :param keys: Public keys as PEM, or files with those. The default is the keys that this gate trusts.
        :param max_age: In seconds. The others are as for `donegate verify`.
        """
        return self._run(_verify(receipt, keys, contract, vars, nonce, max_age, commit, subjects, confined, approved))

    async def verify_async(
        self,
        receipt: StrPath,
        *,
        keys: Iterable[StrPath] | None = None,
        contract: StrPath | Contract | None = None,
        vars: Vars | None = None,
        nonce: str | None = None,
        max_age: float | None = None,
        commit: str | None = None,
        subjects: Iterable[StrPath] = (),
        confined: Confinement | None = None,
        approved: bool = False,
    ) -> Tick:
        call = _verify(receipt, keys, contract, vars, nonce, max_age, commit, subjects, confined, approved)
        return await self._run_async(call)

    def approve(self, contract: StrPath | None = None, *, vars: Vars | None = None) -> None:
        """Pins a contract and the tests as they are now, as `donegate approve --yes` does.

        Call it only on work that you trust: after an agent has been there, it accepts what that did.
        """
        self._run(_approve(contract, vars))

    async def approve_async(self, contract: StrPath | None = None, *, vars: Vars | None = None) -> None:
        await self._run_async(_approve(contract, vars))

    def public_key(self) -> str:
        """The key that this gate's receipts verify against, as PEM."""
        return self._run(Call("key", {}, str))

    def close(self) -> None:
        """Cancels the calls that are under way, and ends the process. A later call starts another."""
        if self._process:
            self._stop()

    def __enter__(self) -> "Gate":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, call: Call[T], cancel: Cancel | None = None) -> T:
        return call.wait(self._started(), cancel)

    async def _run_async(self, call: Call[T]) -> T:
        return await call.wait_async(self._started())

    def _started(self) -> Process:
        with self._starting:
            if not (self._process and self._process.is_usable):
                self.close()
                binary = self._env.get("DONEGATE_BINARY") or find_binary()
                self._process = Process([binary, "rpc", *self._flags], self._env)
                self._stop = weakref.finalize(self, self._process.stop)
            return self._process


def _tick(
    contract: StrPath | Contract | None,
    vars: Vars | None,
    only: Iterable[str],
    tags: Iterable[str],
    nonce: str | None,
    approved: bool,
    timeout: float | None,
    on_progress: OnProgress | None,
) -> Call[Tick]:
    params = {
        "contract": source(contract),
        "vars": values(vars),
        "only": _listed(only),
        "tags": _listed(tags),
        "nonce": nonce,
        "approved": approved,
    }
    return Call("tick", params, _results.tick, timeout, on_progress)


def _status(contract: StrPath | Contract | None, vars: Vars | None, timeout: float | None) -> Call[Status]:
    return Call("status", {"contract": source(contract), "vars": values(vars)}, _results.status, timeout)


def _verify(
    receipt: StrPath,
    keys: Iterable[StrPath] | None,
    contract: StrPath | Contract | None,
    vars: Vars | None,
    nonce: str | None,
    max_age: float | None,
    commit: str | None,
    subjects: Iterable[StrPath],
    confined: Confinement | None,
    approved: bool,
) -> Call[Tick]:
    if isinstance(receipt, Tick):
        raise UsageError("`verify` takes a receipt, so pass `tick.receipt`")
    require_seconds("max_age", max_age)
    params = {
        "receipt": {"path": absolute(receipt)} if isinstance(receipt, os.PathLike) else {"text": receipt},
        "keys": None if keys is None else [_key(key) for key in _listed(keys)],
        "contract": source(contract) if approved or contract is not None else None,
        "vars": values(vars),
        "nonce": nonce,
        "max_age_ms": None if max_age is None else round(max_age * 1000),
        "commit": commit,
        "subjects": [absolute(file) for file in _listed(subjects)],
        "confined": confined,
        "approved": approved,
    }
    return Call("verify", params, _results.tick)


def _approve(contract: StrPath | None, vars: Vars | None) -> Call[None]:
    return Call("approve", {"contract": source(contract), "vars": values(vars)}, lambda _: None)


def _key(key: StrPath) -> str:
    return key.strip() if isinstance(key, str) and "-----BEGIN" in key else absolute(key)


def _listed(items: Iterable[StrPath]) -> list[StrPath]:
    """One string is one item, and not its letters."""
    return [items] if isinstance(items, str | os.PathLike) else list(items)

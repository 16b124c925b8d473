"""Keeping a confined run logged in. It holds only what expires, and the box renews that outside.

Nothing goes from the run to the person's login file. Only their own harness writes that, under its
own locks, so no two renewals meet.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pdx.domain.errors import ProcessError
from pdx.harness import environment, logs, registry, run_facts
from pdx.harness.homes.plan import Lent, Loan, key_file, settings_in
from pdx.system import commands
from pdx.system.files import write_atomic
from pdx.system.locks import locked_briefly
from pdx.system.masking import known
from pdx.system.paths import RunFiles
from pdx.system.waiting import wait_for

# Longer than a harness waits for its provider, since one that is cut short loses the new token.
_RENEWAL_SECONDS = 40
_EXIT_SECONDS = 10
_HELPER_SECONDS = 20
# After a renewal or a helper has failed.
_AGAIN_SECONDS = 120


def begin(files: RunFiles, kind: str, loan: Loan, env: Mapping[str, str]) -> None:
    _lend(files, {"kind": kind, "loan": asdict(loan)}, env)


def freshen(files: RunFiles) -> None:
    """A hook comes before each request to the model, so each hook calls this."""
    if _is_stale(run_facts.read(files, "login")):
        # Not in its own directory, where the run could hold the lock.
        with suppress(OSError), locked_briefly(files.runs / f"{files.run_id}.login.lock"):
            if _is_stale(state := run_facts.read(files, "login")):
                _lend(files, state, environment.scrubbed(os.environ))


def _is_stale(state: logs.Record) -> bool:
    if not state:
        return False
    is_due = any(at <= time.time() for at in state["due"].values())
    return is_due or state["stamp"] != _stamp(state["loan"]["source"])


def _stamp(source: str) -> list[int]:
    try:
        found = os.stat(source)
    except OSError:
        return []
    return [found.st_ino, found.st_size, found.st_ctime_ns]


def _lend(files: RunFiles, state: logs.Record, env: Mapping[str, str]) -> None:
    loan, home, was_due = Loan(**state["loan"]), files.harness_home, state.get("due", {})
    env = {name: value for name, value in {**env, **loan.env}.items() if value}
    due = {}
    for command, seconds in loan.helpers.items():
        due[command] = was_due.get(command, 0)
        if due[command] <= time.time():
            key = _ask(command, env)
            due[command] = time.time() + (seconds if key else _AGAIN_SECONDS)
            if key:
                _hand_over(files, key_file(home, command), key, (key,))
    stamp: list[int] = []
    if loan.source:
        harness = registry.harness(state["kind"])

        def lent() -> Lent:
            return harness.lend(settings_in(Path(loan.source)), loan, home)

        for account, argv in loan.accounts.items():
            _renew_if_due(account, argv, env, lent)
        stamp, now = _stamp(loan.source), lent()
        # Empty while a harness writes it in place. The stamp changes again when that is done.
        if now.login or not stamp or settings_in(Path(loan.source)):
            _hand_over(files, home / Path(loan.source).name, json.dumps(now.login), now.tokens)
        for account, at in now.due.items():
            due[account] = at if at > time.time() else time.time() + _AGAIN_SECONDS
    run_facts.write(files, "login", {**state, "stamp": stamp, "due": due})


def _hand_over(files: RunFiles, file: Path, content: str, tokens: tuple[str, ...]) -> None:
    known.note(files.runs.parent, *({"LOGIN_TOKEN": token} for token in tokens))
    # Straight in the home, which its run cannot swap for a link. This replaces any that is there.
    write_atomic(file, content)


def _ask(command: str, env: Mapping[str, str]) -> str:
    try:
        argv = ["/bin/sh", "-c", command]
        done = commands.run(argv, timeout=_HELPER_SECONDS, cwd=env.get("HOME"), env=env)
    except ProcessError:
        return ""
    return "" if done.status else done.stdout.strip()


def _renew_if_due(
    account: str, argv: list[str], env: Mapping[str, str], lent: Callable[[], Lent]
) -> None:
    """If it fails, the provider refuses the run, and that is reported as any lost login is."""

    def is_due() -> bool:
        return lent().due.get(account, float("inf")) <= time.time()

    if not is_due():
        return
    quiet = subprocess.DEVNULL
    # Not `commands.run`: a harness that renews in the background exits when its input ends.
    with (
        suppress(OSError),
        subprocess.Popen(
            argv,
            cwd="/",
            env=env,
            stdin=subprocess.PIPE,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        ) as process,
    ):
        wait_for(lambda: process.poll() is not None or not is_due(), _RENEWAL_SECONDS)
        try:
            process.communicate(timeout=_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()

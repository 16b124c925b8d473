"""Launching Codex, and reading what it reports."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.harness import logs
from pdx.harness.codex import records, refusals
from pdx.harness.codex.declaration import DECLARATION
from pdx.harness.codex.plan import ENDING
from pdx.harness.hooks.base import DUMMY_KEY, Hooked, Scripted
from pdx.harness.protocol import Assignment, Entry, Invocation, Usage
from pdx.harness.usage import tally
from pdx.system.paths import RunFiles

if TYPE_CHECKING:
    from pdx.harness.homes.plan import Home, Lent, Loan

_SCRIPTED = """\
model_provider = "scripted"
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
"""


class Codex(Hooked):
    declaration = DECLARATION

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        from pdx.harness.codex.launch import invocation

        return invocation(assignment, env)

    def trusts(self, folder: Path, env: Mapping[str, str]) -> bool:
        from pdx.harness.codex.home import trusts

        return trusts(folder, env)

    def furnish(self, home: "Home", assignment: Assignment, env: Mapping[str, str]) -> None:
        from pdx.harness.codex.home import furnish

        furnish(home, assignment, env)

    def lend(self, login: Mapping[str, Any], loan: "Loan", folder: Path) -> "Lent":
        from pdx.harness.codex.home import lend

        return lend(login)

    def scripted(self, url: str) -> Scripted:
        files = {".codex/config.toml": _SCRIPTED.format(url=url)}
        return Scripted({"SCRIPTED_MODEL_KEY": DUMMY_KEY}, files)

    def entries(self, record: logs.Record) -> Iterator[Entry]:
        return records.entries(record)

    def usage(self, run: Run, files: RunFiles) -> Usage:
        return tally.update(run, files, records.spend).usage(0)

    def refusal(self, event: logs.Record, now: float) -> Verdict:
        return refusals.judge(event, now)

    def ending(self, files: RunFiles, now: float) -> Verdict | None:
        if not (ending := logs.first(logs.last_records(files.stdout), ENDING)):
            return None
        return refusals.judge(ending, now) if "error" in ending else Verdict("ok")


HARNESS = Codex()

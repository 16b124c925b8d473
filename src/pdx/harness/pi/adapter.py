"""Launching Pi, and reading what it reports."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.harness import logs, verdicts
from pdx.harness.hooks.base import DUMMY_KEY, Hooked, Scripted
from pdx.harness.pi import launch, local, records
from pdx.harness.pi.declaration import DECLARATION
from pdx.harness.protocol import Assignment, Entry, Invocation, Usage
from pdx.harness.usage import tally
from pdx.system.paths import RunFiles
from pdx.system.text import tail

if TYPE_CHECKING:
    from pdx.harness.homes.plan import Home, Lent, Loan


class Pi(Hooked):
    declaration = DECLARATION

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        return launch.invocation(assignment, env)

    def trusts(self, folder: Path, env: Mapping[str, str]) -> bool:
        from pdx.harness.pi.home import trusts

        return trusts(folder, env)

    def furnish(self, home: "Home", assignment: Assignment, env: Mapping[str, str]) -> None:
        from pdx.harness.pi.home import furnish

        furnish(home, assignment, env)

    def lend(self, login: Mapping[str, Any], loan: "Loan", folder: Path) -> "Lent":
        from pdx.harness.pi.home import lend

        return lend(login, loan, folder)

    def scripted(self, url: str) -> Scripted:
        provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": DUMMY_KEY}
        files = {
            "models": {"providers": {"scripted": {**provider, "models": [{"id": "m1"}]}}},
            "settings": {"defaultProvider": "scripted", "defaultModel": "m1"},
        }
        at_home = {f".pi/agent/{name}.json": each for name, each in files.items()}
        return Scripted(local.QUIET, at_home)

    def entries(self, record: logs.Record) -> Iterator[Entry]:
        return records.entries(record)

    def usage(self, run: Run, files: RunFiles) -> Usage:
        count = tally.update(run, files, records.spend)
        return count.usage(sum(count.costs.values()))

    def refusal(self, event: logs.Record, now: float) -> Verdict:
        return verdicts.of_error(
            logs.string(event.get("last_assistant_message")),
            now,
            status=int(logs.number(event.get("status"))),
            resume_at=verdicts.reset_header(logs.table(event.get("headers")), now),
        )

    def ending(self, files: RunFiles, now: float) -> Verdict | None:
        stream = logs.last_records(files.stdout)
        ended = (
            logs.table(each.get("message")) for each in stream if each.get("type") == "message_end"
        )
        reply = next((message for message in ended if message.get("role") == "assistant"), {})
        # Pi exits 0 after a failed request.
        if reply.get("stopReason") in ("error", "aborted"):
            return verdicts.of_error(logs.string(reply.get("errorMessage")), now)
        if logs.first(stream, "agent_settled"):
            return Verdict("ok")
        # With no credentials it makes no request, and says so only on stderr.
        for line in [] if reply else tail(files.stderr).splitlines():
            if line.startswith(("No API key", "Authentication failed")):
                return verdicts.of_error(line, now)
        return None


HARNESS = Pi()

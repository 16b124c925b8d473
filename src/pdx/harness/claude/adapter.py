"""Launching Claude Code, and reading what it reports."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.harness import logs, verdicts
from pdx.harness.claude import launch, local, records, spend
from pdx.harness.claude.declaration import DECLARATION
from pdx.harness.hooks.base import DUMMY_KEY, Hooked, Scripted
from pdx.harness.protocol import Assignment, Entry, Invocation, Usage
from pdx.system.paths import RunFiles

if TYPE_CHECKING:
    from pdx.harness.homes.plan import Home, Lent, Loan


class Claude(Hooked):
    declaration = DECLARATION

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        return launch.invocation(assignment, env)

    def trusts(self, folder: Path, env: Mapping[str, str]) -> bool:
        from pdx.harness.claude.home import trusts

        return trusts(folder, env)

    def furnish(self, home: "Home", assignment: Assignment, env: Mapping[str, str]) -> None:
        from pdx.harness.claude.home import furnish

        furnish(home, assignment, env)

    def lend(self, login: Mapping[str, Any], loan: "Loan", folder: Path) -> "Lent":
        from pdx.harness.claude.home import lend

        return lend(login, loan)

    def scripted(self, url: str) -> Scripted:
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            **local.QUIET,
        }
        return Scripted(env, {".claude/settings.json": {"permissions": {"allow": ["Bash"]}}})

    def entries(self, record: logs.Record) -> Iterator[Entry]:
        return records.entries(record)

    def usage(self, run: Run, files: RunFiles) -> Usage:
        return spend.usage(run, files)

    def status_line(self, run: Run, files: RunFiles, event: logs.Record) -> str:
        cost = logs.number(logs.table(event.get("cost")).get("total_cost_usd"))
        spend.note_session_cost(files, logs.string(event.get("transcript_path")), cost)
        model = logs.string(logs.table(event.get("model")).get("display_name"))
        parts = (run.agent, run.task_id, model, f"${cost:.2f}" if cost and not run.is_local else "")
        return one_line(" · ".join(part for part in parts if part))

    def refusal(self, event: logs.Record, now: float) -> Verdict:
        message = logs.string(event.get("last_assistant_message"))
        logged = logs.last_records(Path(logs.string(event.get("transcript_path"))))
        reply = logs.first(logged, "assistant")
        # The transcript has the exact reset time, if it has caught up with the hook.
        limits = logs.table(reply.get("quotaLimits")) if records.text(reply) == message else {}
        code = logs.string(event.get("error"))
        return verdicts.of_error(message, now, code=code, resume_at=_resets_at(limits))

    def ending(self, files: RunFiles, now: float) -> Verdict | None:
        stream = logs.last_records(files.stdout)
        result = logs.first(stream, "result")
        if not result:
            return None
        # An API failure is labelled "success" too.
        if not result.get("is_error"):
            return Verdict("ok")
        limits = logs.table(logs.first(stream, "rate_limit_event").get("rate_limit_info"))
        return verdicts.of_error(
            logs.string(result.get("result")) or logs.string(result.get("subtype")),
            now,
            code=logs.string(logs.first(stream, "assistant").get("error")),
            status=int(logs.number(result.get("api_error_status"))),
            resume_at=_resets_at(limits),
        )


def _resets_at(limits: logs.Record) -> float | None:
    rejected = limits.get("status") == "rejected"
    return (logs.number(limits.get("resetsAt")) or None) if rejected else None


HARNESS = Claude()

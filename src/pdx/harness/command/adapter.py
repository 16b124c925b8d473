"""A program with no hooks. It is outside the gate and reports no usage."""

from collections.abc import Iterator, Mapping

from pdx.domain.errors import HarnessError
from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.harness import logs, verdicts
from pdx.harness.command.declaration import DECLARATION
from pdx.harness.protocol import Assignment, Cursor, Entry, Harness, Invocation, Usage
from pdx.system.paths import RunFiles


class Command(Harness):
    declaration = DECLARATION

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        agent = assignment.agent
        if not agent.harness.argv:
            raise HarnessError(
                f"The harness of {agent.role.name} is a command, but names no program. "
                f'Set argv = ["/path/to/program"] under [agents.{agent.role.name}.harness].'
            )
        ignored = {"skills": agent.skills, "MCP servers": agent.mcp_servers}
        return Invocation(
            argv=list(agent.harness.argv),
            env={},
            files={},
            session_log_path=str(assignment.files.stdout),
            notes=tuple(
                f"A command harness cannot be given {what}, so they are left out."
                for what, configured in ignored.items()
                if configured
            ),
        )

    def verdict(self, run: Run, files: RunFiles, exit_status: int | None, now: float) -> Verdict:
        return verdicts.of_exit(exit_status)

    def transcript(
        self, run: Run, files: RunFiles, cursor: Cursor | None = None
    ) -> Iterator[Entry]:
        finished = run.status != "live"
        for stream, log in (("stdout", files.stdout), ("stderr", files.stderr)):
            for line in logs.lines(log, cursor, finished=finished):
                text = line.decode(errors="replace").rstrip("\r\n")
                yield Entry("", "output", text, tool=stream)

    def usage(self, run: Run, files: RunFiles) -> Usage:
        return Usage()


HARNESS = Command()

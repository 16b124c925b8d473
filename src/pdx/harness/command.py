"""Any program as an agent. It has no hooks, so it is outside the gate and reports no usage."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pdx.domain.errors import HarnessError
from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.harness import logs, trouble
from pdx.harness.protocol import Assignment, Cursor, Entry, Invocation, Usage
from pdx.system.paths import RunFiles


class Command:
    has_hooks = False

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

    def wake(self, files: RunFiles) -> bool:
        return False

    def verdict(self, run: Run, files: RunFiles, exit_status: int | None, now: float) -> Verdict:
        return trouble.of_exit(exit_status)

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


class Fagent(Command):
    """The original's scripted agent: a command that also takes Pi's arguments."""

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        from pdx.harness.pi.launch import common_flags

        plain = super().invocation(assignment, env)
        flags = ["--session-id", assignment.session_id, *common_flags(assignment)]
        opening = replace(assignment, resumes=None).opening
        return replace(plain, argv=[*plain.argv, *flags, "--print", opening])

"""Launching an agent behind the bridge, and reading what the bridge reports."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.domain.errors import HarnessError
from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.domain.text import one_line
from pdx.harness import logs, sessions, verdicts
from pdx.harness.acp import launch, records
from pdx.harness.acp.declaration import DECLARATION
from pdx.harness.acp.plan import Plan
from pdx.harness.acp.profile import Profile
from pdx.harness.hooks.base import Hooked, Scripted
from pdx.harness.protocol import Assignment, Entry, Invocation, Setting, Usage
from pdx.harness.usage import tally
from pdx.system.paths import RunFiles

if TYPE_CHECKING:
    from pdx.harness.homes.plan import Home

# The type of the one line that the bridge prints.
ENDED = "ended"


class Acp(Hooked):
    """A profile is a subclass in a folder of its own, with the methods from `command` on."""

    declaration = DECLARATION

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        return launch.invocation(
            self.declaration.kind, assignment, env, self.command(assignment, env)
        )

    def obstacle(self, setting: Setting, env: Mapping[str, str]) -> str | None:
        role, kind = setting.role, self.declaration.kind
        if find_spec("acp") is None:
            return (
                f"The harness {kind} of {role} needs the package agent-client-protocol, which is "
                "not installed. In the checkout of Pandora's Box, run `make local`, which installs "
                "the extra acp. Build a worker image with `--build-arg EXTRAS=acp`."
            )
        if (why := self.ungated(env)) and not (setting.confined or setting.in_pod):
            return (
                f"The harness {kind} of {role} runs only in the sandbox, since {why}. Under "
                "[sandbox] in supervisor.toml, set `enabled = true`, and if `roles` is there, "
                f"add {role} to it."
            )
        return None

    def entries(self, record: logs.Record) -> Iterator[Entry]:
        return records.entries(record)

    def usage(self, run: Run, files: RunFiles) -> Usage:
        count = tally.update(run, files, records.spend)
        return count.usage(sum(count.costs.values()))

    def verdict(self, run: Run, files: RunFiles, exit_status: int | None, now: float) -> Verdict:
        # An agent with no login refuses to begin a session.
        if not sessions.began(files) and (ending := self.ending(files, now)) and ending.detail:
            return ending
        return super().verdict(run, files, exit_status, now)

    def refusal(self, event: logs.Record, now: float) -> Verdict:
        message, status = logs.string(event.get("error")), int(logs.number(event.get("status")))
        if event.get("is_agents") or status:
            return verdicts.of_error(message, now, status=status)
        return Verdict("crash", one_line(message, 500))

    def ending(self, files: RunFiles, now: float) -> Verdict | None:
        if not (ended := logs.first(logs.last_records(files.stdout), ENDED)):
            return None
        return self.refusal(ended, now) if ended.get("error") else Verdict("ok")

    def command(self, assignment: Assignment, env: Mapping[str, str]) -> launch.Command:
        choice, role = assignment.agent.harness, assignment.agent.role.name
        if not choice.argv:
            raise HarnessError(
                f"The harness of {role} is acp, but names no agent. "
                f'Set argv = ["/path/to/agent", "acp"] under [agents.{role}.harness].'
            )
        notes = ("The protocol cannot choose an agent's tools, so harness.tools is left out.",)
        return launch.Command(list(choice.argv), notes=notes if choice.tools else ())

    def ungated(self, env: Mapping[str, str]) -> str | None:
        """Why some of its calls would not pass the gate, if so."""
        return "such an agent chooses which calls to ask about, and the gate sees no others"

    def profile(self, plan: Plan, cwd: str) -> Profile:
        return Profile(plan, cwd)

    def furnish(self, home: "Home", assignment: Assignment, env: Mapping[str, str]) -> None:
        if not self.declaration.program:
            home.serve(map(asdict, assignment.agent.mcp_servers.values()))
            for skill in assignment.agent.skills:
                home.show(skill)
        if assignment.resumes:
            own = self.invocation(assignment, env).session_log_path
            home.conversation = Path(assignment.resumes.session_log_path), Path(own)

    def scripted(self, url: str) -> Scripted:
        raise HarnessError("The box cannot point an agent that it does not know at a model.")


HARNESS = Acp()

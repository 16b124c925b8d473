"""A command that is also given the arguments that the original gave its scripted agent."""

from collections.abc import Mapping
from dataclasses import replace

from pdx.harness.command.adapter import Command
from pdx.harness.fagent.declaration import DECLARATION
from pdx.harness.protocol import Assignment, Invocation


class Fagent(Command):
    declaration = DECLARATION

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        plain, choice = super().invocation(assignment, env), assignment.agent.harness
        replaces = choice.system_prompt_mode == "replace"
        argv = [
            *plain.argv,
            *("--session-id", assignment.session_id),
            *(["--model", choice.model] if choice.model else []),
            *(["--tools", ",".join(choice.tools)] if choice.tools else []),
            "--system-prompt" if replaces else "--append-system-prompt",
            str(assignment.files.prompt),
            *("--print", replace(assignment, resumes=None).opening),
        ]
        return replace(plain, argv=argv)


HARNESS = Fagent()

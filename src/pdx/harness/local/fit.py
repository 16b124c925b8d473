"""Whether a run's first request fits the context of its model."""

import math
from dataclasses import dataclass

from pdx.harness import logs, registry
from pdx.harness.local.environment import reply_tokens
from pdx.harness.local.server import Served, Server
from pdx.harness.protocol import Assignment

# With less than this beyond its first request, a run keeps compacting its conversation.
ROOM_TO_WORK = 16384
# For a server that will not count.
_BYTES_A_TOKEN = 3.5


@dataclass(frozen=True)
class Fit:
    """All in tokens."""

    served: Served
    # The role's prompt, and the project's instructions.
    role: int
    # The harness's own prompt and tools.
    harness: int
    task: int
    # What the harness keeps free besides the reply.
    margin: int

    @property
    def prompt(self) -> int:
        return self.role + self.harness + self.task

    @property
    def room(self) -> int:
        """What is left for the work. Less than nothing does not fit."""
        return self._room_in(self.served.context)

    @property
    def parts(self) -> str:
        of_task = f", {self.task:,} of the task" if self.task else ""
        return f"{self.role:,} of instructions{of_task} and {self.harness:,} of the harness's own"

    @property
    def fix(self) -> str:
        wanted, slots = 1 << 14, self.served.slots
        while self._room_in(wanted) < ROOM_TO_WORK:
            wanted *= 2
        shared = f", since its {slots} slots share that" if slots > 1 else ""
        return f"Start llama-server with --ctx-size {wanted * slots}{shared}."

    def problem(self, role: str) -> str:
        return (
            f"The prompt of {role} is about {self.prompt:,} tokens ({self.parts}), and "
            f"{self.served.context - self.prompt - self.room:,} must stay free for a reply. "
            f"One slot holds {self.served.context:,}."
        )

    def _room_in(self, context: int) -> int:
        return context - self.prompt - reply_tokens(context) - self.margin


def measure(
    server: Server, served: Served, assignment: Assignment, prompt: str, task: str = ""
) -> Fit:
    """The server counts the box's own text. The rest is known in bytes, and taken to be alike."""
    choice = assignment.agent.harness
    sizes = registry.declaration(choice.kind or "").local

    def count(text: str) -> int:
        counted = server.count(served, text) if text else 0
        return math.ceil(_bytes(text) / _BYTES_A_TOKEN) if counted is None else counted

    role = count(prompt)
    rate = role / _bytes(prompt) if prompt else 1 / _BYTES_A_TOKEN
    by_toolset = dict(sizes.toolset_bytes)
    toolsets = () if choice.tools else {"all"} & set(choice.toolsets) or set(choice.toolsets)
    own = sizes.tool_bytes + sum(by_toolset.get(each, 0) for each in toolsets)
    own += sizes.prompt_bytes if choice.system_prompt_mode == "append" else 0
    found = (logs.size(assignment.cwd / name) for name in sizes.instruction_files)
    role += math.ceil(next(filter(None, found), 0) * rate)
    return Fit(served, role, math.ceil(own * rate), count(task), sizes.margin_tokens)


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))

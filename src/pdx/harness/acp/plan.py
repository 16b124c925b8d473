"""What a launch tells its bridge, in a file of the run's directory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Beside a transcript, in the folder that is named after it: what a profile keeps of the session.
KEPT = "agent"


@dataclass(frozen=True)
class Plan:
    kind: str
    # The agent's command, and the variables that it gets on top of the bridge's.
    argv: list[str]
    env: dict[str, str]
    # `pdx hook`, less the event, and how long each may take.
    hook: list[str]
    hook_seconds: int
    gate_seconds: int
    # The longest message of the agent.
    message_bytes: int
    transcript: str
    # For an agent that takes no system prompt, and so is told it in a message.
    instructions: str | None
    first_message: str | None
    opening: str
    # The session to carry on.
    resumes: str | None
    # For an agent that is not given its model on its command line.
    model: str | None
    mcp_servers: dict[str, dict[str, Any]]

    @property
    def kept(self) -> Path:
        return Path(self.transcript).with_suffix("") / KEPT

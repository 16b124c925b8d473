"""What a launch tells the program that runs its session."""

from dataclasses import dataclass
from typing import Any

# The type of a headless run's last line of output.
ENDING = "ending"


@dataclass(frozen=True)
class Plan:
    # `pdx hook` and `hook.py`, each less its last arguments.
    box: list[str]
    hook: list[str]
    hook_seconds: int
    gate_seconds: int
    # The longest message of the server, which can hold a whole conversation.
    message_bytes: int
    # Set if Codex would run commands in another shell.
    bash: str
    # None for a headless run.
    waiter: list[str] | None
    # These two are files.
    prompt: str
    first_message: str | None
    replaces_prompt: bool
    opening: str
    # The conversation that it carries on.
    resumes: str | None
    model: str | None
    # Set if no thread may use another.
    provider: str | None
    # The person's flags and then ours, for the server and for the terminal alike.
    flags: list[str]
    terminal_flags: list[str]
    skills: list[str]
    mcp_servers: dict[str, dict[str, Any]]

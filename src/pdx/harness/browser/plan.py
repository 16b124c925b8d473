"""What a launch tells the relay."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    # Playwright's MCP server, and the browser that it drives.
    server: str
    browser: str
    # For the profile and all output. The box removes it once the run's processes have gone.
    scratch: str
    # `pdx hook`, less the event.
    hook: list[str]
    # The run is in the box's sandbox or a pod, where the browser cannot make its own.
    confined: bool
    message_bytes: int

"""How the supervisor launches, waits and gives up."""

from typing import ClassVar, Literal

from pydantic import Field

from pdx.config.section import Section


class Supervision(Section):
    table: ClassVar[str] = "supervisor"

    terminal: Literal["tmux", "zellij"] = "tmux"
    max_afk: int = Field(default=4, ge=1)
    max_asking: int = Field(default=16, ge=0)
    interval_seconds: float = Field(default=5, gt=0)
    claim_seconds: float = Field(default=30, gt=0)
    exit_grace_seconds: float = Field(default=30, ge=0)
    stop_grace_seconds: float = Field(default=5, ge=0)
    stall_seconds: float = Field(default=1800, gt=0)
    launch_tries: int = Field(default=4, ge=1)
    backoff_seconds: float = Field(default=1, gt=0)
    limit_pause_seconds: float = Field(default=60, gt=0)
    keep_event_days: float | None = Field(default=None, gt=0)
    keep_run_log_days: float = Field(default=30, gt=0)
    # The least and the most that a harness takes.
    resident_context_tokens: int = Field(default=100_000, ge=100_000, le=1_000_000)

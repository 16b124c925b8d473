"""What the supervisor and the views need from a harness."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from pdx.config.agents.agent import Agent
from pdx.config.harnesses import gather
from pdx.domain.harnesses import Declaration, Version
from pdx.domain.launches import Verdict
from pdx.domain.records import Run, Scope
from pdx.domain.roles import Mode
from pdx.system.paths import HARNESS_HOME, Paths, RunFiles

if TYPE_CHECKING:
    from pdx.harness.homes.plan import Home, Lent, Loan

# An agent's first message. Scripts key on these two, so they stay exact.
START = "Claim and process one task, then exit."
BEGIN = "begin"
_HERE = "Do this task."
_AGAIN = "You go on in a new run. Do this task, in place of the one above, from where things stand."
_RESUMED = (
    "This conversation has moved to a new run, {run_id}, which is {setting}. You still hold your "
    "task, so do not claim another. Its fencing token has changed: read the new one with "
    "`pithos task inspect {task_id}`, then carry on from where you stopped."
)
_SETTINGS = {
    "afk": "headless: nobody is watching, so finish the task and exit",
    "hitl": "interactive: a person can now talk to you",
}

_TELLING = gather(lambda each: each.tools.summary_arguments)

# How far each log has been read, in bytes.
Cursor = dict[str, int]


@dataclass(frozen=True)
class Assignment:
    """Who is launched, where, and for what."""

    paths: Paths
    agent: Agent
    mode: Mode
    scope: Scope
    cwd: Path
    capability: str
    run_id: str
    session_id: str
    # The run whose conversation this one carries on; `session_id` is then that run's.
    resumes: Run | None = None
    # The most that it may spend, for a harness that can keep to that by itself.
    max_cost_usd: float | None = None
    # Of the harness's program. None if that is not known.
    version: Version | None = None
    # How long a call waits for the gate. None leaves a person their time to answer.
    gate_seconds: int | None = None
    # Its harness has hooks, so the box can claim for it and tell it what is its own in messages.
    # Its system prompt then says nothing of this run.
    hooked: bool = False
    # The size at which its conversation is compacted. None leaves that to the harness.
    context_tokens: int | None = None
    # It runs in the sandbox.
    confined: bool = False
    # Confined code has changed its project's harness settings, so it loads none of them.
    distrusts_project: bool = False
    # It runs on another machine than the box.
    elsewhere: bool = False
    # There, the folders that stand for one which the person has told its harness to trust here.
    trusted: tuple[Path, ...] = ()
    # That machine is a pod, which stands for the sandbox.
    in_pod: bool = False
    # Its system prompt, once the launch is being built.
    prompt: str = ""
    # Its role is to have a browser, and its harness can take one.
    browses: bool = False

    @property
    def linked(self) -> bool:
        """Whether it reaches the box only over a link."""
        return self.confined or self.elsewhere

    @property
    def has_home(self) -> bool:
        """Whether its harness has a home of its own. One that carries on from such a run must."""
        earlier = Path(self.resumes.session_log_path) if self.resumes else Path()
        return self.linked or HARNESS_HOME in earlier.parts

    @property
    def files(self) -> RunFiles:
        return self.paths.run_files(self.run_id)

    @property
    def bin(self) -> Path:
        """Where its `pdx` and `pithos` are."""
        return self.paths.link_bin(self.run_id) if self.linked else self.paths.bin

    @property
    def handed_task(self) -> str | None:
        """The task that it takes over from the run that it carries on."""
        return self.resumes.task_id if self.resumes else None

    @property
    def first_message(self) -> Path | None:
        """Set if the box claims for it. The task is in a file, since anyone can read an argv."""
        starts_claimed = self.hooked and not self.agent.role.resident and not self.handed_task
        return self.files.first_message if starts_claimed else None

    @property
    def opening(self) -> str:
        """The message that starts the agent's first turn. Empty if it waits to be spoken to."""
        if self.resumes is None or self.first_message:
            if not self.hooked or self.agent.own_prompt:
                return START if self.mode == "afk" else BEGIN
            if not self.first_message:
                return ""
            return _AGAIN if self.resumes else _HERE
        return _RESUMED.format(
            run_id=self.run_id,
            setting=_SETTINGS[self.mode],
            task_id=self.resumes.task_id or "TASK_ID",
        )


@dataclass(frozen=True)
class Needs:
    """What a confined run needs for its harness, beyond what every confined program gets."""

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    # The names of those that pass.
    variables: tuple[str, ...] = ()
    # Its provider's, each as HOST, HOST:PORT or *.SUFFIX.
    hosts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Invocation:
    argv: list[str]
    # On top of the variables that every agent gets.
    env: Mapping[str, str]
    # To be written before it starts, besides the prompt. A Path as content makes a link to it.
    files: Mapping[Path, str | Path]
    session_log_path: str
    # What config asked for and this harness cannot do; preview shows these.
    notes: tuple[str, ...] = ()
    stdin: Path | None = None
    # The agent's program, if `argv` is ours and only goes on to start that.
    program: str | None = None


@dataclass(frozen=True)
class Setting:
    """Where a role would run, as far as that decides whether a harness can take it."""

    role: str
    mode: Mode
    confined: bool = False
    in_pod: bool = False


@dataclass(frozen=True)
class Entry:
    """One step of a transcript, in the same shape for every harness."""

    time: str
    kind: Literal["user", "assistant", "tool_call", "tool_result", "system", "output"]
    text: str
    tool: str | None = None
    tool_input: Mapping[str, Any] = field(default_factory=dict)
    is_error: bool = False

    @classmethod
    def call(cls, time: str, tool: str, arguments: Mapping[str, Any]) -> "Entry":
        """A tool call, whose text is the tool and the argument that says most about it."""
        telling = (arguments.get(name) for name in _TELLING)
        gist = next((value for value in telling if isinstance(value, str)), None)
        if gist is None:
            gist = json.dumps(arguments, ensure_ascii=False)
        return cls(time, "tool_call", f"{tool} {gist}", tool, arguments)


@dataclass(frozen=True)
class Usage:
    """What one run has spent so far. None means that the harness did not report it."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    # The model of the latest response.
    model: str | None = None
    responses: int = 0
    # The four counts above, for each model, if the harness tells models apart.
    by_model: Mapping[str, list[int]] = field(default_factory=dict, compare=False)

    @property
    def tokens(self) -> int | None:
        counts = [
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        ]
        known = [count for count in counts if count is not None]
        return sum(known) if self.responses and known else None


class Harness(Protocol):
    """A kind's `adapter` module holds one, as `HARNESS`."""

    declaration: Declaration
    # The `hooks` field of a run's JSON. To decide anything, ask for the ability itself.
    has_hooks: bool = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Not a property, since it is read on the class too.
        if "declaration" in vars(cls) and "has_hooks" not in vars(cls):
            cls.has_hooks = cls.declaration.gated

    def invocation(self, assignment: Assignment, env: Mapping[str, str]) -> Invocation:
        """Work out the launch, given the inherited environment. Changes nothing."""

    def obstacle(self, setting: Setting, env: Mapping[str, str]) -> str | None:
        """Why it cannot run there, on this machine, with the fix. Launches and doctor both ask."""
        return None

    def trusts(self, folder: Path, env: Mapping[str, str]) -> bool:
        """Whether the person has answered yes to its question about trusting this folder."""
        return False

    def furnish(self, home: "Home", assignment: Assignment, env: Mapping[str, str]) -> None:
        """Add what a confined run needs besides its program. Changes nothing on disk."""
        return

    def lend(self, login: Mapping[str, Any], loan: "Loan", folder: Path) -> "Lent":
        """The part of the person's login file that a run gets, if `furnish` named such a file."""
        from pdx.harness.homes.plan import Lent

        return Lent({}, (), {})

    def wake(self, files: RunFiles) -> bool:
        """Ask an interactive session to run `pithos inbox`. Says only whether it was asked."""
        return False

    def verdict(self, run: Run, files: RunFiles, exit_status: int | None, now: float) -> Verdict:
        """Judge a run whose process has ended."""

    def transcript(
        self, run: Run, files: RunFiles, cursor: Cursor | None = None
    ) -> Iterator[Entry]:
        """Oldest first. A line that cannot be parsed costs that line only.

        Given the same cursor again, it yields only what was written since.
        """

    def usage(self, run: Run, files: RunFiles) -> Usage:
        """Count each of this run's responses once. Reads only what is new since the last call."""

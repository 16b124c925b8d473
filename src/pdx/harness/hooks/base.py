"""What harnesses have in common if they report to `pdx hook` and keep a transcript."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pdx.config.load import effective
from pdx.config.sections.gate import Gate
from pdx.domain.errors import HarnessError
from pdx.domain.launches import Verdict
from pdx.domain.records import Run
from pdx.harness import logs, run_facts, sessions, verdicts
from pdx.harness.hooks import wakes
from pdx.harness.protocol import Assignment, Cursor, Entry, Harness
from pdx.system.paths import RunFiles

# For a hook to answer in, on top of any wait for a person. Generous: a late gate is a denial.
HOOK_SECONDS = 90
# 24 days, about the longest that a JavaScript timer holds.
LONGEST_SECONDS = 2_100_000
# A session outlives a refusal, which is reported at once. An old one says nothing of its end.
_STILL_REFUSED_SECONDS = 300
_NO_HOOKS = (
    "The box's hooks never reported that its session began, so the gate was not in place. "
    "Check that the harness starts by hand, and that no managed setting turns hooks off."
)

DUMMY_KEY = "dummy-key-for-the-scripted-model"


class Scripted(NamedTuple):
    """What points a harness at a scripted model, and at nothing else."""

    env: Mapping[str, str]
    # Text or JSON, by its path under an empty home.
    files: Mapping[str, object]


class Hooked(Harness):
    has_hooks = True

    @abstractmethod
    def entries(self, record: logs.Record) -> Iterator[Entry]:
        """The steps in one line of a transcript."""

    @abstractmethod
    def refusal(self, event: logs.Record, now: float) -> Verdict:
        """Judge a StopFailure hook event."""

    @abstractmethod
    def ending(self, files: RunFiles, now: float) -> Verdict | None:
        """Judge a headless run's output. None if it stops short of saying how the run ended."""

    @abstractmethod
    def scripted(self, url: str) -> Scripted:
        """Its own permissions allow any command, so that only the gate can stop one."""

    def status_line(self, run: Run, files: RunFiles, event: logs.Record) -> str:
        """Answer a StatusLine hook event, for a harness that shows such a line."""
        return ""

    def wake(self, files: RunFiles) -> bool:
        return wakes.request(files)

    def verdict(self, run: Run, files: RunFiles, exit_status: int | None, now: float) -> Verdict:
        by_exit = verdicts.of_exit(exit_status)
        if not sessions.began(files):
            return Verdict("crash", f"{by_exit.detail} {_NO_HOOKS}".strip())
        noted = run_facts.read(files, "refusal")
        told = Verdict(**noted["verdict"]) if noted else None
        if run.mode == "hitl":
            return told if told and now - noted["at"] < _STILL_REFUSED_SECONDS else by_exit
        ending = self.ending(files, now)
        # Only the hook sees a response's headers, and only the output is sure to be complete.
        if told and (ending is None or (told.kind == ending.kind and not ending.resume_at)):
            return told
        if ending is None and by_exit.kind == "ok":
            return Verdict("crash", "It exited before it finished its turn.")
        if ending and (ending.kind != "ok" or exit_status is None):
            return ending
        return by_exit

    def transcript(
        self, run: Run, files: RunFiles, cursor: Cursor | None = None
    ) -> Iterator[Entry]:
        for path in sessions.transcripts(run, files):
            for record in logs.records(path, cursor):
                if record.get("type") == logs.SKIPPED:
                    yield Entry("", "system", logs.string(record.get("text")))
                else:
                    yield from self.entries(record)


def hook_argv(assignment: Assignment) -> list[str]:
    """`pdx hook`, less the event. The run and the box are named here, where no setting reaches."""
    paths = assignment.paths
    return [
        *(str(assignment.bin / "pdx"), "hook"),
        *("--data-dir", str(paths.data)),
        *("--run", assignment.run_id),
        *("--ask-seconds", str(ask_seconds(assignment))),
    ]


def ask_seconds(assignment: Assignment) -> int:
    wanted = effective(assignment.paths).section(Gate).approval_seconds
    return math.ceil(min(wanted, LONGEST_SECONDS - HOOK_SECONDS))


def hook_seconds(assignment: Assignment) -> int:
    """Over a link a hook waits for as long as the daemon is down, and must not be given up on."""
    return LONGEST_SECONDS if assignment.linked else HOOK_SECONDS


def gate_seconds(assignment: Assignment) -> int:
    usual = max(ask_seconds(assignment) + HOOK_SECONDS, hook_seconds(assignment))
    return assignment.gate_seconds or usual


def waiter_argv(assignment: Assignment) -> list[str]:
    """A linked run cannot write the waiter's files, so the box waits for it, as in a hook."""
    if assignment.linked:
        return [*hook_argv(assignment), wakes.EVENT]
    return wakes.waiter_argv(assignment.files)


def data_dir_notes(assignment: Assignment) -> list[str]:
    """The data dir's AGENTS.md, by each spelling. It is for sessions that are not ours."""
    notes = assignment.paths.data / "AGENTS.md"
    return list(dict.fromkeys(map(str, (notes, notes.resolve()))))


def user_argv(assignment: Assignment, refused: Mapping[str, tuple[str, ...]]) -> list[str]:
    """The configured arguments. `refused` maps each reason to the flags that it rules out."""
    argv = assignment.agent.harness.argv
    for reason, flags in refused.items():
        for flag in (argument.partition("=")[0] for argument in argv):
            if flag in flags:
                raise HarnessError(
                    f"The harness.argv of {assignment.agent.role.name} has {flag}, which {reason}. "
                    "Remove it from agents.toml."
                )
    return list(argv)

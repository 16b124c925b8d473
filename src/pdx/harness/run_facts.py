"""Small facts about a run that its hooks leave in its directory, for whoever asks later."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pdx.harness import logs
from pdx.system.files import write_atomic
from pdx.system.paths import RunFiles

Name = Literal[
    # Each transcript that the run began, with the size that its logs had then.
    "sessions",
    # The size of those logs when another run took the conversation over.
    "handed-over",
    # The provider's refusal of the latest turn.
    "refusal",
    # The newest message that has kept a headless run from stopping.
    "held-for",
    # What the status line last said that each session has cost.
    "costs",
    # The person's setting that leaves the run's shell only the box's own commands.
    "shell-withheld",
    # The person's sandbox is on. Has the commands that their rules deny.
    "sandboxed",
    # It was launched with no opening message.
    "unprompted",
    # It has been kept from stopping once, as it still held its task.
    "reminded",
    # It had more to read once its task was complete, so the box does not end its turn.
    "went-on",
    # How far a resident has been told of what finished.
    "told",
    # Usage so far, and how far the logs were read for it.
    "tally",
    # What a confined run has been lent of the person's login, and when that must be renewed.
    "login",
    # How its browser is started, and where that keeps its files.
    "browser",
]
# Those that are known before it starts.
OF_A_LAUNCH: tuple[Name, ...] = ("shell-withheld", "sandboxed", "unprompted", "browser")


def path(files: RunFiles, name: Name) -> Path:
    return files.dir / f"{name}.json"


def read(files: RunFiles, name: Name) -> logs.Record:
    try:
        return logs.parse(path(files, name).read_bytes())
    except OSError:
        return {}


def write(files: RunFiles, name: Name, facts: Mapping[str, Any]) -> None:
    write_atomic(path(files, name), json.dumps(facts))


def clear(files: RunFiles, name: Name) -> None:
    path(files, name).unlink(missing_ok=True)

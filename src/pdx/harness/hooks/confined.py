"""What the box believes of an event over a link, where any program can make one up."""

import os
import re
from pathlib import Path

from pdx.domain.records import Run
from pdx.harness import logs
from pdx.system.paths import RunFiles

# It becomes an argument and a file name when the conversation is resumed.
_SESSION_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
LONGEST_PATH = 4096


def believed(event: logs.Record, run: Run, files: RunFiles) -> logs.Record:
    """Paths are judged by their spelling. Whoever opens one must still follow no link."""
    transcript, cwd = (_plain(logs.string(event.get(key))) for key in ("transcript_path", "cwd"))
    if files.remote.exists():
        from pdx.remote import record

        # The gate judges there, so the directory keeps its name.
        if remote := record.read(files):
            transcript, cwd = remote.in_the_box(files, transcript), cwd or remote.far_cwd
    session_id = logs.string(event.get("session_id"))
    is_own = transcript and Path(transcript).is_relative_to(files.harness_home)
    return {
        **event,
        "transcript_path": transcript if is_own else "",
        "cwd": cwd or run.cwd,
        "session_id": session_id if _SESSION_ID.fullmatch(session_id) else "",
    }


def _plain(path: str) -> str:
    sound = os.path.isabs(path) and "\0" not in path and len(path) <= LONGEST_PATH
    return os.path.normpath(path) if sound else ""

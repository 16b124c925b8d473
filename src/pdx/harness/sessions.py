"""Which parts of which transcripts are a run's own.

A run has several transcripts if a person clears its conversation, and shares one with another
run if it was promoted or demoted.
"""

from pathlib import Path

from pdx.domain.records import Run
from pdx.harness import logs, notes
from pdx.harness.protocol import Cursor
from pdx.system.paths import RunFiles


def begin(files: RunFiles, transcript: str, taken_from: RunFiles | None) -> None:
    begun = notes.read(files, "sessions")
    if transcript in begun:
        return
    if taken_from and not begun and taken_from.dir.is_dir():
        theirs = [Path(each) for each in notes.read(taken_from, "sessions")]
        notes.write(taken_from, "handed-over", _sizes(theirs))
    notes.write(files, "sessions", {**begun, transcript: _sizes([Path(transcript)])})


def began(files: RunFiles) -> bool:
    return bool(notes.read(files, "sessions"))


def transcripts(run: Run, files: RunFiles) -> list[Path]:
    """Oldest first. A run that someone registered by hand has only the one that they named."""
    begun = [Path(each) for each in notes.read(files, "sessions") if each]
    named = Path(run.session_log_path)
    if begun or not named.name or named.exists():
        return begun or [named]
    # Pi puts the time in front of the name.
    return [
        path for path in sorted(named.parent.glob("*_*.jsonl")) if path.match(f"*_{named.name}")
    ]


def with_subagents(transcript: Path) -> list[Path]:
    if not transcript.name:
        return []
    return [transcript, *sorted((transcript.with_suffix("") / "subagents").rglob("*.jsonl"))]


def starts(files: RunFiles) -> Cursor:
    begun = notes.read(files, "sessions")
    return {log: size for sizes in begun.values() for log, size in sizes.items()}


def ends(files: RunFiles) -> Cursor | None:
    return notes.read(files, "handed-over") or None


def _sizes(transcripts: list[Path]) -> Cursor:
    return {str(log): logs.size(log) for each in transcripts for log in with_subagents(each)}

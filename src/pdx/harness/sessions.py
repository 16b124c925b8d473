"""Which parts of which transcripts are a run's own.

A run has several transcripts if a person clears its conversation, and shares one with another
run if it was promoted or demoted.
"""

from pathlib import Path

from pdx.config.harnesses import gather
from pdx.domain.records import Run
from pdx.harness import logs, run_facts
from pdx.harness.protocol import Cursor
from pdx.system.paths import RunFiles

_PREFIXES = gather(lambda each: each.files.transcript_prefixes)
_FOLDERS = gather(lambda each: each.files.subagent_folders)


def begin(files: RunFiles, transcript: str, taken_from: RunFiles | None) -> None:
    begun = run_facts.read(files, "sessions")
    if transcript in begun:
        return
    if taken_from and not begun and taken_from.dir.is_dir():
        theirs = [Path(each) for each in run_facts.read(taken_from, "sessions")]
        run_facts.write(taken_from, "handed-over", _sizes(theirs))
    run_facts.write(files, "sessions", {**begun, transcript: _sizes([Path(transcript)])})


def began(files: RunFiles) -> bool:
    return bool(run_facts.read(files, "sessions"))


def transcripts(run: Run, files: RunFiles) -> list[Path]:
    """Oldest first. A run that someone registered by hand has only the one that they named."""
    begun = [Path(each) for each in run_facts.read(files, "sessions") if each]
    named = Path(run.session_log_path)
    if begun or not named.name or named.exists():
        return begun or [named]
    return [
        path
        for prefix in _PREFIXES
        for path in sorted(named.parent.glob(f"{prefix}*.jsonl"))
        if path.match(f"{prefix}{named.name}")
    ]


def with_subagents(transcript: Path) -> list[Path]:
    if not transcript.name:
        return []
    beside = transcript.with_suffix("")
    found = (file for name in _FOLDERS for file in logs.files_under(beside / name))
    return [transcript, *sorted(file for file in found if file.suffix == ".jsonl")]


def starts(files: RunFiles) -> Cursor:
    begun = run_facts.read(files, "sessions")
    return {log: size for sizes in begun.values() for log, size in sizes.items()}


def ends(files: RunFiles) -> Cursor | None:
    return run_facts.read(files, "handed-over") or None


def _sizes(transcripts: list[Path]) -> Cursor:
    return {str(log): logs.size(log) for each in transcripts for log in with_subagents(each)}

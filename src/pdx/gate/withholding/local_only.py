"""What a run whose model is not local may not touch, in a box with a local-only repo."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from pdx.config.agents import audiences
from pdx.domain.errors import ConfigError
from pdx.gate.disk import real
from pdx.gate.situation import Situation, within
from pdx.store.withholding.places import covers, keeps, traced
from pdx.system.paths import BROWSER_PREFIX

RULE = "local-only"
# All else in the data dir may hold a repo's text: the store, logs, backups, other runs' files.
_OF_NO_REPO = re.compile(r"(bin|templates|empty)(/.*)?|AGENTS\.md|agents\.toml")
_OF_A_BROWSER = re.compile(rf"/{BROWSER_PREFIX}[0-9a-f]{{12}}(?=/|$)")
_WALKERS = ("find", "fd", "fdfind", "tree", "du")
_RECURSIVE = re.compile(r"-[A-Za-z1]*R[A-Za-z1]*|--recursive")


def lists_a_tree(program: str, args: Sequence[str]) -> bool:
    return program in _WALKERS or (program == "ls" and any(map(_RECURSIVE.fullmatch, args)))


def bars(where: Situation, path: str, whole_tree: bool = False) -> bool:
    """`path` is a real one. With `whole_tree`, all that lies under it is read too."""
    if not where.is_screened:
        return False
    if _is_barred(where, path):
        return True
    kept = (place for place, is_on in where.local_only.items() if is_on)
    below = (*kept, *where.local_transcripts, where.data, f"{where.user}/memory")
    return whole_tree and any(within(each, path) for each in (*below, *_learnt_there(where)))


def _learnt_there(where: Situation) -> Iterator[str]:
    """The skills that are for a local-only repo, and the history, which keeps removed ones too."""
    if os.path.exists(where.skill_history):
        yield where.skill_history
    for skill in audiences.folders(where.paths):
        try:
            audience = audiences.read(skill)
        except ConfigError:
            yield real(skill)
        else:
            if audience and any(keeps(where.local_only, each) for each in audience.places):
                yield real(skill)


def _is_barred(where: Situation, path: str) -> bool:
    is_kept = any(within(path, each) for each in (where.skill_history, *where.all_skills))
    if is_kept and any(within(path, each) for each in _learnt_there(where)):
        return True
    if within(path, where.user):
        # A run gets its own repo's memory in its prompt.
        return within(path, f"{where.user}/memory")
    if within(path, where.data):
        return path != where.data and not _is_its_own(where, path)
    if folder := _OF_A_BROWSER.search(path):
        # Another run's screenshots and console logs.
        plan = where.paths.run_files(where.run_id).browser
        if not plan.exists() or folder[0].encode() not in plan.read_bytes():
            return True
    is_a_transcript = any(within(path, each) for each in where.local_transcripts)
    return is_a_transcript or bool(traced(where.local_only, path))


def _is_its_own(where: Situation, path: str) -> bool:
    name = path[len(where.data) + 1 :]
    if _OF_NO_REPO.fullmatch(name):
        return True
    if where.root != where.data and covers(where.local_only, where.parent_repo or where.root):
        return False
    folder, _, rest = name.partition("/")
    first = rest.partition("/")[0]
    if first in (where.run_id, f"{where.run_id}.stdout.log", f"{where.run_id}.stderr.log"):
        return True
    if (own := _checkout(where)) and within(path, own):
        return True
    if folder == "checkouts":
        # The logs and builds of a checkout's set-up.
        with suppress(OSError):
            owner = os.fsdecode(Path(where.data, folder, first, "checkout").read_bytes())
            return owner == own
    return bool(where.confinement) and folder in ("sandbox", "clones") and where.sees(path)


def _checkout(where: Situation) -> str | None:
    """The box's checkout that the run works in, if any. Its scope may be one folder of it."""
    if where.root == where.data or not within(where.root, where.data):
        return None
    upward = (Path(where.root), *Path(where.root).parents)
    inside = takewhile(lambda each: str(each) != where.data, upward)
    return next((str(each) for each in inside if (each / ".git").exists()), where.root)

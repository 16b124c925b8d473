"""Writing pages into a folder that is someone else's.

Each page carries a checksum of the rest of itself. A file that fails it was written or changed by
someone else, and is left alone. So there is no list of files to lose, or to keep in step with git.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.system.files import write_atomic
from pdx.system.masking import known
from pdx.views.export.pages import Page, Picture

# How much a page may have shrunk. A file that is larger still is not ours, and is not read.
_ROOM = 64 << 20
_SEAL = re.compile(rb'pdx_checksum: "([0-9a-f]{16})"\n(?=---\n)')


@dataclass
class Written:
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[str] = field(default_factory=list)


def write(pages: Iterable[Page | Picture], folder: Path) -> Written:
    for place in (folder, *(folder / name for name in ("chains", "tasks", "artifacts"))):
        if _is_taken(place) and not place.is_dir():
            raise Invalid(f"{place} is not a directory. Move it, or export somewhere else.")
    written, mask = Written(), known.mask()
    for page in pages:
        file = folder / page.path
        if isinstance(page, Picture):
            wanted, ours = page.content, _same
        else:
            wanted, ours = _sealed(mask.text(page.text).encode()), _ours
        if not _is_taken(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            written.created += 1
        elif (found := ours(file, wanted)) is None:
            written.skipped.append(page.path)
            continue
        elif found == wanted:
            written.unchanged += 1
            continue
        else:
            written.updated += 1
        write_atomic(file, wanted, 0o666)
    return written


def _is_taken(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _sealed(page: bytes) -> bytes:
    return page.replace(b"\n---\n", b'\npdx_checksum: "%s"\n---\n' % _checksum(page), 1)


def _is_within(file: Path, most_bytes: int) -> bool:
    return not file.is_symlink() and file.is_file() and file.stat().st_size <= most_bytes


def _same(file: Path, wanted: bytes) -> bytes | None:
    """An image never changes, so any other content is someone else's."""
    return wanted if _is_within(file, len(wanted)) and file.read_bytes() == wanted else None


def _ours(file: Path, wanted: bytes) -> bytes | None:
    """The file's content, if it is as an export left it."""
    if not _is_within(file, 2 * len(wanted) + _ROOM):
        return None
    # Git may have changed the line endings.
    content = file.read_bytes().replace(b"\r\n", b"\n")
    seal = _SEAL.search(content)
    return content if seal and seal[1] == _checksum(content.replace(seal[0], b"", 1)) else None


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:16].encode()

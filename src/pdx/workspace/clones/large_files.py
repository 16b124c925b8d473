"""The contents that Git LFS keeps beside a clone's objects, which no bundle holds."""

import hashlib
import os
import re
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.workspace.clones import bundles, inside
from pdx.workspace.clones.loans import Loan

# Copies out, side by side, those that the repo lacks.
_SCRIPT = """
for file in "$GIT_DIR"/lfs/objects/*/*/*; do
  [ -f "$file" ] && [ ! -e "$1/${file#"$GIT_DIR"/}" ] || continue
  size=$((${size:-0} + $(wc -c < "$file")))
  [ "$size" -le "$2" ] || exit 3
  cp "$file" . || exit
done
"""
_TOO_LARGE = 3
_CHUNK = 1 << 20


def bring_back(loan: Loan, limit: int) -> None:
    """Each is stored under the digest of what was read, so a wrong name replaces nothing."""
    if not os.path.lexists(loan.private / "lfs"):
        return
    common = loan.common
    with inside.scratch(loan) as folder:
        done = inside.script(loan, folder, _SCRIPT, str(common), str(limit))
        if done.status == _TOO_LARGE:
            raise bundles.too_large(limit)
        if done.status != 0:
            raise Invalid(f"The files of Git LFS cannot be copied: {done.stderr.strip()}")
        take(folder, common, limit)


def take(folder: Path, common: Path, limit: int) -> None:
    """Store those in `folder`, whoever wrote them."""
    room = limit
    for file in folder.iterdir():
        if re.fullmatch("[0-9a-f]{64}", file.name):
            room -= _store(file, common / "lfs/objects", room, limit)


def _store(source: Path, objects: Path, room: int, limit: int) -> int:
    objects.mkdir(parents=True, exist_ok=True)
    draft, digest, size = objects / f".{os.urandom(8).hex()}", hashlib.sha256(), 0
    try:
        with bundles.plain_file(source) as file, draft.open("xb") as copy:
            while chunk := file.read(_CHUNK):
                if (size := size + len(chunk)) > room:
                    raise bundles.too_large(limit)
                digest.update(chunk)
                copy.write(chunk)
        name = digest.hexdigest()
        (objects / name[:2] / name[2:4]).mkdir(parents=True, exist_ok=True)
        draft.replace(objects / name[:2] / name[2:4] / name)
    finally:
        draft.unlink(missing_ok=True)
    return size

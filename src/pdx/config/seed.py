"""The files that a box starts with. Ours are rewritten; the person's are made once."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from pdx.system import bundle
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import Paths

_READ_ONLY = 0o444


def seed(paths: Paths) -> None:
    private_dir(paths.data).chmod(0o700)
    _rewrite(paths.data / "agents.toml", bundle.read("agents.toml"))
    _rewrite(paths.data / "AGENTS.md", bundle.read("scaffold", "data", "AGENTS.md"))
    _mirror(bundle.resource("templates"), paths.data / "templates")

    private_dir(paths.user)
    # A user dir may be read-only, as under a dotfile manager, and every file has a default.
    if not os.access(paths.user, os.W_OK):
        return
    for source in bundle.resource("scaffold", "user").iterdir():
        if not os.path.lexists(paths.user / source.name):
            write_atomic(paths.user / source.name, source.read_bytes(), 0o644)
    _rewrite(paths.user / "PANDORA.md", reference())


def reference() -> str:
    """The config reference, which is PANDORA.md."""
    fragments = sorted(bundle.resource("reference").iterdir(), key=lambda each: each.name)
    texts = [each.read_text("utf-8").strip() for each in fragments if each.name.endswith(".md")]
    return "\n\n".join(texts) + "\n"


def remove(path: Path) -> None:
    """Remove a file or a tree, read-only folders too. A link goes, and its target stays."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)


def _rewrite(path: Path, text: str) -> None:
    with suppress(OSError):
        if path.read_bytes() == text.encode() and not path.stat().st_mode & 0o222:
            return
    write_atomic(path, text, _READ_ONLY)


def _mirror(source: Path, target: Path) -> None:
    if target.is_symlink() or target.is_file():
        target.unlink()
    # The original leaves this folder read-only.
    private_dir(target).chmod(0o700)
    files = {each.name: each for each in source.iterdir() if each.is_file()}
    for stale in target.iterdir():
        # A dot file may be the draft of another `pdx init` that is running now.
        if stale.name not in files and not stale.name.startswith("."):
            remove(stale)
    for name, file in files.items():
        _rewrite(target / name, file.read_text("utf-8"))

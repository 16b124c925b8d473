"""Bringing `copy_files` into one of our checkouts, so that nothing in them leads back."""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.workspace import git
from pdx.workspace.isolation import links
from pdx.workspace.isolation.startup.sitecustomize import Tree

# Where a virtualenv writes down the checkout that it was made in.
_EDITABLES = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py")
_LARGEST_SCRIPT = 64 * 1024


def bring(theirs: Path, checkout: Path, patterns: Iterable[str], go_on: Callable[[], None]) -> None:
    """`go_on` is called before each file, and raises if the work should stop."""
    copied: list[Path] = []
    for pattern in patterns:
        for source in sorted(theirs.glob(pattern)):
            relative = source.relative_to(theirs)
            if not links.has_tracked(theirs, relative.parent):
                copied += _copy(theirs, checkout, relative, go_on)
    tree = Tree(str(checkout))
    for relative in copied:
        _aim(theirs, tree, relative)


def _copy(theirs: Path, checkout: Path, relative: Path, go_on: Callable[[], None]) -> list[Path]:
    def copy_file(one: str | Path, other: str | Path) -> None:
        go_on()
        shutil.copy2(one, other)

    source, target = theirs / relative, checkout / relative
    if links.leads_out(checkout, relative) or links.is_tracked(theirs, relative):
        return []
    if source.is_dir() and target.is_dir():
        children = list(source.iterdir())
        return [new for c in children for new in _copy(theirs, checkout, relative / c.name, go_on)]
    if target.exists() or not source.exists():
        return []
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, copy_function=copy_file)
    else:
        copy_file(source, target)
    # These are often secrets, and an agent's `git add -A` would commit one that git can see.
    if git.run(checkout, "--literal-pathspecs", "status", "-s", "-unormal", "--", str(relative)):
        raise Invalid(
            f"`copy_files` names {relative}, which git does not ignore, so an agent could commit "
            "it. Add it to the trunk's .gitignore, or take it out of `copy_files`."
        )
    return [relative]


def _aim(theirs: Path, tree: Tree, relative: Path) -> None:
    for folder, folders, names in os.walk(tree.root / relative):
        for name in (*folders, *names):
            if os.path.islink(link := os.path.join(folder, name)):
                _aim_link(tree, link)
        if "pyvenv.cfg" in names:
            _aim_virtualenv(theirs, tree, Path(folder))


def _aim_link(tree: Tree, link: str) -> None:
    found = tree.locate(link)
    ours = found and os.path.join(tree.root, found[1])
    if ours and ours != link and os.path.exists(ours):
        os.unlink(link)
        os.symlink(os.path.relpath(ours, os.path.dirname(link)), link)


def _aim_virtualenv(theirs: Path, tree: Tree, copy: Path) -> None:
    """Else its `pytest` would run their Python, and its `pip` would install into their copy."""
    # A path with a space cannot follow `#!`.
    if len(str(copy).split()) == 1:
        for script in copy.glob("bin/*"):
            _replace(script, theirs / copy.relative_to(tree.root), str(copy))
    for pattern in _EDITABLES:
        for file in copy.glob(f"lib/*/site-packages/{pattern}"):
            _replace(file, theirs, tree.root)


def _replace(file: Path, old: Path, new: str) -> None:
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_SCRIPT:
        return
    data = file.read_bytes()
    spellings = b"|".join(re.escape(os.fsencode(each)) for each in {old, old.resolve()})
    whole = rb"""(?<![\w/.-])(?:%b)(?=[/'"\s]|$)""" % spellings
    changed = re.sub(whole, lambda found: os.fsencode(new), data)
    if changed != data and b"\0" not in data:
        file.write_bytes(changed)

"""Filling a new checkout with the commit's files, however the person has set up their own."""

import re
import shlex
import shutil
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.workspace import git

_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
SPARSE_WITH_HOOKS = (
    *("-c", "core.sparseCheckout=true"),
    *("-c", "core.sparseCheckoutCone=false"),
    *("-c", "index.sparse=false"),
)
SPARSE = (*SPARSE_WITH_HOOKS, *_NO_HOOKS)

_YES = {"true", "yes", "on", "1"}
_NO = {"false", "no", "off", "0", ""}
# Under [core]: the values that would thin out or alter a checkout, and what ours get instead.
_UNWANTED = {
    "sparsecheckout": (_YES, "false"),
    "autocrlf": (_YES, "input"),
    "eol": ({"crlf"}, "lf"),
    "symlinks": (_NO, "true"),
    "ignorestat": (_YES, "false"),
}
_FILTER_FAILED = re.compile(r"(?:smudge|clean) filter '?(\S+?)'? failed")


def write_all(theirs: Path, checkout: Path) -> None:
    _prepare(theirs, checkout)
    _fill(theirs, checkout, _NO_HOOKS)


def write_none(theirs: Path, checkout: Path) -> None:
    """Only the attributes are written, since they say how files are merged."""
    patterns = _prepare(theirs, checkout) / "info/sparse-checkout"
    patterns.parent.mkdir(exist_ok=True)
    patterns.write_text(".gitattributes\n")
    _fill(theirs, checkout, SPARSE)


def _prepare(theirs: Path, checkout: Path) -> Path:
    """Set up the checkout's own git dir, and return it."""
    own = git.linked_dir(checkout)
    assert own
    # git hands a sparse checkout's patterns on to each worktree that is added from it.
    (own / "info/sparse-checkout").unlink(missing_ok=True)
    (own / git.OVERRIDES).write_text(_corrections(checkout))
    # git-crypt and its like look for their keys in the git dir of the checkout at hand.
    for directory in (git.linked_dir(theirs) or theirs / ".git", own.parent.parent):
        for keys in directory.glob("*crypt*"):
            if keys.is_dir() and not (own / keys.name).exists():
                shutil.copytree(keys, own / keys.name, symlinks=True)
    return own


def _corrections(checkout: Path) -> str:
    listed = git.ask(checkout, "config", "-z", "--get-regexp", r"^core\.") or ""
    entries = (entry.removeprefix("core.").partition("\n") for entry in listed.split("\0"))
    # A key with no value at all is true.
    values = {key: value.lower() if given else "true" for key, given, value in entries}
    return "".join(
        f"[core]\n{key} = {instead}\n"
        for key, (unwanted, instead) in _UNWANTED.items()
        if values.get(key) in unwanted
    )


def _fill(theirs: Path, checkout: Path, flags: tuple[str, ...]) -> None:
    args = ("reset", "--hard", "--quiet", "--no-recurse-submodules")
    done = git.attempt(checkout, *flags, *args, timeout=git.SLOW)
    if done.status == 0:
        return
    if not (failed := _FILTER_FAILED.search(done.stderr)):
        raise git.failure(checkout, args, done)
    optional = ["git", "-C", str(theirs), "config", f"filter.{failed[1]}.required", "false"]
    raise Invalid(
        f"The git filter {failed[1]} fails in a worktree of {theirs}. git said:\n\n"
        f"{done.stderr.strip()}\n\n"
        "If its program or its key is in your checkout, name that by its full path in the git "
        f"settings filter.{failed[1]}.*. Or run `{shlex.join(optional)}`, which leaves those files "
        "as they are stored, and also lets a commit go on when the filter fails. Or queue the work "
        "without --worktree and --land."
    )

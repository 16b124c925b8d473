"""A checkout's files, committed or not, as one commit on no branch. Both ends use this."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.sandbox import clearing
from pdx.system.commands import Finished
from pdx.system.files import private_dir
from pdx.system.locks import is_locked, locked
from pdx.system.paths import Paths
from pdx.workspace import git
from pdx.workspace.clones import bundles, inside, large_files
from pdx.workspace.remote import packs

# The same files always give the same commit. Status 1 of `add` is for a file that it passed over.
TAKE = """
git add --all --ignore-errors || [ $? = 1 ] || exit
tree=$(git write-tree) || exit
commit=$(git rev-parse -q --verify HEAD)
if [ "$tree" != "$(git rev-parse -q --verify 'HEAD^{tree}')" ]; then
  export GIT_AUTHOR_NAME=pdx GIT_AUTHOR_EMAIL=pdx@pandoras-box.invalid
  export GIT_COMMITTER_NAME=pdx GIT_COMMITTER_EMAIL=pdx@pandoras-box.invalid
  GIT_AUTHOR_DATE=$(git log -1 --no-show-signature --format=%cI 2>/dev/null || echo '@0 +0000')
  export GIT_AUTHOR_DATE GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"
  commit=$(echo 'Keep what was not committed' |
    git commit-tree --no-gpg-sign ${commit:+-p HEAD} "$tree") || exit
  is_new=1
fi
echo "$commit $tree"
"""
# In a lent checkout, what git stores is thrown away.
_CARRY_OUT = """
[ "$is_new" ] || exit 0
out=${GIT_INDEX_FILE%/*}
{ echo; printf '%s\\n' "$commit" ^HEAD | git pack-objects --revs --stdout -q; } >"$out/bundle" ||
  exit
for file in "$GIT_DIR"/lfs/objects/*/*/*; do [ ! -f "$file" ] || cp "$file" "$out" || exit; done
"""
_NO_ENTRY = "000000"


@dataclass(frozen=True)
class Snapshot:
    # HEAD itself, if nothing is uncommitted.
    commit: str
    tree: str


def take(paths: Paths, checkout: Path, tracked: str | None = None) -> Snapshot:
    """Afterwards the repo has its objects. An ignored file counts if it is in the tree `tracked`,
    or by default in the index, which stays as it was.
    """
    first = f"git read-tree --reset -i {tracked} || exit" if tracked else ""
    loan = git.lent(checkout)
    with own_index(paths, checkout) as index:
        done = script(checkout, first + TAKE + _CARRY_OUT * bool(loan), index)
        said = done.stdout.split()
        if done.status != 0 or len(said) != 2 or not all(map(packs.ID.fullmatch, said)):
            raise Invalid(f"git cannot read the files of {checkout}: {one_line(done.stderr, 500)}")
        if loan and os.path.lexists(index.with_name("bundle")):
            limit = effective(paths).section(Limits).bundle_bytes
            large_files.take(index.parent, loan.common, limit)
            bundles.take(loan.common, index.with_name("bundle"), said[:1], limit)
    return Snapshot(*said)


def lay(paths: Paths, checkout: Path, now: str, wanted: str) -> None:
    """Turn its files from the tree `now` into `wanted`. git refuses if one has changed since."""
    # The first keeps what the index knows of each file, so that few are read again.
    text = (
        f"git read-tree --reset -i {now} && {{ git update-index -q --refresh; "
        f"git read-tree -m -u --no-recurse-submodules {now} {wanted}; }} || exit"
    )
    with own_index(paths, checkout) as index:
        done = script(checkout, text, index, edits=True)
    if done.status != 0:
        raise Invalid(f"git cannot write the files of {checkout}: {one_line(done.stderr, 500)}")


def changes(git_dir: Path, old: str, new: str) -> dict[str, str]:
    """Each path that differs, with its mode and object in `new`."""
    if old == new:
        return {}
    fields = packs.run(git_dir, "diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return {path: " ".join(facts.split()[1:4:2]) for facts, path in pairs}


def amended(paths: Paths, git_dir: Path, tree: str, entries: dict[str, str]) -> str:
    """`tree`, with these entries as `changes` gives them."""
    if not entries:
        return tree
    # Removals first, since a folder may take a file's place.
    ordered = sorted(entries, key=lambda path: not entries[path].startswith(_NO_ENTRY))
    given = os.fsencode("".join(f"{entries[path]}\t{path}\0" for path in ordered))
    steps: Sequence[tuple[tuple[str, ...], bytes | None]] = (
        (("read-tree", tree), None),
        (("update-index", "-z", "--replace", "--index-info"), given),
        (("write-tree",), None),
    )
    with _folder(paths) as folder:
        for args, stdin in steps:
            done = git.attempt(git_dir, *git.NO_FILES, *args, stdin=stdin, index=folder / "index")
            if done.status != 0:
                raise git.failure(git_dir, args, done)
    return done.stdout.strip()


def script(checkout: Path, text: str, index: Path, edits: bool = False) -> Finished:
    """As an alias, so that it is confined wherever the box's own git would be."""
    args = (*git.NO_HOOKS, "-c", "core.splitIndex=false", "-c", f"alias.pdx=!{text}\n:", "pdx")
    if loan := git.lent(checkout):
        return inside.look(loan, checkout, args, timeout=git.SLOW, index=index, edits=edits)
    return git.attempt(checkout, *args, timeout=git.SLOW, index=index)


@contextmanager
def own_index(paths: Paths, checkout: Path) -> Iterator[Path]:
    """A copy of the checkout's."""
    with _folder(paths) as folder:
        with suppress(FileNotFoundError):
            shutil.copy2((git.linked_dir(checkout) or checkout / ".git") / "index", folder)
        yield folder / "index"


@contextmanager
def _folder(paths: Paths) -> Iterator[Path]:
    with scratch(paths) as folder:
        # One further in, since a bundle is checked beside its folder.
        yield private_dir(folder / "index")


@contextmanager
def scratch(paths: Paths) -> Iterator[Path]:
    """Beside the box's data, since the system's temp dir may be too small for a repo."""
    home = private_dir(paths.data.resolve() / "tmp")
    with ExitStack() as stack:
        with locked(home):
            # What a process left that was killed.
            for old in home.glob("repo-*"):
                if not is_locked(old):
                    clearing.remove(old)
            folder = Path(mkdtemp(dir=home, prefix="repo-"))
            stack.enter_context(locked(folder))
        stack.callback(clearing.remove, folder)
        yield folder

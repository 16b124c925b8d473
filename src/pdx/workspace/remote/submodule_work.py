"""Work in a run's submodules, or in repos that it has made in its checkout. Both ends use this."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.domain.text import one_line, printable
from pdx.remote.requests import Ask
from pdx.system.files import private_dir
from pdx.system.paths import Paths
from pdx.workspace import git, trunk
from pdx.workspace.clones import bundles, submodules
from pdx.workspace.remote import cargo, packs, snapshots
from pdx.workspace.remote.trips import Trip

_UNTIDY = """
test -z "$(git status --porcelain -unormal --ignore-submodules=all)" ||
  printf '%s\\0' "$displaypath"
"""
# Its git dir may be there only to read, so new objects go beside the index.
_BUNDLE = f"""
out=${{GIT_INDEX_FILE%/*}}
unset GIT_DIR GIT_WORK_TREE
cd "./$path" && own=$(git rev-parse --absolute-git-dir) && mkdir "$out/objects" || exit
export GIT_OBJECT_DIRECTORY="$out/objects" GIT_ALTERNATE_OBJECT_DIRECTORIES="$own/objects"
git read-tree HEAD 2>/dev/null || git read-tree --empty || exit
{snapshots.TAKE}
[ "$(git rev-list -1 "$commit" --not --remotes --tags)" ] || exit 0
{{
  printf '# v2 git bundle\\n%s HEAD\\n\\n' "$commit"
  {{ echo "$commit"; git rev-parse --not --remotes; }} | git pack-objects --revs --stdout -q
}} >"$out/bundle" || exit
echo "$own"
"""


def untidy(checkout: Path) -> list[str]:
    """Those with changes that are not committed."""
    if not (checkout / ".gitmodules").exists():
        return []
    found = git.run(checkout, "submodule", "foreach", "--quiet", "--recursive", _UNTIDY.strip())
    return [name for name in found.split("\0") if name]


def nested(checkout: Path) -> list[str]:
    """Repos that are neither submodules nor ignored. git lists each as a folder."""
    names = git.run(checkout, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    return [name.removesuffix("/") for name in names if name.endswith("/")]


def write(paths: Paths, checkout: Path, path: str, file: Path) -> dict[str, object]:
    """On the far side: bundle one as it stands, and say what that is of, if it has any work."""
    with snapshots.own_index(paths, checkout) as index:
        done = snapshots.script(checkout, f"path={shlex.quote(path)}\n{_BUNDLE}", index)
        if done.status != 0:
            raise Invalid(f"git cannot read the submodule {path}: {one_line(done.stderr, 500)}")
        if not os.path.lexists(index.with_name("bundle")):
            return {"commits": []}
        with bundles.plain_file(index.with_name("bundle")) as bundle, file.open("wb") as copy:
            shutil.copyfileobj(bundle, copy)
    ids, _, git_dir = done.stdout.removesuffix("\n").partition("\n")
    return {"commits": ids.split()[:1], "git_dir": git_dir}


def save(ask: Ask, paths: Paths, run_id: str, trip: Trip, path: str, limit: int) -> str | None:
    """In the box: as a branch of the person's submodule, or else as a file. Says where."""
    with snapshots.scratch(paths) as folder:
        file = private_dir(folder / "arrived") / "bundle"
        said = ask("repos.submodule", {"owner": run_id, "path": path}, into=file)
        if not (commits := cargo.ids(said, "commits")) or not file.exists():
            return None
        matching = [
            module
            for module in submodules.under(trip.common)
            if str(said.get("git_dir")).endswith(f"/{module.relative_to(trip.common)}")
        ]
        if matching:
            module = max(matching, key=lambda each: len(each.parts))
            name = f"{trip.branch}{trunk.SAVED}{commits[0][:12]}"
            # It may lack what the host has fetched from the submodule's remote.
            with suppress(Invalid):
                bundles.take(module, file, commits, limit)
                packs.run(module, "update-ref", f"refs/heads/{name}", commits[0])
                return f"{name}, in the submodule {printable(path)}"
        return str(file.replace(paths.run_files(run_id).dir / f"{commits[0][:12]}.bundle"))

"""Taking in a box's cargo, and making a run's checkout of it."""

import os
import re
import shutil
import tarfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdx.config import sandboxing
from pdx.config.files.toml_file import as_model
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import Invalid, ProcessError
from pdx.far_side.repos import caches, copies
from pdx.far_side.repos.caches import Cache
from pdx.far_side.repos.copies import Copy
from pdx.far_side.request import Request
from pdx.hosts.shim.identity import birth
from pdx.system.files import private_dir, write_atomic
from pdx.workspace import checkouts, git
from pdx.workspace.clones import git_dirs, git_settings, lending, submodules
from pdx.workspace.clones.git_dirs import Refs
from pdx.workspace.confined.furnishing import JUDGES
from pdx.workspace.remote import cargo, packs, snapshots

# Upkeep would outlast the command, and has nothing to tidy.
_ALWAYS = [("core.logallrefupdates", "true"), ("gc.auto", "0"), ("maintenance.auto", "false")]
_DAMAGED = re.compile("bad object|unable to read|invalid (object|reference)|not a valid|corrupt")


def offer(request: Request) -> dict[str, Any]:
    """What the cache has. It keeps that until the owner is cleared."""
    paths, args, has = request.paths, request.args, {}
    copies.clear_abandoned(paths)
    process = [os.getpid(), birth(os.getpid())] if args["is_brief"] else []
    if process:
        request.side.at_exit.append(lambda: copies.clear(paths, args["owner"]))
    with copies.turn(paths, args["owner"]) as known:
        copy = known or Copy(paths, args["owner"], args["repo"], args["name"], process).save()
        with caches.turn(copy.folder):
            for name, kind in args["stores"].items():
                cache = Cache.of(copy.folder, name, kind)
                has[name] = cache.sound_tips()
                cache.hold(copy.owner, has[name])
            large = caches.link_large_files(copy.folder, copy.git_dir, args["large_files"])
    return {"has": has, "large_files": large}


def make(request: Request) -> dict[str, str]:
    paths, args = request.paths, request.args
    with offered(request) as copy:
        copy = fill(request, copy).with_worktree(args["folder"], args["branch"])
        refs, checkout = Refs(**args["filling"][""]["refs"]), copy.checkout
        head = str(refs.head)
        start = [refs.on.removeprefix("refs/heads/")] if refs.on else ["--detach", head]
        failure = ""
        with until_dropped(request, lambda: checkouts.stop_commands(checkout)):
            try:
                checkouts.add(paths, copy.repo, checkout, *start)
            except Invalid as error:
                # The rest is advice about the person's own checkout.
                said = error.message.rpartition("\n\n")[0] or error.message
                raise Invalid(f"{said}\n\nInstall that filter's program on the host.") from None
            copy = replace(copy, registered=Path(str(git.linked_dir(checkout))).name).save()
            if args["files"] != head:
                snapshots.lay(paths, checkout, head, args["files"])
            if (cwd := checkout / args["inner"]).resolve().is_relative_to(checkout):
                cwd.mkdir(parents=True, exist_ok=True)
            fit_out(copy, checkout)
            try:
                checkouts.furnish(copy.repo, checkout, settings_of(request), paths)
            except Invalid as error:
                failure = error.message
        hooks = " ".join(name for name in JUDGES if git.has_hook(copy.repo, checkout, name))
    return {"root": str(checkout), "repo": str(copy.repo), "failure": failure, "hooks": hooks}


def update(request: Request) -> bool:
    """New commits and refs, for a run that is under way. Says whether its branch has followed."""
    with offered(request) as copy:
        _unload(request, copy)
        new = dict(request.args["filling"][""]["refs"]["direct"])
        head = new.pop(f"refs/heads/{copy.branch}")
        # So that a clone's next look finds it.
        new["refs/remotes/box/task"] = head
        for ref in (ref for ref in new if new[ref] != copy.given.get(ref)):
            # A name that clashes with one of the run's own is left out.
            with suppress(ProcessError):
                packs.run(copy.git_dir, "update-ref", ref, new[ref])
        replace(copy, given=copy.given | new).save()
        at, moves = git.commit_of(copy.checkout, "HEAD"), request.args["move"]
        has_moved = bool(moves) and at in moves and git.reset_keep(copy.checkout, head).status == 0
        if (loan := git.lent(copy.checkout)) and loan.branch:
            lending.lend(request.paths, copy.checkout)
        return has_moved


@contextmanager
def offered(request: Request) -> Iterator[Copy]:
    with copies.turn(request.paths, request.args["owner"]) as copy:
        if copy is None:
            raise ProcessError(f"The host has cleared {request.args['owner']} away meanwhile.")
        try:
            yield copy
        except ProcessError as error:
            if _DAMAGED.search(error.message):
                with caches.turn(copy.folder):
                    caches.distrust(copy.folder)
            raise


def fill(request: Request, copy: Copy) -> Copy:
    """Make the copy afresh, of the request's cargo."""
    args = request.args
    copies.empty(copy)
    stores, arrived = _unload(request, copy), request.file.with_name("arrived")
    shutil.copytree(arrived / "repo", copy.repo, True, copy_function=os.rename, dirs_exist_ok=True)
    for name, filling in args["filling"].items():
        git_dir, refs = copy.git_dir / name, Refs(**filling["refs"])
        # The branch must be free for the checkout.
        git_dirs.write_refs(git_dir, stores[name].git_dir, replace(refs, on=None))
        write_atomic(git_dir / "config", git_settings.written([*filling["settings"], *_ALWAYS]))
    return replace(copy, given=args["filling"][""]["refs"]["direct"]).save()


def fit_out(copy: Copy, checkout: Path) -> None:
    """Give a new checkout its submodules' commits, and aim at it the git hooks that are links."""
    submodules.write(Path(str(git.linked_dir(checkout))), copy.git_dir)
    hooks = copy.git_dir / "hooks"
    links = [each for each in (hooks, *hooks.glob("**/*")) if each.is_symlink()]
    if links and sandboxing.in_force(copy.paths):
        # First, since a clone would get a copy of whatever a link out of the repo leads to.
        checkouts.lend(copy.paths, checkout)
    for link in links:
        inner = Path(os.path.normpath(link.parent / link.readlink())).relative_to(copy.repo)
        link.unlink()
        link.symlink_to(checkout / inner)


def settings_of(request: Request) -> RepoSettings:
    return as_model(RepoSettings, request.args["settings"])


@contextmanager
def until_dropped(request: Request, stop: Callable[[], None]) -> Iterator[None]:
    """Calls `stop` if the box ceases to wait for the answer meanwhile."""
    is_over = threading.Event()

    def watch() -> None:
        while request.channel.recv():
            pass
        while not is_over.is_set():
            stop()
            is_over.wait(0.2)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _unload(request: Request, copy: Copy) -> dict[str, Cache]:
    """Put the objects in their caches. The rest stays in `arrived`, beside the request's file."""
    args, arrived, stores = request.args, request.file.with_name("arrived"), {}
    with tarfile.open(request.file) as tar:
        # It is the box's own, and its links may lead anywhere.
        tar.extraction_filter = lambda member, path: member
        tar.extractall(arrived)
    request.file.unlink()
    with caches.turn(copy.folder):
        for name, kind in args["stores"].items():
            stores[name] = Cache.of(copy.folder, name, kind)
            files = sorted(arrived.glob(f"packs/{cargo.label(name)}/*"))
            stores[name].take(copy.owner, files, args["filling"][name]["wanted"], kind["partial"])
        for file in arrived.glob("lfs/*"):
            file.replace(private_dir(copy.folder / "lfs") / file.name)
        caches.link_large_files(copy.folder, copy.git_dir, args["large_files"])
    return stores

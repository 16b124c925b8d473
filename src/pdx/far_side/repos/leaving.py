"""Telling the box how a run's checkout stands, and handing over what is new in it."""

from contextlib import suppress
from typing import Any

from pdx.domain.errors import Invalid, ProcessError
from pdx.domain.text import printable
from pdx.far_side.repos import caches, copies
from pdx.far_side.repos.copies import Copy
from pdx.far_side.request import Request
from pdx.workspace import git
from pdx.workspace.clones import returning, side_work
from pdx.workspace.clones import survey as surveys
from pdx.workspace.remote import packs, snapshots, submodule_work


def survey(request: Request) -> dict[str, Any] | None:
    args = request.args
    with copies.turn(request.paths, args["owner"]) as copy:
        if copy is None or not copy.branch:
            return None
        ref, loan = f"refs/heads/{copy.branch}", git.lent(copy.checkout)
        clone = None
        if loan and returning.has_clone(loan):
            returning.bring_back(loan, is_finished=args["is_finished"])
            clone = surveys.of(loan)
            if args["ended"]:
                side_work.save(loan)
        own = copy.git_dir / "worktrees" / copy.registered
        found = surveys.of_worktree(own if own.is_dir() else copy.git_dir, ref)
        seen = clone or found
        if args["is_finished"]:
            returning.refuse_unfinished(seen, copy.branch, "the host")
        tip = found.tip or copy.given[ref]
        files, failure, modules = tip, "", []
        if (copy.checkout / ".git").exists() and found.head:
            try:
                files = snapshots.take(request.paths, copy.checkout).commit
            except Invalid as error:
                failure = error.message
            modules = _submodules(copy, args["is_finished"], args["ended"])
        return {
            "commits": [tip, files, *(_side_work(copy, found) if args["ended"] else ())],
            "failure": failure,
            "is_on_tip": seen.head == tip and not seen.is_rebasing and _stands_on(copy, files, tip),
            "submodules": "\0".join(modules),
            "made": "\n".join(seen.made),
            "large_files": [
                file.name
                for file in copy.git_dir.glob("lfs/objects/*/*/*")
                if packs.ID.fullmatch(file.name)
            ],
        }


def bundle(request: Request) -> None:
    request.reply.write_bytes(packs.BUNDLE)
    packs.write(_copy(request).git_dir, request.args["wanted"], request.args["had"], request.reply)


def large_file(request: Request) -> None:
    request.reply.symlink_to(caches.large_file(_copy(request).git_dir, request.args["id"]))


def submodule(request: Request) -> dict[str, object]:
    checkout = _copy(request).checkout
    return submodule_work.write(request.paths, checkout, request.args["path"], request.reply)


def _submodules(copy: Copy, is_finished: bool, ended: bool) -> list[str]:
    """Those whose work is to be saved."""
    if not (is_finished or ended):
        return []
    # One that git cannot read must not keep the repo's own commits away.
    with suppress(ProcessError):
        untidy, nested = submodule_work.untidy(copy.checkout), submodule_work.nested(copy.checkout)
        if is_finished and nested:
            raise Invalid(
                f"{printable(nested[0])} is a git repo of its own, so its files would not land. "
                "Remove it, or remove its .git and commit the files."
            )
        if is_finished and untidy:
            raise Invalid(
                f"The submodule {printable(untidy[0])} has changes that are not committed, so "
                "they would not land. Commit them there, or undo them."
            )
        if ended:
            return sorted({*untidy, *nested, *git.unpushed_submodules(copy.checkout)})
    return []


def _copy(request: Request) -> Copy:
    if (copy := copies.read(request.paths, request.args["owner"])) is None:
        raise Invalid(f"The host no longer has the checkout of {request.args['owner']}.")
    return copy


def _stands_on(copy: Copy, files: str, tip: str) -> bool:
    """A run that is at work may have committed between the two looks."""
    return files == tip or packs.run(copy.git_dir, "rev-parse", f"{files}^@") == tip


def _side_work(copy: Copy, found: surveys.Survey) -> list[str]:
    own = [id for ref, id in found.refs.items() if not ref.startswith("refs/remotes/")]
    new = {*own, *found.stashes, *filter(None, [found.head])} - {*copy.given.values(), found.tip}
    return packs.commits_among(copy.git_dir, filter(None, new))

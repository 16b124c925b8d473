"""The only steps of a landing that leave this machine."""

import re
from pathlib import Path

from pdx.domain.errors import Invalid, ProcessError
from pdx.system import commands
from pdx.system.commands import Finished, TimedOut
from pdx.system.masking import known
from pdx.workspace import git
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.target import Target

_GH_SECONDS = 120
_URL = re.compile(r"https?://\S+")
# GitHub refuses a body of more than 65,536 characters.
_LONGEST_BODY = 60_000
# What gh says when it would fail for any pull request.
_GH_TROUBLE = re.compile(
    r"error connecting|gh auth login|HTTP (401|5\d\d)|rate limit|timeout|dial tcp|known GitHub host"
)
_IF_PROTECTED = (
    '\n\nIf the branch is protected, set `mode = "pr"` for this repo. If it takes no merge '
    "commits, set `method`."
)


class GitHookRefused(Invalid):
    pass


class RemoteRefused(MustWait):
    pass


class BranchMoved(Invalid):
    """The remote's branch has commits that the push would drop."""


def push(repo: Path, remote: str, commit: str, branch: str) -> None:
    """Never forced, so it cannot drop anyone's commits."""
    if (done := _push(repo, repo, remote, commit, branch)).status != 0:
        raise _cannot_push(remote, branch, done)


def push_trunk(target: Target, worktree: Path, base: str, commit: str) -> bool:
    """Move the remote's trunk from `base` to `commit`. False if someone got there first."""
    repo, remote = target.repo, str(target.remote)
    done = _push(repo, worktree, remote, commit, target.name)
    # git notes a push only under a remote's name, and a push may arrive though its answer is lost.
    if done.status == 0 and target.tip() == commit:
        return True
    tip = target.fetch()
    if done.status == 0 or git.contains(repo, tip, commit):
        return True
    if tip != base:
        return False
    raise _failure(target, target.name, done, is_trunk=True)


def push_branch(target: Target, worktree: Path, commit: str, branch: str) -> None:
    if (done := _push(target.repo, worktree, str(target.remote), commit, branch)).status != 0:
        raise _failure(target, branch, done)


def git_hook_objection(target: Target, checkout: Path, branch: str) -> str | None:
    """What the pre-push git hook says against a push of this checkout. Nothing is sent."""
    message = git.run(checkout, "log", "-1", "--no-show-signature", "--format=%B")
    empty = ("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, "HEAD^{tree}")
    commit = git.run(checkout, *git.identity(checkout), *empty)
    done = _push(target.repo, checkout, str(target.remote), commit, branch, "--dry-run")
    return _said(done) if _is_git_hooks_refusal(done) else None


def _push(
    repo: Path, worktree: Path, remote: str, commit: str, branch: str, *flags: str
) -> Finished:
    # Whatever the person's config says, no tag, submodule or other branch goes with it.
    alone = ("--no-follow-tags", "--recurse-submodules=no")
    settings = ["-c", f"remote.{remote}.mirror=false"] if "/" not in remote else []
    place = repo
    # This git hook often runs tests, which must not judge or touch the person's own files.
    if (worktree / ".git").exists() and git.has_hook(repo, worktree, "pre-push"):
        place = worktree
        address = git.attempt(repo, "remote", "get-url", "--push", "--", remote).stdout.strip()
        if address.startswith("."):
            settings += ["-c", f"url.{repo / address}.insteadOf={address}"]
    args = ("push", "--porcelain", *flags, *alone, "--", remote, f"{commit}:refs/heads/{branch}")
    try:
        return git.attempt(place, *settings, *args, timeout=git.SLOW)
    except TimedOut as error:
        return Finished(1, "", error.message)


def _failure(target: Target, branch: str, done: Finished, is_trunk: bool = False) -> Invalid:
    remote = str(target.remote)
    if "[remote rejected]" in done.stdout:
        return RemoteRefused(
            "refused",
            f"{remote} refuses pushes to {branch if is_trunk else 'branches'} from {target.repo}",
            f"git said:\n\n{_said(done)}{_IF_PROTECTED if is_trunk else ''}",
            needs_person=True,
        )
    if "[rejected]" in done.stdout:
        return BranchMoved(_cannot_push(remote, branch, done).message)
    if _is_git_hooks_refusal(done):
        return GitHookRefused(f"The pre-push git hook refused. git said:\n\n{_said(done)}")
    return target.unreachable(done.stderr)


def _is_git_hooks_refusal(done: Finished) -> bool:
    # git prints this once it has heard the remote, when a ref or the pre-push git hook says no.
    refused = "failed to push some refs" in done.stderr and "hung up" not in done.stderr
    return refused and "rejected]" not in done.stdout


def _cannot_push(remote: str, branch: str, done: Finished) -> Invalid:
    return Invalid(f"Cannot push {branch} to {remote}. git said:\n\n{_said(done)}\n\nFix that.")


def _said(done: Finished) -> str:
    return f"{done.stdout}{done.stderr}".strip()[-3000:]


def pull_request(
    repo: Path, branch: str, base: str, title: str, body: str, draft: bool = False
) -> str:
    """Its URL, on a forge that only `gh` knows. It is opened unless it already is."""
    title, body = known.masked(title), known.masked(body)
    flags = ["--base", base, "--head", branch, "--title", title, "--body-file", "-"]
    flags += ["--draft"] * draft
    env = git.environment() | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
    text = body[:_LONGEST_BODY].encode(errors="replace")
    try:
        argv = ["gh", "pr", "create", *flags]
        done = commands.run(argv, timeout=_GH_SECONDS, cwd=repo, env=env, stdin=text)
    except ProcessError as error:
        raise _no_pull_requests(repo, error.message) from None
    said = done.stdout if done.status == 0 else done.stderr.partition("already exists")[2]
    if urls := _URL.findall(said):
        return str(urls[-1])
    if _GH_TROUBLE.search(done.stderr):
        raise _no_pull_requests(repo, done.stderr)
    raise Invalid(
        f"{branch} is pushed, but `gh pr create` opened no pull request. It said:\n\n"
        f"{(done.stderr + done.stdout).strip()}\n\nFix that; `gh auth status` checks the login."
    )


def _no_pull_requests(repo: Path, said: str) -> MustWait:
    return MustWait(
        "refused",
        f"gh cannot open pull requests from {repo}",
        f"It said:\n\n{said.strip()[-2000:]}\n\nThe box tries again, ever less often.",
        "gh auth login" if "gh auth login" in said else "pdx resume",
        needs_person=True,
    )

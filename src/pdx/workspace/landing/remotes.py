"""The only steps of a landing that leave this machine."""

import re
from pathlib import Path

from pdx.domain.errors import Invalid
from pdx.system import commands
from pdx.workspace import git

_GH_SECONDS = 120
_URL = re.compile(r"https?://\S+")
# GitHub refuses a body of more than 65,536 characters.
_LONGEST_BODY = 60_000


def push(repo: Path, remote: str, commit: str, branch: str) -> None:
    """Never forced, so it cannot drop anyone's commits."""
    spec = f"{commit}:refs/heads/{branch}"
    done = git.attempt(repo, "push", "--quiet", "--", remote, spec, timeout=git.SLOW)
    if done.status != 0:
        raise Invalid(
            f"Cannot push {branch} to {remote}. git said:\n\n{done.stderr.strip()}\n\n"
            "Fix that, or change `remote` under [landing] in supervisor.toml."
        )


def pull_request(repo: Path, branch: str, base: str, title: str, body: str) -> str:
    """The URL of the branch's pull request, which is opened unless it already is."""
    flags = ["--base", base, "--head", branch, "--title", title, "--body-file", "-"]
    done = commands.run(
        ["gh", "pr", "create", *flags],
        timeout=_GH_SECONDS,
        cwd=repo,
        env=git.environment() | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"},
        stdin=body[:_LONGEST_BODY].encode(errors="replace"),
    )
    said = done.stdout if done.status == 0 else done.stderr.partition("already exists")[2]
    if urls := _URL.findall(said):
        return str(urls[-1])
    raise Invalid(
        f"{branch} is pushed, but `gh pr create` opened no pull request. It said:\n\n"
        f"{(done.stderr + done.stdout).strip()}\n\nFix that; `gh auth status` checks the login."
    )

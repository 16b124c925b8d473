"""The person's trunk follows the remote's by fast-forward, when it can."""

import shlex

from pdx.domain.errors import PdxError
from pdx.workspace import git
from pdx.workspace.landing_errors import MustWait
from pdx.workspace.local_trunk import moving
from pdx.workspace.target import Target


def follow(target: Target) -> MustWait | None:
    """Returns why it stays behind, if it does. That fails nothing."""
    repo, name = target.repo, target.name
    title = f"Your {name} is behind {target.label} in {repo}"
    try:
        local, tip = git.commit_of(repo, f"refs/heads/{name}"), target.tip()
        if local is None or git.contains(repo, local, tip):
            return None
        if not git.contains(repo, tip, local):
            return MustWait(
                "behind", title, f"It has commits that {target.label} lacks.", _rebase(target)
            )
        if moving.advance(repo, name, local, tip, target.paths):
            return None
        return MustWait("behind", title, "You were working there just then.", _rebase(target))
    except MustWait as busy:
        return MustWait("behind", title, busy.message, busy.command)
    except (PdxError, OSError) as error:
        return MustWait("behind", title, str(error), _rebase(target))


def _rebase(target: Target) -> str:
    places = git.checkouts(target.repo)
    checkout = next((path for path, on in places.items() if on == target.name), target.repo)
    # As `git pull --rebase` does, it leaves out what the remote has had and has dropped.
    rebase = ["rebase", "--autostash", "--fork-point", target.label, target.name]
    return shlex.join(["git", "-C", str(checkout), *rebase])

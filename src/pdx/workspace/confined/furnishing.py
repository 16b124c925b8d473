"""What comes before and after a confined set-up."""

import os
from pathlib import Path

from pdx.config.load import effective
from pdx.domain.errors import ProcessError
from pdx.sandbox import availability
from pdx.system.files import write_atomic
from pdx.workspace import git
from pdx.workspace.clones import inside, lending
from pdx.workspace.isolation.running import Call

JUDGES = ("pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg", "pre-push")
_POST_CHECKOUT = 'exec "$(git rev-parse --git-path hooks)/post-checkout" "$@"'
# husky has a shim for every name, which runs the script of that name one folder up, if any.
_LIST_HOOKS = """
cd "$GIT_WORK_TREE" && cd "$(command git rev-parse --git-path hooks)" || exit 0
for name; do
  [ -x "$name" ] && { [ "${PWD##*/}" != _ ] || [ -e "../$name" ]; } && echo "$name"
done
"""


def begin(call: Call, has_setup: bool) -> None:
    """Lend the checkout if any code is to run there, and run post-checkout as git would have."""
    has_hook = git.is_hook(git.hooks_dir(call.cwd) / "post-checkout")
    if has_setup or has_hook:
        availability.require(effective(call.paths), os.environ)
        lending.lend(call.paths, call.cwd)
    if has_hook:
        head = git.run(call.cwd, "rev-parse", "HEAD")
        argv = ("sh", "-c", _POST_CHECKOUT, "post-checkout", "0" * len(head), head, "1")
        outcome = call.set_up(argv, git.SLOW, "post-checkout")
        if not outcome.passed and not call.stopped:
            raise ProcessError(
                f"The post-checkout git hook failed in {call.cwd}. {outcome.evidence}"
            )


def note_hooks(checkout: Path) -> None:
    """What a set-up installs stays in the clone. A landing must know that there is any to run."""
    loan = git.lent(checkout)
    assert loan
    with inside.scratch(loan) as folder:
        said = inside.script(loan, folder, _LIST_HOOKS, *JUDGES).stdout.split()
    write_atomic(loan.git_dir / git.INSTALLED_HOOKS, " ".join(n for n in JUDGES if n in said))

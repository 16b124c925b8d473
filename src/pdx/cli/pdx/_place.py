"""Which work needs `--in`."""

from pdx.cli import context
from pdx.domain.errors import Invalid


def require_place(directory: str | None, capability: str, in_worktree: bool) -> None:
    fits_global = "global" in context.config().rules.scope_kinds.get(capability, ("global",))
    if directory is None and (in_worktree or not fits_global):
        raise Invalid("This work happens in a repo. Say which with --in DIR, such as: --in .")

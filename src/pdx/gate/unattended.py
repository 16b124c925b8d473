"""The gate, for a monitor or a watcher: a command that runs while there is nobody to ask."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pdx.config.load import Config
from pdx.domain.errors import Invalid
from pdx.domain.roles import SYSTEM_ROLE
from pdx.gate.dry_run import check_argv

if TYPE_CHECKING:
    from pdx.sandbox.confinement import Confinement

# What a person has settled by writing the command themselves. The other asks need a rule.
_SETTLED = ("outside-scope", "remote", "unknown-program", "unclear")


def require_allowed(
    config: Config,
    role: str,
    argv: Sequence[str],
    cwd: str,
    confinement: "Confinement | None" = None,
    is_local: bool = False,
) -> None:
    """A person's own command goes by the system role."""
    decision = check_argv(config, role, argv, cwd, confinement=confinement, is_local=is_local)
    if role == SYSTEM_ROLE and decision.rule in _SETTLED:
        decision = check_argv(config, role, argv, cwd, waived=_SETTLED)
    if decision.verdict == "deny":
        raise Invalid(f"The gate denies this command. {decision.reason}")
    if decision.verdict == "ask":
        raise Invalid(
            f"The gate would ask about this command, and it runs with nobody to ask. "
            f"{decision.reason} A person can allow it under [[gate.rules]] in supervisor.toml, "
            f'with roles = ["{role}"].'
        )

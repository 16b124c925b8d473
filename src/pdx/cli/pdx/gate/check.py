from typing import Annotated, TypedDict

import typer

from pdx.cli.shared import context, output
from pdx.cli.shared.output import Json
from pdx.domain.errors import Invalid
from pdx.domain.text import nearest
from pdx.system.files import absolute


class Answer(TypedDict):
    decision: str
    rule: str
    reason: str


def command(
    line: Annotated[str, typer.Argument(metavar="COMMAND", help="One shell line, in quotes.")],
    cwd: Annotated[str, typer.Option(metavar="DIR", help="Where it would run.")] = ".",
    role: Annotated[str, typer.Option(metavar="NAME", help="Who would run it.")] = "war",
    json: Json = False,
) -> None:
    """Say whether the gate would allow a shell line, ask about it or deny it. Runs nothing.

    The scope is the registered one that holds DIR, else DIR's repository, else DIR.

    Example:
      pdx gate check --cwd ~/code/shop 'git push origin main'
    """
    from pdx.gate.dry_run import decide

    config, directory = context.config(), absolute(cwd)
    if not directory.is_dir():
        raise Invalid(f"--cwd {directory} is not a directory. Name one that exists.")
    if role not in config.rules.roles:
        raise Invalid(f"There is no role {role!r}. {nearest(role, list(config.rules.roles))}")
    store = context.store() if config.paths.database.exists() else None
    decision = decide(store, config, role, line, str(directory))
    if json:
        output.ok(**Answer(decision=decision.verdict, rule=decision.rule, reason=decision.reason))
    else:
        output.say(f"{decision.verdict} ({decision.rule}): {decision.reason}")

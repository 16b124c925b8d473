from typing import Annotated, TypedDict

from typer import Argument, Option

from pdx.cli.shared import context, output, stdin, task_flags
from pdx.domain.errors import Invalid
from pdx.domain.records import ProposalShape


class Answer(TypedDict):
    proposal: ProposalShape


def command(
    why: Annotated[str, Argument(metavar="TEXT", help="What it would prevent, in one line.")],
    evidence: Annotated[
        list[str] | None, Option(metavar="TASK", help="A task of the reading that shows the cause.")
    ] = None,
    skill: Annotated[
        str | None, Option(metavar="NAME", help="The skill to add, or to improve.")
    ] = None,
    from_stdin: Annotated[bool, Option("--stdin", help="Read its whole SKILL.md.")] = False,
    role: Annotated[
        list[str] | None, Option(metavar="ROLE", help="Who gets it. For a new one, War by default.")
    ] = None,
    memory: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A line for the repo's memory.")
    ] = None,
    replace: Annotated[
        str | None, Option(metavar="OLD", help="Drop the remembered line that has this in it.")
    ] = None,
    run: task_flags.ActingRun = None,
) -> None:
    """Propose a skill or memory lines, for the person to approve.

    Only the curator may. It stores a diff and changes no file. A second proposal for the same skill
    or memory takes the place of the first, within one reading.

    Example:
      pithos propose 'Two checks failed on it' --memory 'Run `make db` first.' --evidence amber-fox
    """
    from pdx.config.sections.limits import Limits
    from pdx.curator import proposing, showing

    if (skill is None) == (not memory):
        raise Invalid("Give either --skill NAME with --stdin, or --memory TEXT.")
    if (from_stdin or role) if memory else (replace is not None or not from_stdin):
        raise Invalid("--skill needs --stdin and may have --role. --memory may have --replace.")
    if replace is not None and not replace.strip():
        raise Invalid("The text of --replace is empty. Quote a part of the line to drop.")
    run_id, config = context.acting_run(run), context.pithos_config()
    draft: proposing.Skill | proposing.Lines = proposing.Lines(memory or (), replace)
    if skill is not None:
        most = config.section(Limits).proposal_bytes
        text = stdin.text("the skill", most, "limits.proposal_bytes")
        draft = proposing.Skill(skill, text, role or ())
    with context.pithos_store().write() as tx:
        made = proposing.propose(tx, config, run_id, why, evidence or (), draft)
        shown = showing.shape(tx, config.paths, made)
    output.ok(**Answer(proposal=shown))

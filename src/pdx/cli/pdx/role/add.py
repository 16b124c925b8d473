import os
from typing import Annotated, TypedDict

from typer import Argument, Option

from pdx.cli.shared import context, output
from pdx.cli.shared.caller import require_person
from pdx.domain.errors import ConfigError, Invalid, NotFound
from pdx.domain.text import one_line
from pdx.system.files import absolute

_WHAT_WIDTH = 60


class Remark(TypedDict):
    what: str
    note: str


class Answer(TypedDict):
    role: str
    # False if the box had this very role already.
    added: bool
    edits: bool
    prompt_file: str
    carried: list[Remark]
    not_carried: list[Remark]
    # What it has that the file does not give, since no task could be done without it.
    besides: list[Remark]
    # The command that gives it work.
    usage: str


def command(
    file: Annotated[
        str, Argument(metavar="FILE", help="An agent's definition, in Claude Code's Markdown.")
    ],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Call it this, not what the file says.")
    ] = None,
    as_json: output.Json = False,
) -> None:
    """Turn an agent's definition into a role of the box.

    It writes a table in agents.toml and the role's prompt, and says what it could not carry over.
    The file's text becomes the role's instructions, so read it first. Only a person may run it.

    Example:
      pdx role add ~/.claude/agents/code-reviewer.md
    """
    from pdx.config import limits
    from pdx.config.files.toml_file import read_text
    from pdx.config.load import load
    from pdx.config.new_roles import saving
    from pdx.harness.claude import carrying, definitions
    from pdx.store.withholding import places
    from pdx.system.masking import known

    require_person("add a role")
    config, path = load(context.paths()), absolute(file)
    if os.path.isdir(path):
        raise Invalid(f"{path} is a folder. Name one agent's .md file at a time.")
    if places.traced(places.resolved(config.rules.local_only), str(path)):
        raise Invalid(
            f"{path} is in a local-only repo, and a role's text may go to any model. If this one "
            "may, copy the file out of the repo and add the copy."
        )
    try:
        text = read_text(path, limits.of(config).config_bytes)
    except ConfigError as error:
        raise Invalid(error.message) from None
    if text is None:
        raise NotFound(f"There is no file {path}. Name an agent's .md file.")
    definition = definitions.read(known.masked(text), path, name)
    draft = carrying.draft(definition, config, os.environ)
    added = saving.save(config.paths, draft)
    answer = Answer(
        role=draft.name,
        added=added,
        edits=draft.edits,
        prompt_file=str(config.paths.user / draft.prompt_file),
        carried=[Remark(what=what, note=note) for what, note in draft.carried],
        not_carried=[Remark(what=what, note=note) for what, note in draft.not_carried],
        besides=[Remark(what=what, note=note) for what, note in draft.besides],
        usage=f'pdx add "TITLE" --to {draft.name} --in DIR' + " --land" * draft.edits,
    )
    if as_json:
        output.ok(**answer)
    else:
        output.markdown("\n".join(_in_words(answer, str(config.paths.user / "agents.toml"))))


def _in_words(answer: Answer, agents_file: str) -> list[str]:
    from pdx.views.markdown.parts import section

    def listed(remarks: list[Remark]) -> list[str]:
        alike: dict[str, list[str]] = {}
        for it in remarks:
            alike.setdefault(one_line(it["note"]), []).append(one_line(it["what"], _WHAT_WIDTH))
        return [f"- {', '.join(things)}: {note}" for note, things in alike.items()]

    role = answer["role"]
    return [
        f"Added the role {role}."
        if answer["added"]
        else f"The box already has {role}, just as this file defines it. Nothing was changed.",
        f"Its settings are in {agents_file}, and its prompt is {answer['prompt_file']}.",
        *section("Carried over", listed(answer["carried"])),
        *section("Not carried over", listed(answer["not_carried"])),
        *section("Given besides", listed(answer["besides"])),
        *section(
            "To give it work",
            [f"  {answer['usage']}", "", "Or ask Pandora. She and Toil may queue work for it."],
        ),
    ]

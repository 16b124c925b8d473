"""Checking what the curator proposes, and storing it. No file changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pdx.config.load import Config
from pdx.config.sections.limits import Limits
from pdx.config.sections.memory import Memory
from pdx.config.sizes import over
from pdx.curator import hidden, reach
from pdx.domain.errors import Invalid
from pdx.domain.records import Run, Scope
from pdx.domain.text import one_line
from pdx.memory import files as memory
from pdx.skills import drafts, history
from pdx.store.curating import proposals, readings
from pdx.store.curating.proposals import Proposal
from pdx.store.curating.readings import Reading
from pdx.store.records import local_work, runs, scopes, tasks, validation
from pdx.store.transaction import Tx

_LONGEST_WHY = 300
_USUAL_ROLES = ("war",)


@dataclass(frozen=True)
class Skill:
    name: str
    text: str
    roles: Sequence[str] = ()


@dataclass(frozen=True)
class Lines:
    facts: Sequence[str]
    # A part of the remembered line that makes room for them.
    replacing: str | None = None


def propose(
    tx: Tx, config: Config, run_id: str, why: str, evidence: Sequence[str], draft: Skill | Lines
) -> Proposal:
    run = runs.live(tx, run_id)
    reading = readings.get(tx, run.task_id)
    if reading is None:
        raise Invalid(
            f"Only the curator proposes, during a reading, and {run.id} holds none. To keep a "
            "fact, use `pithos remember`, and to offer work, `pithos suggest`."
        )
    why, cited = _why(tx, why), _evidence(tx, reading, evidence)
    scope = scopes.get(tx, reading.scope_id)
    if isinstance(draft, Skill):
        skill, after = draft.name, _skill_files(tx, config, run, scope, draft)
    else:
        skill, after = None, _memory_files(config, scope, draft, cited[0])
    before = {name: history.current(config.paths, name) for name in after}
    if before == after:
        raise Invalid("That would change nothing: the files already say it. Leave it out.")
    for name, text in (*before.items(), *after.items()):
        if text and tx.mask.text(text) != text:
            raise Invalid(f"{name} has or would get a secret, and no proposal may store one.")
    _make_room(tx, config, reading, skill, _gist(skill, before, after))
    return proposals.add(tx, reading, skill, why, cited, before, after)


def _why(tx: Tx, why: str) -> str:
    validation.filled("reason for the proposal", why)
    if len(why) > _LONGEST_WHY:
        raise Invalid(f"The reason is over {_LONGEST_WHY} characters. Say it in one line.")
    hidden.require_visible("the reason", why)
    return one_line(tx.mask.text(why))


def _evidence(tx: Tx, reading: Reading, given: Sequence[str]) -> list[str]:
    choices = f"Pass --evidence with some of these: {', '.join(list(reading.cited)[:20])}"
    found = list(dict.fromkeys(tasks.resolve(tx, each).id for each in given))
    if not found:
        raise Invalid(f"A proposal needs evidence. {choices}")
    for task_id in found:
        if task_id not in reading.cited:
            raise Invalid(f"This reading shows nothing that went wrong in {task_id}. {choices}")
    return found


def _skill_files(tx: Tx, config: Config, run: Run, scope: Scope, skill: Skill) -> dict[str, str]:
    text, paths = skill.text.replace("\r\n", "\n"), config.paths
    _require_size(config, "The skill", text)
    hidden.require_visible("the skill", text)
    hidden.require_visible("the skill's name", skill.name)
    folder = paths.skills / skill.name
    is_given_here = folder in reach.skills_in(config, scope)
    roles = skill.roles or (() if is_given_here else _USUAL_ROLES)
    if "/" not in skill.name and (folder / "SKILL.md").exists():
        if not is_given_here:
            raise Invalid(f"The name {skill.name} is taken by a skill of other work. Use another.")
        if local_work.withholds_run(tx, run.id) and reach.goes_beyond(config, folder, scope):
            raise Invalid(
                f"Runs outside this repo get {skill.name}, and this run may have read a local-only "
                "repo. Propose a skill of another name, which only this repo will get."
            )
    return drafts.files_of(paths, skill.name, text, repo=scope.canonical_path, roles=roles)


def _memory_files(config: Config, scope: Scope, lines: Lines, source: str) -> dict[str, str]:
    _require_size(config, "The text of the lines", "".join(lines.facts))
    file = memory.file_for(config.paths, scope)
    name = file.path.relative_to(config.paths.user).as_posix()
    whole, cap = history.current(config.paths, name) or "", config.section(Memory).repo_chars
    for position, fact in enumerate(lines.facts):
        hidden.require_visible("a memory line", fact)
        replacing = None if position else lines.replacing
        whole, _ = file.with_line(whole, memory.checked(fact), source, cap, replacing)
    return {name: whole}


def _require_size(config: Config, what: str, text: str) -> None:
    if len(text.encode(errors="replace")) > (limit := config.section(Limits).proposal_bytes):
        raise Invalid(over(what, limit, "proposal_bytes"))


def _gist(skill: str | None, before: Mapping[str, str | None], after: Mapping[str, str]) -> object:
    """What makes two proposals the same. For memory lines, it is their words alone."""
    if skill:
        return after
    [(name, text)] = after.items()
    dropped, added = memory.change(before[name] or "", text)
    return set(added) or dropped


def _make_room(tx: Tx, config: Config, reading: Reading, skill: str | None, gist: object) -> None:
    """She may correct one of this reading. That gets a new id, so none is approved unread."""
    others = 0
    for each in proposals.of_repo(tx, reading.scope_id):
        is_hers = each.task_id == reading.task_id
        if is_hers and each.skill == skill and each.state == "open":
            proposals.withdraw(tx, each)
            continue
        others += is_hers
        is_live = each.state == "open" and not reach.is_outdated(config.paths, each)
        is_same = _gist(each.skill, each.before, each.after) == gist
        if is_same and (is_live or each.state == "rejected"):
            state = "is still open" if is_live else "was rejected"
            raise Invalid(f"That is the same as {each.id}, which {state}. Leave it out.")
    if others >= (most := config.section(Limits).reading_proposals):
        raise Invalid(
            f"One reading may make {most} proposal{'s' * (most > 1)} (limits.reading_proposals), "
            "and this one has. Complete the task."
        )

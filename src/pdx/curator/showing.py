"""A proposal as the person reads it. Every terminal and page shows this one diff."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff

from pdx.config.load import effective
from pdx.curator import hidden, reach
from pdx.domain.errors import ConfigError
from pdx.domain.records import FruitlessShape, ProposalShape, Scope
from pdx.domain.text import one_line
from pdx.store.curating import proposals, readings
from pdx.store.curating.proposals import Proposal
from pdx.store.records import scopes, tasks
from pdx.store.transaction import Tx
from pdx.system.paths import Paths


def shape(tx: Tx, paths: Paths | None, proposal: Proposal) -> ProposalShape:
    scope = scopes.get(tx, proposal.scope_id)
    return {
        "id": proposal.id,
        "kind": "skill" if proposal.skill else "memory",
        "skill": proposal.skill,
        "repo": scope.canonical_path or "",
        "is_shared": bool(paths and proposal.skill and _is_shared(paths, proposal.skill, scope)),
        "why": proposal.why,
        "status": "outdated" if paths and reach.is_outdated(paths, proposal) else proposal.state,
        "diff": "".join(_diff(proposal.before, proposal.after)),
        "evidence": [
            {"task_id": task_id, "title": tasks.get(tx, task_id).title, "troubles": list(kinds)}
            for task_id, kinds in proposal.evidence.items()
        ],
        "task_id": proposal.task_id,
        "created_at": proposal.created_at,
        "decided_at": proposal.decided_at,
        "commit": proposal.applied_commit,
        "answer": proposal.answer,
    }


def listing(tx: Tx, paths: Paths, decided_since: str | None = None) -> list[ProposalShape]:
    return [shape(tx, paths, each) for each in proposals.listing(tx, decided_since)]


def fruitless(tx: Tx, since: str = "") -> list[FruitlessShape]:
    return [
        {
            "task_id": each.task_id,
            "repo": scopes.get(tx, each.scope_id).canonical_path or "",
            "reason": one_line(each.trouble or "", 400),
        }
        for each in readings.fruitless(tx, since)
    ]


def subject(shown: ProposalShape) -> str:
    return f"skill {shown['skill']}" if shown["skill"] else "memory"


def facts(shown: ProposalShape) -> list[str]:
    """All but the diff."""
    evidence = [
        f"  {each['task_id']} ({', '.join(each['troubles'])}): {one_line(each['title'], 100)}"
        for each in shown["evidence"]
    ]
    answer = [f"You said: {one_line(shown['answer'])}"] if shown["answer"] else []
    return [
        f"{shown['id']} ({shown['status']}): {subject(shown)}, for {one_line(shown['repo'])}",
        *(["Runs outside that repo get this skill too."] if shown["is_shared"] else []),
        f"Why: {shown['why']}",
        *answer,
        "Evidence:",
        *evidence,
    ]


def next_steps(shown: ProposalShape) -> list[str]:
    reject = f"To turn it down: pdx proposal reject {shown['id']} --reason TEXT"
    if shown["status"] == "open":
        return [f"To apply exactly this: pdx proposal approve {shown['id']}", reject]
    if shown["status"] == "outdated":
        return ["The skill has changed since this was made, so it cannot be approved.", reject]
    if shown["status"] == "approved" and shown["skill"]:
        return [f"To take the skill's last change back: pdx skill rollback {shown['skill']}"]
    return []


def _is_shared(paths: Paths, skill: str, scope: Scope) -> bool:
    try:
        return reach.goes_beyond(effective(paths), paths.skills / skill, scope)
    except ConfigError:
        # Nobody can say that it is not.
        return True


def _diff(before: Mapping[str, str | None], after: Mapping[str, str]) -> Iterator[str]:
    for name, text in after.items():
        old = before[name]
        names = "/dev/null" if old is None else f"a/{name}", f"b/{name}"
        for line in unified_diff(_lines(old or ""), _lines(text), *names):
            yield hidden.visible(line)
            if not line.endswith("\n"):
                yield "\n\\ No newline at end of file\n"


def _lines(text: str) -> list[str]:
    """Only a newline ends one. `splitlines` would also hide a form feed."""
    *whole, rest = text.split("\n")
    return [*(f"{each}\n" for each in whole), *([rest] if rest else [])]

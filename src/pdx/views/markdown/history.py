"""Finished chains, and one chain's originals."""

from pdx.domain.text import one_line
from pdx.views.history import ChainSummary, Level, OpenedChain, Stretch
from pdx.views.markdown import parts

_PLACE_WIDTH, _EXAMPLE_WIDTH = 30, 60


def lines(level: Level) -> list[str]:
    if not level:
        return []
    return [
        *(line for summary in level["chains"] for line in _summary(summary)),
        *map(_stretch, level["stretches"]),
        "",
        "Open a chain or a range by its number: `pithos zoom N` or `pithos zoom N-M`.",
    ]


def page(view: Level | OpenedChain) -> str:
    if "tasks" not in view:
        return "\n".join(["# Finished chains", "", *(lines(view) or ["None."])])
    summary = _summary(view["summary"]) if view["summary"] else ["It has not finished."]
    originals = []
    for task in view["tasks"]:
        originals.append(f"- {parts.task_line(task)}")
        originals += [f"  - {parts.artifact_line(artifact)}" for artifact in task["artifacts"]]
    hint = "Read one with `pithos task inspect TASK` or `pithos task artifact show ARTIFACT`."
    listed = parts.section(
        "Tasks", [*originals, *parts.left_out(view.get("tasks_omitted")), "", hint]
    )
    return "\n".join([f"# Chain {view['chain_id']}", "", *summary, *listed])


def _summary(chain: ChainSummary) -> list[str]:
    place = one_line(chain["scope_id"].rpartition("/")[2], _PLACE_WIDTH)
    facts = f"{place}, {_count(chain['tasks'], 'task')}, {chain['finished_at'][:10]}"
    head = f"- {chain['number']} [chain] [{chain['outcome']}] {chain['title']} ({facts})"
    return [head, *(f"  - {line}" for line in chain["text"].splitlines())]


def _stretch(stretch: Stretch) -> str:
    days = " to ".join(dict.fromkeys([stretch["from"], stretch["to"]]))
    examples = "; ".join(one_line(title, _EXAMPLE_WIDTH) for title in stretch["examples"])
    return (
        f"- {stretch['range']} [{_count(stretch['chains'], 'chain')}] {days}, such as: {examples}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

"""A chain for the terminal. Lines run down from a task to each task that follows it."""

from collections import defaultdict
from collections.abc import Iterator
from textwrap import wrap

from rich.text import Text

from pdx.domain.text import one_line
from pdx.domain.times import span
from pdx.store.reports.connections import Link
from pdx.views.overview import phrases, screen
from pdx.views.overview.shapes import (
    Agent,
    DatedChain,
    FileNode,
)

# Beyond this the lanes would crowd out the titles, so rows name what they follow instead.
_MOST_LANES = 10


def draw(chain: DatedChain, width: int, files: bool = False) -> list[Text]:
    rows = chain["tasks"]
    position = {row["id"]: number for number, row in enumerate(rows)}
    follows: dict[str, list[Link]] = defaultdict(list)
    for edge in chain["edges"]:
        follows[edge["from_task_id"]].append(edge)
    parents = [
        {position[edge["to_task_id"]] for edge in follows[row["id"]]} & set(range(number))
        for number, row in enumerate(rows)
    ]
    drawn = list(_lanes(parents))
    gutter = max(len(line) for pair in drawn for line in pair)
    crowded = gutter > _MOST_LANES * 2
    if crowded:
        drawn, gutter = [("*", "")] * len(rows), 1

    lines = [
        Text.assemble((chain["title"], "bold"), (f"  {phrases.count(len(rows), 'task')}", "dim"))
    ]
    if chain["replay"]:
        lines.append(Text(f"As of {phrases.clock(chain['at'])}", "magenta"))
    lines += [Text(line, "yellow") for note in phrases.pruning(chain) for line in wrap(note, width)]
    lines.append(Text())
    for number, (row, (upper, lower)) in enumerate(zip(rows, drawn, strict=True)):
        mark, colour = screen.MARKS[phrases.tone(row)]
        left, _, right = upper.ljust(gutter).partition("*")
        # A line says "after". Any other kind of edge, or one with no line, is spelled out.
        told = [
            f"{edge['kind']} {edge['to_task_id'].removeprefix('task_')}"
            for edge in follows[row["id"]]
            if crowded or edge["kind"] != "after" or position[edge["to_task_id"]] > number
        ]
        title = screen.cell(row["title"], width - gutter - len(row["capability"]) - 8)
        lines += [
            Text.assemble(
                *((left, "dim"), (mark, colour), (right, "dim"), " "),
                *((f"{row['capability']} ", "dim"), title, " ", screen.lamps(row)),
            ),
            Text.assemble(
                (f"{lower.ljust(gutter)} {row['id']}  ", "dim"),
                (phrases.state(row, chain["at"]), colour),
                ("".join(f" · {each}" for each in (*told, phrases.progress(row)) if each), "dim"),
            ),
        ]
        if files and row["run"]:
            margin = Text(f"{lower.ljust(gutter)} ", "dim")
            lines += [Text.assemble(margin, line) for line in _run(row["run"])]
    if omitted := chain["tasks_omitted"]:
        lines.append(Text(f"{omitted:,} later tasks are not shown. See: pdx graph --all"))
    lines += [Text(), screen.key_to_lamps()]
    for line in lines:
        line.truncate(width, overflow="ellipsis")
    return lines


def _run(run: Agent) -> Iterator[Text]:
    wrote = phrases.count(run["files_written"], "file") if run["hooks"] else "files unobserved"
    facts = (run["id"], span(run["duration_seconds"]), phrases.money(run["usd"]), wrote)
    yield Text(" · ".join(facts), "dim")
    yield from _tree(run["files"], "  ")


def _tree(nodes: list[FileNode], indent: str) -> Iterator[Text]:
    for node in nodes:
        name = one_line(node["name"]).rstrip("/") + "/" * bool(node["children"])
        others = ", ".join(node["also_written_by"])
        yield Text.assemble(indent, name, (f"  ! also {others}" * bool(others), "red"))
        yield from _tree(node["children"], indent + "  ")


def _lanes(parents: list[set[int]]) -> Iterator[tuple[str, str]]:
    """For each row, its line with `*` for the task, and the line under it."""
    last_child = {parent: row for row, each in enumerate(parents) for parent in each}
    lanes: list[int | None] = []
    for row, own in enumerate(parents):
        joined = [lane for lane, owner in enumerate(lanes) if owner in own]
        ending = [lane for lane in joined if last_child[lanes[lane] or 0] == row]
        free = [lane for lane, owner in enumerate(lanes) if owner is None]
        here = (ending or free or [len(lanes)])[0]
        lanes += [None] * (here + 1 - len(lanes))
        low, high = min([here, *joined]), max([here, *joined])
        upper = ""
        for lane, owner in enumerate(lanes):
            edge = (lane > low) + (lane == high)
            if lane == here:
                upper += "*"
            elif lane in joined:
                upper += ("╰┴╯" if lane in ending else "├┼┤")[edge]
            else:
                upper += "│" if owner is not None else "─" if low < lane < high else " "
            upper += "─" if low <= lane < high else " "
        for lane in ending:
            lanes[lane] = None
        lanes[here] = row if row in last_child else None
        yield upper.rstrip(), " ".join(" " if o is None else "│" for o in lanes).rstrip()

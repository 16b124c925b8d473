"""The overview on one terminal screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Literal

from rich.cells import cell_len
from rich.text import Text

from pdx.domain.text import one_line
from pdx.views import pull_requests
from pdx.views.overview import phrases, waiting_lines
from pdx.views.overview.lamps import NAMES
from pdx.views.overview.shapes import (
    Overview,
    Row,
)
from pdx.views.overview.waiting_lines import Whole
from pdx.views.pull_requests import PullRequestShape

MARKS = {
    "moving": ("▶", "cyan"),
    "waiting": ("▶", "yellow"),
    "planned": ("◇", ""),
    "stuck": ("◇", "red"),
    "done": ("✓", "green"),
    "broken": ("✗", "red"),
    "cancelled": ("-", "dim"),
}
_LAMPS = {"lit": ("●", "green"), "dark": ("○", ""), "unobserved": ("·", "dim")}
# From this width there is room for ids.
_WIDE = 120
# And from this one, for the lamps in words.
_WORDY = 140
_WORDS = 34
_LEAST_ROWS = 4
_LEAST_TITLE = 20
_MOODS = {"good": "green", "bad": "red", "neutral": ""}


def draw(view: Overview, width: int, height: int | None) -> list[Text]:
    """At most `height` lines, if that holds the least that can be said. None is no limit."""
    room = height or 10**9
    notes = [*_notes(view, width, height and 2)]
    rows = [*view["moving"], *view["planned"], *view["finished"]]
    most_notes = 1 if len(view["waiting"]) > room // 3 else max(room // 5, 2)
    if len(notes) > most_notes:
        notes[most_notes - 1 :] = [Text("More notes: pdx status --all", "yellow")]
    # The heading, and under the rows a blank line, what was left out, and the key to the lamps.
    trouble = [*_trouble(view, width, height and 3)]
    room -= 1 + len(trouble) + len(notes) + (3 if rows else 2)
    # What waits on a person comes first, and the rows keep only enough to show some life.
    for_rows = min(len(_table(rows, view, width)), _LEAST_ROWS)
    waiting = _waiting(view, width, room - for_rows, cut=height is not None)
    spare = room - for_rows - waiting_lines.height(waiting, width)
    waiting += _pull_requests(view, width, min(spare, max(room // 3, 4)), cut=height is not None)
    shown = _fitting(rows, room - waiting_lines.height(waiting, width))
    lines = [_heading(view), *trouble, *waiting, *_table(shown, view, width)]
    if rows:
        lines += [Text(), *notes]
        lines += [*_left_out(view, shown), key_to_lamps()]
    else:
        lines += [Text(), *notes, Text(_nothing(view))]
    for line in lines:
        line.rstrip()
        if not isinstance(line, Whole):
            line.truncate(width, overflow="ellipsis")
    return lines


def lamps(row: Row) -> Text:
    return Text.assemble(*(_LAMPS[row["lamps"][name]] for name in NAMES))


def key_to_lamps() -> Text:
    states = "  ".join(f"{mark} {state}" for state, (mark, _) in _LAMPS.items())
    return Text(f"Lamps: {', '.join(NAMES)}  {states}", "dim")


def cell(text: str, width: int, style: str = "") -> Text:
    fitted = Text(one_line(text), style)
    fitted.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return fitted


def _heading(view: Overview) -> Text:
    state = ("open", "green") if view["open"] else ("closed", "red")
    if trouble := view.get("daemon_trouble"):
        state = ("open, out of date" if trouble["kind"] == "outdated" else "stuck", "red")
    if view["replay"]:
        state = (f"as of {phrases.clock(view['at'])}", "magenta")
    rest = "".join(f" · {part}" for part in (*phrases.residents(view), phrases.lately(view)))
    return Text.assemble(("Pandora's Box", "bold"), " ", state, rest)


def _trouble(view: Overview, width: int, most_lines: int | None) -> Iterator[Text]:
    if trouble := view.get("daemon_trouble"):
        for line in wrap(one_line(trouble["cause"], 2000), max(width, 20), max_lines=most_lines):
            yield Text(line, "red")
        yield Whole(f"  {one_line(trouble['command'], 2000)}", "bold")


def _nothing(view: Overview) -> str:
    if view["replay"]:
        return "Nothing was moving or planned."
    if view.get("daemon_trouble"):
        return "Nothing is known to be moving or planned."
    start = "Queue work with: pdx add TITLE" if view["open"] else "Open the box with: pdx open"
    return f"Nothing is moving or planned. {start}"


def _notes(view: Overview, width: int, most_lines: int | None) -> Iterator[Text]:
    for note, command in phrases.notes_with_commands(view, clash_mark="! "):
        for line in wrap(note, max(width, 20), subsequent_indent="  ", max_lines=most_lines):
            yield Text(line, "yellow")
        if command:
            yield Whole(f"  {command}", "bold")


def _waiting(view: Overview, width: int, room: int, cut: bool) -> list[Text]:
    total = view["counts"]["waiting"]
    if not total:
        return [Text("Nothing waits on you.", "dim")]
    lines: list[Text] = []
    shown, room = 0, room - 2
    for entry in waiting_lines.fitted(view["waiting"], width, room, cut):
        room -= waiting_lines.height(entry, width)
        if shown and room < 0:
            break
        lines += entry
        shown += 1
    title = Text(f"Waiting on you ({total:,})", "bold yellow")
    if shown < total:
        title.append(f"  {total - shown:,} not shown: pdx status --all", "not bold default dim")
    return [Text(), title, *lines]


def standing(pull: PullRequestShape) -> Text:
    said = pull_requests.standing(pull)
    return Text(", ").join(Text(words, _MOODS[mood]) for words, mood in said)


def _pull_requests(view: Overview, width: int, room: int, cut: bool) -> list[Text]:
    """A link is never cut, since it would then lead somewhere else."""
    pulls, lines, shown = view["pull_requests"], list[Text](), 0
    if not pulls or room < 2:
        return []
    states = max(standing(each).cell_len for each in pulls) + 2
    links = max(cell_len(each["url"]) for each in pulls)
    titles = max(cell_len(each["title"]) for each in pulls)
    is_one_line = width - 4 - states - links >= min(titles, _LEAST_TITLE)
    titles = min(titles, width - 4 - states - links * is_one_line)
    for each in pulls:
        line = Text.assemble("  ", cell(each["title"], titles), "  ", standing(each))
        link = one_line(each["url"])
        if is_one_line:
            line.pad_right(4 + titles + states - line.cell_len)
            entry = [Text.assemble(line, (link, "dim"))]
        else:
            entry = [line, Whole(f"    {link}", "dim")]
        if cut and waiting_lines.height([*lines, *entry], width) > room - 2:
            break
        lines, shown = lines + entry, shown + 1
    title = Text(f"Pull requests ({len(pulls):,})", "bold cyan")
    if hidden := len(pulls) - shown:
        title.append(f"  {hidden:,} not shown: pdx status --all", "not bold default dim")
    return [Text(), title, *lines]


def _fitting(rows: Sequence[Row], room: int) -> list[Row]:
    """The most urgent rows, taking turns among repos. Each repo costs a line for its name."""
    turns: Counter[tuple[str | None, str]] = Counter()

    def rank(row: Row) -> tuple[int, int]:
        tone = phrases.tone(row)
        turns[row["repo"], tone] += 1
        # What has just been done gets a place among the plans: one for every three of them.
        if tone == "done":
            return phrases.TONES.index("planned"), turns[row["repo"], tone] * 3 - 2
        return phrases.urgency(row), turns[row["repo"], tone]

    shown: list[Row] = []
    repos: set[str | None] = set()
    # Of the plans, what can start comes before what only follows another row.
    for row in sorted(sorted(rows, key=lambda row: (row["blocked"], _turn(row)[0])), key=rank):
        if 1 + len(shown) + 1 + len(repos | {row["repo"]}) <= room:
            shown.append(row)
            repos.add(row["repo"])
    return shown


def _table(rows: Sequence[Row], view: Overview, width: int) -> list[Text]:
    lines = [Text()] if rows else []
    ids = max((len(row["id"]) for row in rows), default=0) + 1 if width >= _WIDE else 0
    for repo, chains in phrases.grouped(rows).items():
        name = phrases.place(repo)
        name = name if len(name) <= width else "…" + name[1 - width :]
        lines.append(Text.assemble((name, "bold"), (_next(view, repo, rows), "dim")))
        for chain in chains:
            for joint, row in zip(_joints(len(chain)), chain, strict=True):
                lines.append(_row(row, joint, view["at"], width, ids))
    return lines


def _next(view: Overview, repo: str | None, shown: Sequence[Row]) -> str:
    """What a repo will start next, if that has no row. A full screen still shows the plan."""
    held = {item["id"] for item in view["waiting"] if item["kind"] == "held"}
    planned = (row for row in view["planned"] if row["repo"] == repo and row["id"] not in held)
    ready = (row for row in planned if not row["blocked"])
    row = min(ready, key=_turn, default=None)
    return "" if row is None or row in shown else f"  next: {row['title']}"


def _turn(row: Row) -> tuple[int, int]:
    """Sorts queued rows as they will start."""
    return -row.get("priority", 0), row["seq"]


def _joints(length: int) -> str:
    return " " if length == 1 else "┌" + "│" * (length - 2) + "└"


def _row(row: Row, joint: str, now: str, width: int, ids: int) -> Text:
    tone = phrases.tone(row)
    mark, colour = MARKS[tone]
    state = phrases.state(row, now)
    words = _WORDS if width >= _WORDY else 0
    free = width - ids - 20 - words
    state_width = free * 9 // 20
    run = row["run"]
    if (usd := row["cost"]["usd"]) is not None:
        priced = f"{state} {phrases.money(usd)}"
        state = priced if len(priced) <= state_width else state
    if not words:
        state = _with_progress(state, row, state_width)
    state_colour = colour if tone != "done" and colour else "dim"
    clash = bool(run and run["clashes"])
    return Text.assemble(
        (f"{joint} ", "dim"),
        (f"{mark} ", colour),
        cell(row["id"], ids, "dim") if ids else "",
        cell(row["capability"], 8, "dim"),
        " ",
        cell(
            phrases.title(row), free - state_width, "dim" if tone in ("done", "cancelled") else ""
        ),
        ("!", "bold red") if clash else " ",
        lamps(row),
        " ",
        cell(row["progress"], words - 1, "dim") + Text(" ") if words else "",
        cell(state, state_width, "yellow" if row.get("unchecked") else state_colour),
    )


def _with_progress(state: str, row: Row, width: int) -> str:
    """As many of the lamps' words as fit."""
    for part in phrases.progress(row).split(", "):
        if part not in state:
            if cell_len(longer := f"{state}, {part}") > width:
                break
            state = longer
    return state


def _left_out(view: Overview, shown: Sequence[Row]) -> Iterator[Text]:
    ids = {row["id"] for row in shown}
    sections: tuple[Literal["moving", "planned", "finished"], ...] = (
        "moving",
        "planned",
        "finished",
    )
    parts = [
        f"{hidden:,} {section}"
        for section in sections
        if (
            hidden := max(view["counts"][section], len(view[section]))
            - sum(row["id"] in ids for row in view[section])
        )
    ]
    if parts:
        yield Text(f"Not shown: {', '.join(parts)}. See: pdx status --all", "dim")

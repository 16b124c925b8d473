"""The report on one terminal screen."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from rich.cells import cell_len
from rich.text import Text

from pdx.domain.text import one_line
from pdx.domain.times import epoch
from pdx.views.overview import phrases, waiting_lines
from pdx.views.overview.screen import cell, standing
from pdx.views.report.shapes import Change, Outcome, Proposed, Report, Unanswered

# The screen that it is made for.
COLUMNS, LINES = 80, 40
_SHORT_COMMIT = 8
_REPO_CELLS = 14
_COST_CELLS = 8
_VERDICT_CELLS = 10


@dataclass(frozen=True)
class _Section:
    title: str
    style: str
    total: int
    # The lines of each entry.
    entries: Sequence[list[Text]]
    # How many more are listed among what waits.
    above: int = 0
    # The command that deals with an entry.
    hint: str = ""


class _Squeeze(IntEnum):
    """What is given up to fit, before any entry is."""

    NOTHING = 0
    REPEATS = 1
    SECOND_LINES = 2


def draw(
    report: Report, width: int, height: int | None, whole: str = "pdx report --all"
) -> list[Text]:
    """At most `height` lines, if that holds the headings. `whole` is the command that shows all."""
    lines = [_heading(report), Text(summary(report))]
    cut = height is not None
    offers = [each for each in _offers(report, width, cut) if each.total]
    for squeeze in _Squeeze:
        sections = [each for each in _sections(report, width, cut, squeeze) if each.total]
        titles = len(sections) + len(offers) + bool(report["waiting_count"])
        room = (height or math.inf) - waiting_lines.height(lines, width) - titles
        spare = room - _needed(sections, width)
        for_waits = spare if squeeze == _Squeeze.SECOND_LINES else math.inf
        if waits := waiting_lines.fitted(report["waiting"], width, for_waits, cut):
            sections.insert(0, _Section("Waiting on you", "yellow", report["waiting_count"], waits))
        if _needed(sections, width) <= room:
            break
    gap = [Text()] * (_needed([*sections, *offers], width) + titles <= room)
    shares = _shares([each.entries for each in sections], width, room)
    shares += _shares([each.entries for each in offers], width, room - _needed(sections, width))
    for section, shown in zip([*sections, *offers], shares, strict=True):
        title = _title(section, shown, whole)
        if height:
            title.truncate(width, overflow="ellipsis")
        lines += [*gap, title, *(line for entry in section.entries[:shown] for line in entry)]
    for line in lines:
        line.rstrip()
    return lines


def summary(report: Report) -> str:
    """The whole night in one line."""
    unchecked = sum(not each["checked"] for each in report["landed"])
    counts = {
        "landed" + f" ({unchecked:,} unchecked)" * bool(unchecked): len(report["landed"]),
        "proposed": len(report["proposed"]),
        "failed": len(report["failed"]),
        "unanswered": len(report["unanswered"]),
    }
    said = [f"{number:,} {what}" for what, number in counts.items() if number]
    if not report["landed"]:
        said.insert(0, "Nothing landed")
    waiting = report["waiting_count"]
    return ", ".join([*said, f"{waiting:,} waiting on you" if waiting else "nothing waits on you"])


def _heading(report: Report) -> Text:
    start = epoch(report["since"])
    form = "%a %H:%M" if epoch(report["until"]) - start < 6 * 86400 else "%Y-%m-%d %H:%M"
    return Text.assemble(
        (f"Since {time.strftime(form, time.localtime(start))}", "bold"),
        f" · {phrases.count(report['done'], 'task')} done · {phrases.spent(report['cost'])}",
    )


def _title(section: _Section, shown: int, whole: str) -> Text:
    hidden = section.total - section.above - shown
    notes = [f"{section.above:,} listed above"] * bool(section.above)
    notes += [f"{hidden:,} not shown: {whole}"] * bool(hidden)
    notes = notes or [section.hint]
    return Text.assemble(
        (f"{section.title} ({section.total:,})", f"bold {section.style}"),
        (f"  {', '.join(notes)}", "dim"),
    )


def _sections(report: Report, width: int, cut: bool, squeeze: _Squeeze) -> Iterator[_Section]:
    outcomes: list[Outcome] = [*report["landed"], *report["proposed"], *report["failed"]]
    repos = min(max((cell_len(_repo(each)) for each in outcomes), default=0), _REPO_CELLS)

    verdicts = _VERDICT_CELLS * any("verification" in each for each in outcomes)

    def line(each: Outcome, lead: Text, cause: str = "") -> Text:
        start = Text.assemble("  ", cell(_repo(each), repos, "dim"), " ", lead)
        free = width - start.cell_len - _COST_CELLS
        words = waiting_lines.with_cause(each["title"], cause, free if cut else None).plain
        fitted = cell(words, free if cut else max(free, cell_len(words)))
        return Text.assemble(start, fitted, (f" {_cost(each):>{_COST_CELLS - 1}}", "dim"))

    def change(each: Change, lead: Text | str = "") -> Text:
        check = ("checked   ", "green") if each["checked"] else ("unchecked ", "yellow")
        word = phrases.VERDICTS[each["verification"]["verdict"]] if "verification" in each else ""
        verdict = (word.ljust(verdicts), "green" if word == "verified" else "yellow")
        return line(each, Text.assemble(each["commit"][:_SHORT_COMMIT], " ", check, verdict, lead))

    is_brief, waits = squeeze == _Squeeze.SECOND_LINES, report["waiting"]
    repeats = {item["target_task_id"] for item in waits if squeeze and not item["also"]}
    broken = [each for each in report["failed"] if each["task_id"] not in repeats]
    failed = [[line(each, Text(), each["cause"])] for each in broken]
    yield _Section("Failed", "red", (total := len(report["failed"])), failed, total - len(failed))
    denied = map(_call, report["unanswered"])
    calls = [[Text.assemble("  ", cell(each, width - 2) if cut else each)] for each in denied]
    yield _Section("Denied because nobody answered", "yellow", len(calls), calls)

    def link(url: str) -> Text:
        return Text(f"    {one_line(url)}", "dim")

    def proposal(each: Proposed) -> list[Text]:
        state = standing(each["pull_request"]) if "pull_request" in each else Text()
        if is_brief:
            lead = f"#{one_line(os.path.basename(each['url']), 8)} "
            return [change(each, Text.assemble(lead, state, ": " * bool(state)))]
        return [change(each), Text.assemble(link(each["url"]), "  " * bool(state), state)]

    proposed = [proposal(each) for each in report["proposed"]]
    yield _Section("Proposed", "cyan", len(proposed), proposed)
    # What is left out is the checked work, which needs no second look.
    landed = sorted(report["landed"], key=lambda each: (each["checked"], _repo(each)))
    links = ([] if is_brief or "url" not in each else [link(each["url"])] for each in landed)
    entries = [[change(each), *more] for each, more in zip(landed, links, strict=True)]
    yield _Section("Landed", "green", len(landed), entries)


def _offers(report: Report, width: int, cut: bool) -> Iterator[_Section]:
    """What does not wait on the person. It gets a heading, and whatever lines are left."""
    suggested = [
        (it["repo"], it["id"], it["title"], f" ({it['seen']:,} runs)" * (it["seen"] > 1))
        for it in report["suggestions"]
    ]
    entries, hint = _offer_lines(suggested, width, cut), "pdx suggestion accept|dismiss ID"
    yield _Section("Suggested by agents", "blue", report["suggestion_count"], entries, hint=hint)
    hers = [
        (
            it["repo"],
            it["id"],
            f"{it['skill'] or 'memory'}: {it['why']}",
            " (outdated)" * (it["status"] == "outdated"),
        )
        for it in report["proposals"]
    ]
    hint = "pdx proposal show ID" if hers else "pdx proposal list"
    hers += [
        (it["repo"], it["task_id"], f"Not finished. {it['reason']}", "")
        for it in report["fruitless_readings"]
    ]
    yield _Section("From the curator", "blue", len(hers), _offer_lines(hers, width, cut), hint=hint)


def _offer_lines(
    rows: Sequence[tuple[str | None, str, str, str]], width: int, cut: bool
) -> list[list[Text]]:
    """Each row has a repo, an id, its words, and a note that is never cut."""
    names = [os.path.basename(repo or "global") for repo, *_ in rows]
    ids = [row[1].partition("_")[2] for row in rows]
    widest = max(map(len, ids), default=0)
    repos = min(max(map(cell_len, names), default=0), _REPO_CELLS)
    entries = []
    for name, short_id, (*_, words, note) in zip(names, ids, rows, strict=True):
        start = Text.assemble("  ", cell(name, repos, "dim"), f" {short_id:<{widest}} ")
        title = Text(one_line(words))
        if cut:
            title.truncate(max(width - start.cell_len - len(note), 1), overflow="ellipsis")
        entries.append([Text.assemble(start, title, (note, "dim"))])
    return entries


def _needed(sections: Sequence[_Section], width: int) -> int:
    return sum(waiting_lines.height(entry, width) for each in sections for entry in each.entries)


def _shares(sections: Sequence[Sequence[list[Text]]], width: int, room: float) -> list[int]:
    """How many entries of each section fit. They take turns, so a long one hides no other."""
    shown = [0] * len(sections)
    for turn in range(max(map(len, sections), default=0)):
        for index, entries in enumerate(sections):
            is_next = shown[index] == turn < len(entries)
            if is_next and (lines := waiting_lines.height(entries[turn], width)) <= room:
                shown[index] += 1
                room -= lines
    return shown


def _call(call: Unanswered) -> str:
    times = f" ({call['count']:,} times)" * (call["count"] > 1)
    return f"{call['role']}{times}: {call['summary']}"


def _repo(outcome: Outcome) -> str:
    return os.path.basename(outcome["repo"] or "global")


def _cost(outcome: Outcome) -> str:
    cost = outcome["cost"]
    return (
        ""
        if cost["usd"] is None
        else phrases.money(cost["usd"]) + "+" * bool(cost["unpriced_runs"])
    )

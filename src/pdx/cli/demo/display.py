"""What the audience sees. Every line about an agent comes from the store, none from the script."""

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from pdx.domain.text import one_line
from pdx.store.reports import listings, timeline
from pdx.store.transaction import Tx
from pdx.workspace.land_tasks import TITLE_PREFIX

_COLOURS = {
    "Pandora": "magenta",
    "Envy": "green",
    "Toil": "yellow",
    "Greed": "cyan",
    "War": "red",
    "Hope": "bright_blue",
}
_SENDERS = {"person": "You", "intake": "Outside", "system": "The box"}


class Display:
    """A scrolling account, above a live line for each task that is held right now."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.live = Live(console=console, transient=True, auto_refresh=False)
        self._spinner = Spinner("dots", style="dim")
        self._seen = 0

    def caption(self, text: str) -> None:
        self.console.print()
        self.console.print(text, style="bold")

    def line(self, who: str, what: Text | str) -> None:
        row = _grid()
        row.add_row("", _name(who), what)
        self.console.print(row)

    def follow(self, tx: Tx) -> None:
        for event in timeline.deeds_after(tx, self._seen):
            self._seen = event.seq
            if what := _deed(event):
                sender = _SENDERS.get(event.origin) if event.type == "task.created" else None
                self.line(sender or (event.agent or "").title(), what)
        board = _grid()
        board.add_row()
        for role, title in listings.held_titles(tx):
            board.add_row(self._spinner, _name(role.title()), Text(one_line(title), "dim"))
        self.live.update(board, refresh=True)


def _grid() -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=1)
    grid.add_column(width=8)
    grid.add_column()
    return grid


def _name(who: str) -> Text:
    return Text(who, f"bold {_COLOURS.get(who, '')}")


def _deed(event: timeline.Deed) -> Text | None:
    payload, title = event.payload, one_line(event.title)
    match event.type, event.capability:
        case "task.created", "land":
            return None
        case "task.created", "escalate":
            verb = "raises a Repair Alert" if event.origin == "system" else "asks"
            return _told(verb, title, "yellow")
        case "task.created", capability:
            return _told(f"queues {capability}", title)
        case "task.failed", _:
            return _told("fails", one_line(str(payload.get("reason", title))), "red")
        case "task.replayed", _:
            return _told("replays", title)
        case "task.completed", "design":
            return _told("records the design", title)
        case "task.completed", "execute":
            return _told("commits in a worktree", title)
        case "land.landed", _:
            return _told("merges, tests and lands", title.removeprefix(TITLE_PREFIX), "green")
    return None


def _told(verb: str, subject: str, style: str = "dim") -> Text:
    return Text.assemble((f"{verb}: ", style), subject)

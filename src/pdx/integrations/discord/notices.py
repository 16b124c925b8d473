"""One post for each thing that waits on a person, and its buttons."""

from collections.abc import Sequence
from dataclasses import dataclass

from pdx.config.load import Config
from pdx.domain.records import TERMINAL
from pdx.domain.text import one_line, printable
from pdx.integrations.discord.limits import FILE_BYTES
from pdx.integrations.discord.splitting import clip, units
from pdx.integrations.interruptions import worth_telling
from pdx.store.graph import alerts
from pdx.store.messaging import discord as ledger
from pdx.store.messaging.discord import Notice, Post
from pdx.store.records import tasks
from pdx.store.supervision import approvals
from pdx.store.transaction import Tx
from pdx.system.secrets import redacted
from pdx.views.overview.needs_person import Item

LABELS = {
    "approve": "Approve",
    "always": "Always in this repo",
    "deny": "Deny",
    "replay": "Replay",
    "land": "Mend and land",
    "dismiss": "Dismiss",
}
# These leave room in one message for the other lines, and for the outcome that is added later.
_BLOCK_UNITS = 1700
_EXCERPT_UNITS = 1300


@dataclass(frozen=True)
class Board:
    """How the posts differ from what waits."""

    # A channel, a key and a post.
    new: list[tuple[int, str, Post]]
    # Each with the line that says how it ended.
    over: list[tuple[Notice, str]]
    more_in: float


def compare(tx: Tx, config: Config, homes: Sequence[int], secrets: Sequence[str]) -> Board:
    waits, given = worth_telling(tx, config), ledger.notices(tx)
    posted = {(each.channel_id, each.key) for each in given}
    wanted = {(home, item.key): item for item in waits.items for home in homes}
    new = [(*at, _post(tx, item, secrets)) for at, item in wanted.items() if at not in posted]
    over = [(each, _ending(tx, each.key)) for each in given if _place(each) not in wanted]
    return Board(new, over, waits.more_in)


def give(tx: Tx, board: Board) -> None:
    for notice in board.new:
        ledger.give_notice(tx, *notice)


def broken_task(tx: Tx, alert_id: str) -> str | None:
    broken = alerts.to_repair(tx, alert_id)
    return broken.id if broken else None


def block(text: str) -> str:
    """Outside text, where Discord shows it as it is and nothing in it can end the block."""
    return "```\n" + printable(text).replace("``", "`\u200b`\u200b") + "\n```"


def _place(notice: Notice) -> tuple[int, str]:
    return notice.channel_id, notice.key


def _post(tx: Tx, item: Item, secrets: Sequence[str]) -> Post:
    if item.kind == "approval":
        return _approval(approvals.get(tx, item.id), secrets)
    text = item.detail
    if item.task and item.kind in ("alert", "escalation"):
        text = tasks.body(tx, item.id)[: 4 * _EXCERPT_UNITS]
    text = text if text.startswith(item.title) else f"{item.title}\n\n{text}"
    shown, _ = excerpt(redacted(text.strip(), secrets), _EXCERPT_UNITS)
    command = clip(one_line(item.command).replace("`", "'"), 200)
    footer = "Reply to tell Pandora, or in a terminal:"
    return Post(
        f"**{item.kind.capitalize()}** `{clip(item.id, 100)}`\n{shown}\n{footer} `{command}`",
        buttons=[f"{action}:{item.id}" for action in item.actions],
    )


def _approval(approval: approvals.Approval, secrets: Sequence[str]) -> Post:
    """Nobody is asked to approve what they cannot see, so a long call comes whole as a file."""
    why = f"{approval.role} in {one_line(approval.cwd)}: {one_line(approval.reason)}"
    call = approval.detail
    if approval.summary not in call:
        call = f"{approval.summary}\n{call}"
    whole = redacted(f"{why}\n\n{call}", secrets)
    shown, is_whole = excerpt(whole, _BLOCK_UNITS)
    heading = f"**Approval** `{approval.id}`, lapses <t:{int(approval.expires_at)}:R>"
    buttons = [f"{action}:{approval.id}" for action in ("approve", "always", "deny")]
    if is_whole:
        return Post(f"{heading}\n{shown}", buttons=buttons)
    if len(file := printable(whole).encode()) > FILE_BYTES:
        note = "It is too long to show here. Read it with `pdx approvals`."
        return Post(f"{heading}\n{shown}\n{note}", buttons=buttons[-1:])
    return Post(f"{heading}\n{shown}\nThe whole call is attached.", "call.txt", file, buttons)


def excerpt(text: str, limit: int) -> tuple[str, bool]:
    shown = block(text[: limit + 1])
    if units(shown) <= limit:
        return shown, True
    return clip(shown.removesuffix("\n```"), limit - 5) + "…\n```", False


def _ending(tx: Tx, key: str) -> str:
    kind, _, name = key.partition(":")
    if kind == "approval" and (approval := approvals.get(tx, name)).status != "pending":
        by_person = approval.status in ("approved", "denied")
        return f"**{approval.status.capitalize()}**" + by_person * f" ({approval.decided_by})"
    if kind == "task" and (task := tasks.get(tx, name)).status in TERMINAL:
        return "**Dismissed**" if task.status == "cancelled" else "**Settled**"
    return "**No longer waits here**"

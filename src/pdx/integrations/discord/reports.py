"""The daily report as one post, with the whole of it attached if it does not fit."""

from collections.abc import Sequence

from pdx.config.load import Config
from pdx.integrations import daily_report
from pdx.integrations.daily_report import Owed
from pdx.integrations.discord import limits, notices
from pdx.integrations.discord.splitting import clip
from pdx.store.messaging import discord as ledger
from pdx.store.messaging.discord import Post
from pdx.store.transaction import Tx
from pdx.system.secrets import redacted
from pdx.views.report import screen


def owed(tx: Tx, config: Config, homes: Sequence[int]) -> dict[int, Owed]:
    found = {home: daily_report.owed(tx, config, f"discord:{home}") for home in homes}
    return {home: report for home, report in found.items() if report}


def give(tx: Tx, reports: dict[int, Owed], secrets: Sequence[str]) -> None:
    """In one transaction with the record of it, so that it is posted once."""
    for home, report in reports.items():
        ledger.announce(tx, home, _post(report, secrets))
        daily_report.note_sent(tx, report)


def _post(report: Owed, secrets: Sequence[str]) -> Post:
    brief = redacted(report.text(limits.SCREEN_COLUMNS, limits.SCREEN_LINES), secrets)
    shown, is_whole = notices.excerpt(brief, limits.SCREEN_UNITS)
    text = f"**Report**\n{shown}"
    if is_whole and brief == report.text(limits.SCREEN_COLUMNS, None):
        return Post(text)
    # A character takes at most four bytes.
    whole = clip(report.text(screen.COLUMNS, None), limits.FILE_BYTES // 4)
    return Post(f"{text}\nThe whole report is attached.", "report.txt", whole.encode())

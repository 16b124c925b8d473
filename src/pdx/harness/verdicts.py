"""Telling a crash from a login failure and from a limit."""

import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pdx.config.harnesses import gather
from pdx.domain.launches import Verdict
from pdx.domain.moments import UNIT_SECONDS, hour_of_day
from pdx.domain.text import one_line

# Several harnesses pass on the words of one provider, so each error is read with the words of all.
_LOGIN = re.compile(
    "|".join(
        [
            r"authenticat|unauthori[sz]ed|not logged in|(invalid|no|incorrect) (x-)?api.key|oauth",
            *gather(lambda each: each.errors.login),
        ]
    ),
    re.IGNORECASE,
)
_LIMIT = re.compile(
    "|".join(
        [
            r"rate.?limit|usage.limit|too many requests|overloaded|quota",
            *gather(lambda each: each.errors.limit),
        ]
    ),
    re.IGNORECASE,
)
_BEFORE_STATUS = ["^", *map(re.escape, gather(lambda each: each.errors.status_prefixes))]
_STATUS = re.compile(rf"(?:{'|'.join(_BEFORE_STATUS)})(\d{{3}})\b")
_EMPTY_ACCOUNT = gather(lambda each: each.errors.empty_account)
_OVER_BUDGET = gather(lambda each: each.errors.over_budget)
_RESET_HEADERS = gather(lambda each: each.errors.reset_headers)
_EPOCHS = [re.compile(form) for form in gather(lambda each: each.errors.reset_epochs)]
_CLOCKS = [re.compile(form, re.I) for form in gather(lambda each: each.errors.reset_clocks)]
_SPAN = re.compile(r"(?:again|resets?|retry) (?:in|after) ~?(\d{1,6}(?:\.\d+)?) ?(ms|[smhd])", re.I)


def of_exit(exit_status: int | None) -> Verdict:
    if exit_status == 0:
        return Verdict("ok")
    if exit_status is None:
        return Verdict("crash", "It ended with no record of its exit status.")
    if exit_status > 0:
        return Verdict("crash", f"It exited with status {exit_status}.")
    names = {member.value: member.name for member in signal.Signals}
    return Verdict("crash", f"It was ended by {names.get(-exit_status, f'signal {-exit_status}')}.")


def of_error(
    message: str, now: float, *, code: str = "", status: int = 0, resume_at: float | None = None
) -> Verdict:
    """Judge an error that the harness itself reported. Never give this an agent's own words."""
    detail = one_line(message or code, 500) or "It reported an error and gave no reason."
    if not status and (stated := _STATUS.search(message)):
        status = int(stated[1])
    words = f"{code} {message}"
    # An empty account answers 429 too, and waiting does not fill it.
    refused = status in (429, 503, 529) and not any(each in words for each in _EMPTY_ACCOUNT)
    if not refused and (status in (401, 402, 403) or _LOGIN.search(words)):
        return Verdict("login", detail)
    if refused or _LIMIT.search(words):
        return Verdict("limit", detail, resume_at or reset_time(message, now))
    return Verdict("crash", detail)


def stopped_at_budget(verdict: Verdict) -> bool:
    """Whether the harness stopped itself, at what was left of the budget when it started."""
    return any(code in verdict.detail for code in _OVER_BUDGET)


def reset_header(headers: Mapping[str, object], now: float) -> float | None:
    for name, base in (*((header, 0.0) for header in _RESET_HEADERS), ("retry-after", now)):
        value = str(headers.get(name, ""))
        if re.fullmatch(r"[0-9]{1,10}", value):
            return base + int(value)
    return None


def reset_time(message: str, now: float) -> float | None:
    """When a limit lifts, if its message says."""
    if found := _first(_EPOCHS, message):
        return float(found[1])
    if found := _SPAN.search(message):
        unit = found[2].lower()
        # No flag takes milliseconds, so the grammar of spans has none.
        return now + float(found[1]) * (0.001 if unit == "ms" else UNIT_SECONDS[unit])
    if found := _first(_CLOCKS, message):
        with suppress(ValueError, KeyError, OSError):
            return _next_occurrence(found, now)
    return None


def _first(forms: list[re.Pattern[str]], message: str) -> re.Match[str] | None:
    return next((found for form in forms if (found := form.search(message))), None)


def _next_occurrence(clock: re.Match[str], now: float) -> float:
    today = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
    hour = hour_of_day(int(clock["hour"]), clock["half"])
    moment = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    for _ in range(367):
        on_day = not clock["day"] or clock["day"].lower() == f"{moment:%b} {moment.day}".lower()
        # The message drops the seconds, so a time just past has not wrapped round to tomorrow.
        if on_day and moment.timestamp() > now - 300:
            return moment.timestamp()
        moment += timedelta(days=1)
    raise ValueError(clock["day"])

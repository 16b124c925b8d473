"""Telling a crash from each way in which a provider refuses."""

import re
import signal
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pdx.config.harnesses import gather
from pdx.domain.harnesses import Errors
from pdx.domain.launches import Verdict
from pdx.domain.moments import UNIT_SECONDS, hour_of_day
from pdx.domain.text import one_line


def _words(plain: list[str], part: Callable[[Errors], tuple[str, ...]]) -> re.Pattern[str]:
    """Several harnesses pass on the words of one provider, so an error is read with all of them."""
    return re.compile("|".join([*plain, *gather(lambda each: part(each.errors))]), re.IGNORECASE)


_CONVERSATION = _words(
    [
        r"(prompt|input|request) (is )?too (long|large)|maximum (context|prompt) length",
        r"exceeds .{0,30}context|context (window|length|size|limit) (is )?exceed",
    ],
    lambda errors: errors.conversation,
)
_LOGIN = _words(
    [
        r"authenticat|unauthori[sz]ed|not logged in|(invalid|no|incorrect) (x-)?api.key|oauth",
        r"(load|resolve|refresh|expired|invalid|missing) .{0,30}credentials",
        r"(token|session|credentials?|key)\b.{0,50}\b(expired|revoked)|security token",
        r"billing|payment|credit balance|(insufficient|out of|more) (\w+ )?(credit|balance|fund)",
        r"(organi[sz]ation|account) .{0,30}(disabled|suspended|deactivated|on hold)",
    ],
    lambda errors: errors.login,
)
_LIMIT = _words(
    [
        r"rate.?limit|(usage|spend(ing)?).limit|too many requests|overloaded|quota|throttl",
        r"extra usage|out of (usage|budget)|budget .{0,20}exceeded|at capacity|high demand",
    ],
    lambda errors: errors.limit,
)
_MODEL = _words(
    [
        r"\b(invalid|unknown|unsupported|no such) model\b|access to (the |this )?model",
        r"\bmodel\b.{0,80}\b(not (found|exist|available|allowed|enabled)|deprecated|retired)",
        r"model (identifier |id |name )?is (invalid|not supported)|not a valid model",
        r"not available (on|with|for) .{0,30}plan",
    ],
    lambda errors: errors.model,
)
_OUTAGE = _words(
    [
        r"server.?error|internal.?error|unavailable|bad gateway|timed? ?out|network|certificate",
        r"connection.{0,20}(error|refused|reset|lost|closed|failed)",
    ],
    lambda errors: errors.outage,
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
    words = f"{code} {message}".strip()
    if status == 413 or _CONVERSATION.search(words):
        return Verdict("crash", detail)
    # An empty account answers 429 too, and waiting does not fill it.
    busy = status in (429, 503, 529) and not any(each in words for each in _EMPTY_ACCOUNT)
    if not busy and status < 500:
        if status == 404 or _MODEL.search(words):
            return Verdict("model", detail)
        if status in (401, 402, 403, 407) or _LOGIN.search(words):
            return Verdict("login", detail)
    if busy or _LIMIT.search(words):
        return Verdict("limit", detail, resume_at or reset_time(message, now))
    # A provider that finds fault with a request is up, whatever words it quotes.
    if status >= 500 or status == 408 or (status < 400 and _OUTAGE.search(words)):
        return Verdict("outage", detail)
    return Verdict("crash", detail)


def of_one_conversation(verdict: Verdict) -> bool:
    """Whether the provider objected to what this run said, so that another task might pass."""
    return bool(_CONVERSATION.search(verdict.detail))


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

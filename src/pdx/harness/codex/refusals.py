"""Codex's account of a failed turn, as a verdict."""

from pdx.domain.launches import Verdict
from pdx.harness import logs, verdicts

# The status that each of its codes stands for. Its message often gives none.
_STATUSES = {
    **dict.fromkeys(("usageLimitExceeded", "rateLimitExceeded", "flexUnavailable"), 429),
    **dict.fromkeys(("serverOverloaded", "policyCapacityUnavailable"), 503),
    **{f"{whose}SpendLimitExceeded": 402 for whose in ("apiKey", "project", "organization")},
    "unauthorized": 401,
    "modelNotFound": 404,
    "badRequest": 400,
    "internalServerError": 500,
}
_EMPTY_ACCOUNT = "billing details"


def judge(refusal: logs.Record, now: float) -> Verdict:
    error = logs.table(refusal.get("error"))
    message, info = logs.string(error.get("message")), error.get("codexErrorInfo")
    # For an error that it does not know, the message is the provider's whole body.
    body = logs.table(logs.parse(message).get("error"))
    code = logs.string(info)
    statuses = (logs.table(each).get("httpStatusCode") for each in logs.table(info).values())
    status = int(logs.number(next(statuses, None))) or _STATUSES.get(code, 400 if body else 0)
    return verdicts.of_error(
        logs.string(body.get("message")) or message,
        now,
        code=logs.string(body.get("code")) or code,
        status=402 if _EMPTY_ACCOUNT in message else status,
        resume_at=_resets_at(logs.table(refusal.get("limits")), now),
    )


def _resets_at(limits: logs.Record, now: float) -> float | None:
    windows = (logs.table(limits.get(name)) for name in ("primary", "secondary"))
    spent = (each for each in windows if logs.number(each.get("usedPercent")) >= 100)
    latest = max((logs.number(each.get("resetsAt")) for each in spent), default=0)
    return latest if latest > now else None

"""What a Claude Code run has spent.

Tokens are in the transcript as they go. Money is not: a session's total is logged when it ends,
and covers its earlier runs. Until then an interactive session tells its status line, and a
headless one logs its own spend only if it was given --max-budget-usd.
"""

from pathlib import Path

from pdx.domain.records import Run
from pdx.harness import logs, run_facts, sessions
from pdx.harness.protocol import Usage
from pdx.harness.usage import tally
from pdx.system.paths import RunFiles

_TOKENS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_THIS_PROCESS = "process"


def usage(run: Run, files: RunFiles) -> Usage:
    starts, shown = sessions.starts(files), run_facts.read(files, "costs")

    def take(count: tally.Tally, log: Path, record: logs.Record) -> None:
        if f"before {log}" not in count.costs:
            earlier = logs.first(logs.last_records(log, starts.get(str(log), 0)), "cost-state")
            count.costs[f"before {log}"] = logs.number(earlier.get("totalCostUSD"))
        _take(count, log, record)

    count = tally.update(run, files, take)
    cost = sum(
        max(count.costs.get(str(log), 0), logs.number(shown.get(str(log)))) - before
        for log in sessions.transcripts(run, files)
        if (before := count.costs.get(f"before {log}")) is not None
    )
    return count.usage(max(cost, count.costs.get(_THIS_PROCESS, 0)))


def note_session_cost(files: RunFiles, transcript: str, cost: float) -> None:
    known = run_facts.read(files, "costs")
    if cost > logs.number(known.get(transcript)):
        run_facts.write(files, "costs", {**known, transcript: cost})


def _take(count: tally.Tally, log: Path, record: logs.Record) -> None:
    attachment = logs.table(record.get("attachment"))
    if record.get("type") == "assistant":
        message = logs.table(record.get("message"))
        tokens = map(logs.table(message.get("usage")).get, _TOKENS)
        model = None if record.get("isSidechain") else logs.string(message.get("model"))
        count.count(logs.string(message.get("id")), tokens, model)
    elif record.get("type") == "cost-state":
        count.costs[str(log)] = logs.number(record.get("totalCostUSD"))
    elif attachment.get("type") == "budget_usd":
        used = logs.number(attachment.get("used"))
        count.costs[_THIS_PROCESS] = max(used, count.costs.get(_THIS_PROCESS, 0))

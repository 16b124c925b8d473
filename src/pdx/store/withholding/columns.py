"""What a screened reader gets of each table.

Text is withheld unless its column is known to hold none of anyone's words, and a row is withheld
unless it is known to belong to something that is not. So a new column or table starts out safe.
"""

import json
import re
from collections.abc import Collection

from pdx.store.withholding.subjects import HOLDUP_CAUSE

WITHHELD = "[local only]"
EXPLAINED = (
    f"{WITHHELD} This text stays with local models. Give the person its id, which they read with "
    "`pdx show ID`, and leave it to them."
)
# Ids, moments, and words that the box or its config chose.
_PLAIN = re.compile(
    r"(.*_)?(id|at|kind|key|commit|mark|status)|state|mode|capability|origin|type|role|phase|day"
    r"|activity|harness|host|model|setting|subject|outcome|move_to|stop_reason|undoes|sender"
    r"|status_at_release|rule|decided_by|ci|review|timing|chains|sleeper|step|verdict"
)
# The box finds things by these. A local-only repo's worktrees are not named after their tasks.
_ALSO_PLAIN = {
    "scopes": ("canonical_path", "parent_repo_path"),
    "runs": ("cwd", "session_log_path"),
    "launches": ("name",),
    "worktrees": ("repo_path", "path", "branch"),
    "landing_waits": ("cause",),
    "schedules": ("name",),
    "monitors": ("name",),
}
# The same of an event's payload, and of a landing's result.
_PLAIN_FIELDS = re.compile(
    r"(.*_)?(ids?|status|kind|key|commit|mark)|capability|activity|mode|role|agent|harness|state"
    r"|setting|subject|cause|ci|review|rule|account|sender|paused"
)
# Any other table's rows go by their `task_id`, `run_id` and `scope_id`, if they have those.
_OWNERS = {
    "tasks": "withheld('task', w.id)",
    "scopes": "withheld('description', w.id)",
    "messages": "withheld('message', w.id)",
    "pauses": "withheld('pause', w.key)",
    "chain_summaries": "withheld('chain', w.chain_id)",
    "findings": "withheld('pull_request', w.pull_id)",
    "schedules": "withheld('timed', w.job, w.sleeper)",
    "monitors": "withheld('timed', w.watch, w.sleeper)",
    "approvals": "withheld('run', w.run_id)",
    "suggestions": "withheld('run', w.run_id) OR withheld('task', w.task_id)",
    "events": """CASE WHEN w.type = 'memory.added' THEN 1
        WHEN w.task_id IS NOT NULL THEN withheld('task', w.task_id)
        WHEN w.run_id IS NOT NULL THEN withheld('run', w.run_id) ELSE 1 END""",
}
# A hit would say which words the text has.
LEFT_OUT = ("search_entries",)
_PARKED_IN_THE_BOXS_WORDS = f"""w.parked GLOB 'budget:*'
    OR w.parked IN ('held for you to read', 'waits for its pull request to be merged')
    OR EXISTS (SELECT 1 FROM main.holdups w_h WHERE w_h.task_id = w.id AND w_h.title = w.parked
               AND w_h.key GLOB 'holdup:{HOLDUP_CAUSE}:*')"""
_STAND_INS = {
    "tasks.body": f"'{EXPLAINED}'",
    "tasks.parked": f"iif({_PARKED_IN_THE_BOXS_WORDS}, w.parked, '{WITHHELD}')",
    "tasks.result_json": "iif(w.capability = 'land', without_words(w.result_json), '{}')",
    "artifacts.body": f"'{EXPLAINED}'",
    "events.payload_json": "without_words(w.payload_json)",
    # An announcement still names its task.
    "messages.text": f"""iif(w.key GLOB 'ready:*',
        substr(w.text, 1, instr(w.text, ', titled ') - 1) || '. ', '') || '{EXPLAINED}'""",
    "schedules.job": f"json_object('title', '{WITHHELD}')",
    "monitors.watch": f"json_set(w.watch, '$.argv', json_array('{WITHHELD}'))",
}


def shown(table: str, column: str, declared: str, withheld: str) -> str:
    """The expression for one column of the row `w`, given the condition for withholding it."""
    is_text = declared.upper() not in ("INTEGER", "INT", "FLOAT", "REAL", "BOOLEAN", "NUM")
    if not is_text or _PLAIN.fullmatch(column) or column in _ALSO_PLAIN.get(table, ()):
        return f'w."{column}"'
    usual = "'{}'" if column.endswith("_json") else f"'{WITHHELD}'"
    stand_in = _STAND_INS.get(f"{table}.{column}", usual)
    return f'iif(w."{column}" IS NOT NULL AND ({withheld}), {stand_in}, w."{column}")'


def condition(table: str, columns: Collection[str]) -> str:
    """Whether the row `w` is withheld. `withheld(KIND, …)` asks that method of `Subjects`."""
    if table in _OWNERS:
        return _OWNERS[table]
    # What a local run added to a task goes with that task.
    kinds = ("task" if "task_id" in columns else "run", "scope")
    asked = (f"withheld('{kind}', w.{kind}_id)" for kind in kinds if f"{kind}_id" in columns)
    return " OR ".join(asked) or "1"


def without_words(stored: str) -> str:
    """The same JSON, with only numbers, flags and plain fields left as they were."""
    try:
        return json.dumps(_emptied(json.loads(stored)))
    except (ValueError, RecursionError):
        return "{}"


def _emptied(value: object, name: str = "") -> object:
    if isinstance(value, dict):
        return {key: _emptied(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_emptied(each, name) for each in value]
    return WITHHELD if isinstance(value, str) and not _PLAIN_FIELDS.fullmatch(name) else value

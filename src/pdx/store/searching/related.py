"""The earlier work that a task most resembles, at a cost that history does not raise.

FTS5's own ranking counts every match of each word. This reads only a word's newest matches, and
tells how rare it is from how far back they reach.
"""

import json
import math
import sqlite3
from collections import Counter, defaultdict
from typing import NotRequired, TypedDict

from pdx.domain import search_text
from pdx.domain.records import Task
from pdx.domain.text import one_line
from pdx.store.searching.search import IS_DECISION, NOT_REJECTED
from pdx.store.transaction import Tx

POINTERS = 3
_WORDS, _TITLE_WORDS, _MATCHES, _CANDIDATES = 10, 7, 32, 12
_OPENING = 400
_REPO = "(SELECT coalesce(parent_repo_path, canonical_path) FROM scopes WHERE id = {})".format


class Pointer(TypedDict):
    """Whatever would be empty is left out."""

    task_id: str
    status: str
    artifact_id: NotRequired[str]
    kind: str
    title: NotRequired[str]
    says: NotRequired[str]


def pointers(tx: Tx, task: Task) -> list[Pointer]:
    """Finished work of other chains, best first. `task inspect` shows the task's own.

    The curator's is left out, since her words reach other runs only once they are approved.
    """
    scores = _scores(tx, task)
    if not scores:
        return []
    rows = tx.all(
        f"""SELECT e.seq, e.kind, e.task_id, e.artifact_id, e.artifact_kind, t.status,
                {IS_DECISION} AS decision, {_REPO("e.scope_id")} IS {_REPO(":scope")} AS near,
                substr(e.text, 1, {_OPENING}) AS text, substr(coalesce(
                    (SELECT title FROM artifacts WHERE id = e.artifact_id), t.title
                ), 1, {_OPENING}) AS title
            FROM json_each(:ranked) ranked CROSS JOIN search_entries e ON e.seq = ranked.value
            CROSS JOIN tasks t ON t.id = e.task_id
            WHERE t.chain_id != :chain AND e.kind != 'memory' AND {NOT_REJECTED}
                AND t.id NOT IN (SELECT task_id FROM readings)
                AND (e.kind != 'task' OR t.status IN ('done', 'failed', 'dead_letter'))
            LIMIT {_CANDIDATES}""",
        {
            "ranked": json.dumps(sorted(scores, key=lambda seq: (-scores[seq], -seq))),
            "chain": task.chain_id,
            "scope": task.scope_id,
        },
    )
    if (kept := tx.subjects) and not kept.scope(task.scope_id):
        # Even a local run is not handed what it might copy to where cloud models read.
        rows = [row for row in rows if not kept.source(row["task_id"])]
    rows.sort(key=lambda row: -scores[row["seq"]] * (1 + row["decision"]) * (1 + row["near"]))
    best: dict[str, Pointer] = {}
    for row in rows:
        # Of one task, what was decided says more than what was asked.
        known = best.get(row["task_id"])
        if known is None or (row["decision"] and known["kind"] == "task"):
            best[row["task_id"]] = _pointer(row)
    return list(best.values())[:POINTERS]


def _pointer(row: sqlite3.Row) -> Pointer:
    task_id, status, kind = row["task_id"], row["status"], row["artifact_kind"] or row["kind"]
    pointer: Pointer = (
        {"task_id": task_id, "status": status, "artifact_id": row["artifact_id"], "kind": kind}
        if row["artifact_id"]
        else {"task_id": task_id, "status": status, "kind": kind}
    )
    if title := one_line(row["title"], 120):
        pointer["title"] = title
    if says := one_line(row["text"] or "", 200):
        pointer["says"] = says
    return pointer


def _scores(tx: Tx, task: Task) -> dict[int, float]:
    """Each entry that shares two words with the task, or a rare one of its title."""
    total = tx.value("SELECT max(seq) FROM search_entries") or 0
    opening = tx.value(f"SELECT substr(body, 1, {_OPENING}) FROM tasks WHERE seq = ?", (task.seq,))
    titled = search_text.keywords(task.title[:_OPENING])[:_TITLE_WORDS]
    # A long word is the likelier to be a rare one.
    others = sorted(search_text.keywords(opening), key=len, reverse=True)
    scores: dict[int, float] = defaultdict(float)
    evidence: Counter[int] = Counter()
    for word in [*dict.fromkeys([*titled, *others])][:_WORDS]:
        newest = _newest(tx, word)
        full = len(newest) == _MATCHES
        share = len(newest) / (total - newest[-1] + 1 if full else total + _MATCHES)
        if not newest or share > 0.5:
            continue
        for seq in newest:
            scores[seq] -= math.log(share) * (1.5 if word in titled else 1)
        evidence.update(newest * (2 if word in titled and share < 0.1 else 1))
    return {seq: score for seq, score in scores.items() if evidence[seq] >= 2}


def _newest(tx: Tx, word: str) -> list[int]:
    # A keyword is one token as it stands, and one token's matches are read without a scan.
    sql = "SELECT rowid FROM search_words WHERE search_words MATCH ? ORDER BY rowid DESC LIMIT ?"
    return [row[0] for row in tx.all(sql, (f'"{word}"', _MATCHES))]

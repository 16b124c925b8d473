"""The issues on a forge that have become intake, each once."""

from dataclasses import dataclass

from pdx.store.landing import pull_requests
from pdx.store.landing.pull_requests import PullRequest
from pdx.store.transaction import Tx


@dataclass(frozen=True)
class Issue:
    url: str
    # The address of its repo on the forge, as the remote and the settings give it.
    repo: str
    number: int
    # The intake task.
    task_id: str
    # It has had its comment with the pull request.
    answered: bool = False


def get(tx: Tx, url: str) -> Issue | None:
    row = tx.one("SELECT * FROM issues WHERE url = ?", (url,))
    return None if row is None else Issue(**row)


def find(tx: Tx, url: str, repo: str, number: int) -> Issue | None:
    """When a repo is renamed, the forge's address for it changes first and the remote's later."""
    query = "SELECT * FROM issues WHERE url = ? OR (repo = ? AND number = ?)"
    row = tx.one(query, (url, repo, number))
    return None if row is None else Issue(**row)


def note_move(tx: Tx, old_url: str, url: str, repo: str) -> None:
    tx.run("UPDATE issues SET url = ?, repo = ? WHERE url = ?", (url, repo, old_url))


def take(tx: Tx, *, url: str, repo: str, number: int, task_id: str) -> None:
    tx.insert("issues", url=url, repo=repo, number=number, task_id=task_id, answered=False)
    tx.event("issue.taken", task_id=task_id, url=url, number=number)


def behind(tx: Tx, task_id: str) -> list[Issue]:
    """Those that began the task's chain."""
    rows = tx.all(
        """SELECT i.* FROM issues i JOIN tasks t ON t.id = i.task_id
           WHERE t.chain_id = (SELECT chain_id FROM tasks WHERE id = ?) ORDER BY i.rowid""",
        (task_id,),
    )
    return [Issue(**row) for row in rows]


def unanswered(tx: Tx) -> list[tuple[Issue, PullRequest]]:
    """Each issue that is still owed its comment, with the first pull request that it led to."""
    rows = tx.all(
        """SELECT i.url, p.id, min(p.rowid) FROM issues i JOIN tasks asked ON asked.id = i.task_id
           JOIN tasks land ON land.chain_id = asked.chain_id
           JOIN landings l ON l.task_id = land.id JOIN pull_requests p ON p.scope_id = l.scope_id
           WHERE NOT i.answered AND NOT p.given_up GROUP BY i.url"""
    )
    return [(issue, pull_requests.get(tx, row[1])) for row in rows if (issue := get(tx, row[0]))]


def note_answered(tx: Tx, url: str) -> None:
    if (issue := get(tx, url)) and not issue.answered:
        tx.run("UPDATE issues SET answered = 1 WHERE url = ?", (url,))
        tx.event("issue.answered", task_id=issue.task_id, url=url)

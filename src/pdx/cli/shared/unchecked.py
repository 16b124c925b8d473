"""Saying, when work is queued, that no check stands between it and the trunk."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pdx.cli.shared import output
from pdx.domain.records import Task
from pdx.store.records import scopes
from pdx.store.transaction import Tx

if TYPE_CHECKING:
    from pdx.config.load import Config

# Toil has her work landed unless she is told otherwise.
_LEADS_TO_LANDING = ("land", "triage")


def repos_of(tx: Tx, config: "Config", queued: Iterable[Task]) -> list[Path]:
    """The repos without a check that these tasks will land in."""
    landing = {task.scope_id for task in queued if task.capability in _LEADS_TO_LANDING}
    found = (scopes.get(tx, scope_id) for scope_id in sorted(landing))
    places = [Path(each.repo_path) for each in found if each.repo_path]
    if not places:
        return []
    from pdx.workspace import known_repos

    return known_repos.unchecked_among(config, places)


def mention(repos: Iterable[Path]) -> None:
    for repo in repos:
        fix = shlex.join(["pdx", "repo", "add", str(repo)])
        output.say(f"Work lands unchecked there: the repo has no check. To give it one: {fix}")

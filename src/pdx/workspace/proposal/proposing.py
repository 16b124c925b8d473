"""A repo's settings: what the caller gave, else what the person has set, else what is found."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pdx.config.edits import as_toml
from pdx.config.load import Config
from pdx.config.sections.landing import Landing, RepoSettings, real
from pdx.domain.errors import Invalid, NotFound
from pdx.workspace import git, trunk
from pdx.workspace.proposal import confining, detection, forge
from pdx.workspace.proposal.tree import Tree
from pdx.workspace.target import Target

TOKENS_TABLE = (Landing.table, "token_files")
_MEND_ROUNDS = 2
_FOUND_IN_FILES = {"setup", "check", "copy_files"}
# Fewer commits than the least say nothing of a team's habits.
_LEAST_HISTORY, _MOST_HISTORY = 10, 100


@dataclass(frozen=True)
class Proposal:
    repo: Path
    # The trunk as a person would name it, such as origin/main, and its commit.
    trunk: str
    commit: str
    # Where in supervisor.toml, and what to write there.
    table: tuple[str, ...]
    changes: dict[str, Any]
    # The keys that the person has set, and that stay.
    kept: tuple[str, ...]
    # All that holds for the repo once the changes are saved.
    settings: RepoSettings
    detected: detection.Detected
    notes: tuple[str, ...]
    # To be saved under `landing.token_files`.
    token_files: dict[str, str] = field(default_factory=dict)
    sandbox: confining.Choice = field(default_factory=confining.Choice)

    @property
    def changes_nothing(self) -> bool:
        return not self.tables

    @property
    def tables(self) -> dict[tuple[str, ...], Mapping[str, Any]]:
        """What saving writes."""
        tables: dict[tuple[str, ...], Mapping[str, Any]] = {
            TOKENS_TABLE: self.token_files,
            self.table: self.changes,
            confining.TABLE: self.sandbox.changes,
        }
        return {table: values for table, values in tables.items() if values}

    @property
    def toml(self) -> str:
        return "\n".join(as_toml(table, values) for table, values in self.tables.items())

    @property
    def lacks_check(self) -> bool:
        """There is none, and nobody has said that this is what they want."""
        return not self.settings.check and "check" not in (*self.changes, *self.kept)


def repo_at(directory: Path) -> Path:
    """The repo that holds a directory. Its linked worktrees share its settings."""
    if not directory.is_dir():
        raise NotFound(f"There is no directory {directory}. Name a git repository.")
    root = git.top_level(directory.resolve())
    if root is None:
        raise Invalid(
            f"{directory} is not in a git checkout. Name one, or run "
            f"`git -C {shlex.quote(str(directory))} init` and make a first commit."
        )
    return git.main_checkout(root)


def propose(
    config: Config,
    repo: Path,
    given: Mapping[str, Any],
    fresh: bool = False,
    token_file: str | None = None,
) -> Proposal:
    """Runs none of the repo's code. With `fresh`, what its files say replaces what was set."""
    landing = config.section(Landing)
    before = landing.for_repo(repo)
    kept = _set_keys(landing, repo) - given.keys() - (_FOUND_IN_FILES if fresh else set())

    def settled(found: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in found.items() if key not in kept} | dict(given)

    _validate(given)
    found = _where_to_land(repo, before.model_copy(update=given))
    so_far = before.model_copy(
        update={**given, "remote": settled(found).get("remote", before.remote)}
    )
    advice = forge.advise(config, repo, so_far, {*kept, *given}, token_file)
    found |= advice.settings
    if found["mode"] == "pr":
        found.pop("push", None)
    target = Target.of(config.paths, repo, before.model_copy(update=settled(found)))
    tree = Tree.at(repo, target.latest())
    unsettled = {"setup", "check"} - kept - given.keys()
    detected = detection.detect(tree) if unsettled else detection.Detected()
    files = detection.local_files(tree, git.persons_checkout(repo, target.name))
    in_files = {"setup": detected.setup, "check": detected.check, "copy_files": files}
    found |= {key: value for key, value in in_files.items() if value or getattr(before, key)}
    if found["mode"] == "merge" and _is_linear(tree):
        found["method"] = "squash"
    wanted = settled(found | {"mend": _MEND_ROUNDS})

    spelling = _spelling(landing, repo)
    written = landing.repos.get(spelling, RepoSettings()).model_dump(exclude_unset=True)
    changes = {key: wanted[key] for key in _in_order(wanted) if written.get(key) != wanted[key]}
    unchanged = _in_order(kept | (wanted.keys() - changes.keys()))
    settings = before.model_copy(update=changes)
    notes = (*advice.notes, *detected.notes, *_unpushed(tree, target, settings))
    table = (Landing.table, "repos", spelling)
    return Proposal(
        repo,
        target.label,
        tree.commit,
        table,
        changes,
        unchanged,
        settings,
        detected,
        notes,
        advice.token_files,
    )


def _set_keys(landing: Landing, repo: Path) -> set[str]:
    entries = [entry for at, entry in landing.repos.items() if repo.is_relative_to(real(at))]
    keys = {key for table in (landing, *entries) for key in table.model_fields_set}
    return keys & RepoSettings.model_fields.keys()


def _validate(given: Mapping[str, Any]) -> None:
    try:
        RepoSettings.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(
            f"`{fault['loc'][0]}`: {fault['msg'].removeprefix('Value error, ')}."
        ) from None


def _where_to_land(repo: Path, settings: RepoSettings) -> dict[str, Any]:
    """On the remote, if one holds the trunk: there the person's teammates move it too."""
    name = trunk.name(repo, settings.trunk)
    remotes = git.run(repo, "remote").split("\n")
    found: dict[str, Any] = {"mode": settings.mode}
    remote = settings.remote
    if remote not in remotes and "remote" not in settings.model_fields_set:
        followed = git.ask(repo, "config", f"branch.{name}.remote")
        if only := followed if followed in remotes else remotes[0] if len(remotes) == 1 else None:
            remote = found["remote"] = only
    is_name = re.fullmatch(r"\w[\w-]*", remote)
    if settings.lands_on_remote and is_name and remote not in remotes:
        raise Invalid(
            f"{repo} has no remote named {remote} to land on. Add it, name another with "
            "--remote, or land on your own trunk with --mode merge --no-push."
        )
    if settings.mode == "merge" and git.commit_of(repo, f"refs/remotes/{remote}/{name}"):
        found["push"] = True
    return found


def _is_linear(tree: Tree) -> bool:
    recent = ("rev-list", "--first-parent", "--parents", f"-{_MOST_HISTORY}", tree.commit)
    commits = git.run(tree.repo, *recent).split("\n")
    return len(commits) >= _LEAST_HISTORY and all(len(line.split()) <= 2 for line in commits)


def _unpushed(tree: Tree, target: Target, settings: RepoSettings) -> list[str]:
    local = git.commit_of(tree.repo, f"refs/heads/{target.name}")
    if not settings.lands_on_remote or not local or git.contains(tree.repo, tree.commit, local):
        return []
    return [
        f"Your {target.name} has commits that {target.label} lacks. They stay on this machine, "
        "and neither this proposal nor an agent's work starts from them."
    ]


def _spelling(landing: Landing, repo: Path) -> str:
    home = Path(os.path.realpath(Path.home()))
    new = f"~/{repo.relative_to(home)}" if home in repo.parents else str(repo)
    return next((at for at in reversed(landing.repos) if real(at) == repo), new)


def _in_order(keys: Mapping[str, Any] | set[str]) -> tuple[str, ...]:
    order = dict.fromkeys(["setup", "check", "copy_files", *RepoSettings.model_fields])
    return tuple(key for key in order if key in keys)

"""Which landing settings apply to a directory."""

from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import Landing, RepoSettings
from pdx.store.records import scopes
from pdx.store.transaction import Tx
from pdx.workspace import git


def settings_for(config: Config, directory: Path) -> RepoSettings:
    """A linked worktree moves the same trunk as its main checkout, so it takes the same check."""
    root = git.top_level(directory) or directory
    main = git.main_checkout(root) / directory.relative_to(root)
    return config.section(Landing).for_repo(main, directory)


def settings_of_worktree(tx: Tx, config: Config, scope_id: str) -> RepoSettings:
    return settings_for(config, Path(scopes.get(tx, scope_id).parent_repo_path or ""))

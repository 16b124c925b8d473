"""Which landing settings apply to a directory."""

from pathlib import Path

from pdx.config import sandboxing
from pdx.config.load import Config
from pdx.config.sections.landing import Landing, RepoSettings
from pdx.config.sections.sandbox import Sandbox
from pdx.store.records import scopes
from pdx.store.transaction import Tx
from pdx.workspace import git


class ConfinedSettings(RepoSettings):
    """Those of a repo whose set-up and check run in the sandbox."""

    sandbox: Sandbox


def settings_for(config: Config, directory: Path) -> RepoSettings:
    """A linked worktree moves the same trunk as its main checkout, so it takes the same check."""
    root = git.top_level(directory) or directory
    main = git.main_checkout(root) / directory.relative_to(root)
    settings = config.section(Landing).for_repo(main, directory)
    return confined(config, settings) if sandboxing.is_on(config) else settings


def confined(config: Config, settings: RepoSettings) -> ConfinedSettings:
    """As they are with the sandbox on, whether or not it is yet."""
    # Which roles it confines makes no difference to a check.
    sandbox = config.section(Sandbox).model_copy(update={"enabled": True, "roles": None})
    values = {name: getattr(settings, name) for name in RepoSettings.model_fields}
    return ConfinedSettings.model_construct(settings.model_fields_set, **values, sandbox=sandbox)


def settings_of_worktree(tx: Tx, config: Config, scope_id: str) -> RepoSettings:
    return settings_for(config, Path(scopes.get(tx, scope_id).parent_repo_path or ""))

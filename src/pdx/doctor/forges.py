"""Whether the box can reach the forge of each repo that needs one. Nothing is written there."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.doctor.check import Check
from pdx.domain.errors import ConfigError
from pdx.forges import finding
from pdx.forges.errors import ForgeError
from pdx.forges.gitea import tokens
from pdx.forges.records import ForgeRepo
from pdx.workspace import known_repos
from pdx.workspace.settings import settings_for

_NAME = "forge"


def checks(config: Config, places: Iterable[Path]) -> Iterator[Check]:
    wanting = (at for at in places if _uses_forge(settings_for(config, at)))
    # A site that is down, or that refuses the login, is so for every repo on it.
    failed: set[str] = set()
    for repo in known_repos.among(config, wanting):
        settings = settings_for(config, repo)
        try:
            where = finding.locate(config, repo, settings)
            if where is None:
                yield _unknown(repo, settings)
            elif where.site not in failed:
                yield _reached(config, repo, settings, where)
        except ConfigError as error:
            yield Check(_NAME, "fail", f"The forge of {repo} was not found.", error.message)
        except ForgeError as error:
            assert where
            if error.cause != "missing":
                failed.add(where.site)
            # The daemon may have a variable for gh that this shell lacks.
            is_sure = error.needs_person and where.kind != "github"
            said = error.message.replace("\n\n", "\n")
            fix = "See to that, then run" if error.command == "pdx resume" else "Run"
            yield Check(_NAME, "fail" if is_sure else "warn", said, f"{fix}: {error.command}")


def _uses_forge(settings: RepoSettings) -> bool:
    return settings.mode == "pr" or settings.issue_label is not None


def _unknown(repo: Path, settings: RepoSettings) -> Check:
    detail = (
        f"The address of {settings.remote} in {repo} does not tell its forge, so the box follows "
        "no pull request and takes no issue there."
    )
    return Check(_NAME, "warn", detail, f"Run: pdx repo add {shlex.quote(str(repo))} --forge KIND")


def _reached(config: Config, repo: Path, settings: RepoSettings, where: ForgeRepo) -> Check:
    forge = finding.connect(config, where)
    login, access = forge.login(), forge.access()
    fork = finding.head_for(config, repo, settings, "").fork
    if settings.mode == "pr" and not (access.may_push or fork):
        fix = f"Add a remote for your fork, and run: pdx repo add {shlex.quote(str(repo))}"
        return Check(_NAME, "warn", f"{login} may not push to {where.url}.", fix)
    if settings.auto_merge and not access.may_push:
        fix = "Set `auto_merge = false` for it in supervisor.toml."
        return Check(_NAME, "warn", f"{login} may not merge in {where.url}.", fix)
    file = tokens.file_of(config, where.site)
    if file and file.stat().st_mode & 0o077:
        return Check(_NAME, "warn", f"Other users may read {file}.", f"Run `chmod 600` on {file}.")
    return Check(_NAME, "ok", f"The box is {login} in {where.url}.")

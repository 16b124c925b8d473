"""What a repo's forge says about how work should land there."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pdx.config.load import Config
from pdx.config.sections.landing import Landing, RepoSettings
from pdx.domain.errors import ConfigError, Invalid
from pdx.domain.text import one_line
from pdx.forges import addresses, finding, probing
from pdx.forges.errors import BadLogin, ForgeError
from pdx.forges.gitea import tokens
from pdx.forges.records import ForgeRepo
from pdx.workspace import git, trunk


@dataclass(frozen=True)
class Advice:
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # By site, to be saved with the settings.
    token_files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Sight:
    where: ForgeRepo
    remote: str
    is_protected: bool = False
    may_push: bool = True
    parent: str | None = None
    # What kept the box from seeing more.
    trouble: str | None = None

    @property
    def needs_pull_requests(self) -> bool:
        return self.is_protected or not self.may_push


def advise(
    config: Config,
    repo: Path,
    settings: RepoSettings,
    chosen: Collection[str],
    token_file: str | None = None,
) -> Advice:
    """`chosen` has the keys that the person has set. Only a wrong `token_file` stops it."""
    may_leave = settings.lands_on_remote or "push" not in chosen
    where = (
        _find(config, repo, settings) if may_leave or settings.issue_label or token_file else None
    )
    if token_file and not (where and where.kind == "gitea"):
        raise Invalid(
            f"--token-file is for Gitea or Forgejo, and {settings.remote} of {repo} was not found "
            "to be one. Add --forge gitea if it is. For GitHub, run `gh auth login`."
        )
    if where is None:
        return Advice()
    token_files = {where.site: token_file} if token_file else {}
    config, branch = _with_tokens(config, token_files), trunk.name(repo, settings.trunk)
    if token_file:
        finding.connect(config, where).login()
    settings = settings.model_copy(update={"forge": where.kind})
    sight = _look(config, where, settings.remote, branch)
    found: dict[str, Any] = {}
    others = {} if "push_remote" in chosen else _other_remotes(config, repo, settings, where)
    if "remote" not in chosen and (upstream := others.get((sight.parent or "").lower())):
        above = _look(config, replace(where, slug=str(sight.parent)), upstream, branch)
        if above.needs_pull_requests and _may_choose_pr(settings, chosen):
            found, sight = {"remote": upstream, "push_remote": settings.remote}, above
    elif not sight.may_push:
        forks = (_look(config, replace(where, slug=x), name, branch) for x, name in others.items())
        if fork := next((x for x in forks if x.may_push and x.parent), None):
            found = {"push_remote": fork.remote}
    is_pr = settings.mode == "pr" or (
        sight.needs_pull_requests and _may_choose_pr(settings, chosen)
    )
    notes = _notes(sight, branch, is_pr, has_fork=bool(found or settings.push_remote))
    if is_pr:
        found |= {"mode": "pr", "forge": where.kind}
        found |= {} if settings.mode == "pr" else {"wait_for_merge": True}
    elif settings.issue_label:
        found = {"forge": where.kind}
    else:
        found = {}
    if sight.trouble:
        notes.append(sight.trouble)
    return Advice(found, tuple(notes), token_files)


def _find(config: Config, repo: Path, settings: RepoSettings) -> ForgeRepo | None:
    if found := finding.locate(config, repo, settings):
        return found
    for address in finding.addresses_of(repo, settings.remote):
        guess = addresses.identify(address, "gitea", settings.forge_url, ())
        if guess and (kind := probing.kind_of(guess.site)):
            return replace(guess, kind=kind)
    return None


def _with_tokens(config: Config, token_files: dict[str, str]) -> Config:
    tables = config.settings.tables
    named = token_files | {
        site: file
        for site, file in config.section(Landing).token_files.items()
        if addresses.plain(site) not in token_files
    }
    landing = {**tables.get("landing", {}), "token_files": named}
    return replace(config, settings=replace(config.settings, tables=tables | {"landing": landing}))


def _look(config: Config, where: ForgeRepo, remote: str, branch: str) -> _Sight:
    if where.kind == "gitea" and tokens.file_of(config, where.site) is None:
        trouble = (
            f"{where.site} is a Gitea or a Forgejo, and pull requests and issues there need a "
            f"token. {tokens.how_to_make(where.site)} Put it in a file, and run this again with "
            "--token-file FILE."
        )
        return _Sight(where, remote, probing.is_protected_on_gitea(where, branch), trouble=trouble)
    forge = finding.connect(config, where)
    try:
        access = forge.access()
        return _Sight(where, remote, forge.is_protected(branch), access.may_push, access.parent)
    except ForgeError as error:
        fix = f"Run: {error.command}" if isinstance(error, BadLogin) else error.detail
        said = f"{error.title}, so it is not known whether {branch} is protected."
        return _Sight(where, remote, trouble=f"{said} {one_line(fix.splitlines()[0])}")


def _other_remotes(
    config: Config, repo: Path, settings: RepoSettings, where: ForgeRepo
) -> dict[str, str]:
    """Those on the same site, by their OWNER/REPO in lower case."""
    found = {}
    for name in git.run(repo, "remote").splitlines():
        try:
            other = finding.locate(config, repo, settings, name)
        except ConfigError:
            continue
        if other and other.site == where.site and other != where:
            found[other.slug.lower()] = name
    return found


def _may_choose_pr(settings: RepoSettings, chosen: Collection[str]) -> bool:
    return settings.mode == "pr" or not {"mode", "push"} & set(chosen)


def _notes(sight: _Sight, branch: str, is_pr: bool, has_fork: bool) -> list[str]:
    url = sight.where.url
    why = f"{branch} is protected in {url}" if sight.may_push else f"You may not push to {url}"
    if not sight.needs_pull_requests:
        return []
    if not is_pr:
        return [f"{why}, so a push to it may be refused. --mode pr opens pull requests."]
    if sight.may_push or has_fork:
        return [f"{why}, so work goes there by pull request."]
    return [f"{why}. Fork it, add your fork as a remote, and run this again."]

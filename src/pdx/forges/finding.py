"""Finds a repo's forge from its remotes and its settings. Nothing here uses the network."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pdx.config import secrets
from pdx.config.load import Config
from pdx.config.sections.landing import RepoSettings
from pdx.domain.errors import ConfigError, ProcessError
from pdx.forges import addresses
from pdx.forges.addresses import Address
from pdx.forges.protocol import Forge
from pdx.forges.records import ForgeRepo, Head
from pdx.system import commands

_SECONDS = 30


def forge_for(config: Config, repo: Path, settings: RepoSettings) -> Forge | None:
    """None if neither the settings nor the remote's address tell which forge it is."""
    found = locate(config, repo, settings)
    return connect(config, found) if found else None


def connect(config: Config, repo: ForgeRepo) -> Forge:
    if repo.kind == "github":
        from pdx.forges.github.forge import GitHub

        return GitHub(config, repo)
    from pdx.forges.gitea.forge import Gitea

    return Gitea(config, repo)


def locate(
    config: Config, repo: Path, settings: RepoSettings, remote: str | None = None
) -> ForgeRepo | None:
    remote = remote or settings.remote
    sites = [addresses.plain(each) for each in secrets.token_files(config)]
    seen = list(addresses_of(repo, remote))
    # An address that tells by itself goes before one that needs the `forge` setting to.
    for kind in dict.fromkeys([None, settings.forge]):
        for address in seen:
            if found := addresses.identify(address, kind, settings.forge_url, sites):
                return replace(found, kind=settings.forge or found.kind)
    if settings.forge == "gitea":
        raise ConfigError(
            f"The remote {remote} of {repo} shows no site and OWNER/REPO on Gitea. "
            "Correct the remote, or set `forge_url` under [landing] in supervisor.toml."
        )
    return None


def head_for(config: Config, repo: Path, settings: RepoSettings, branch: str) -> Head:
    if settings.head_remote == settings.remote:
        return Head(branch)
    base, fork = (locate(config, repo, settings, each) for each in (None, settings.head_remote))
    if not base or not fork or base.site != fork.site:
        raise ConfigError(
            f"The remotes {settings.head_remote} and {settings.remote} of {repo} are not on one "
            "forge. Correct `push_remote` under [landing] in supervisor.toml."
        )
    return Head(branch, None if fork.slug.lower() == base.slug.lower() else fork.slug)


def addresses_of(repo: Path, remote: str) -> Iterator[Address]:
    """As git uses it, then as it is written: `insteadOf` may spell it out, or name a mirror."""
    used = _said("git", "-C", str(repo), "ls-remote", "--get-url", "--", remote)
    written = _said("git", "-C", str(repo), "config", "--get", f"remote.{remote}.url")
    for text in dict.fromkeys([used, written]):
        if address := addresses.parse(text):
            yield from _with_real_host(address)


def _with_real_host(address: Address) -> list[Address]:
    """People with two accounts reach a forge by an alias in ssh's config."""
    if address.site or not address.host or address.host == "github.com":
        return [address]
    for line in _said("ssh", "-G", "--", address.host).splitlines():
        if line.startswith("hostname ") and (host := line.split()[-1]) != address.host:
            both = [replace(address, host=host), address]
            # A name with a dot is more likely the site's own than the machine behind it is.
            return both[::-1] if "." in address.host else both
    return [address]


def _said(*argv: str) -> str:
    elsewhere = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE")
    env = {name: value for name, value in os.environ.items() if name not in elsewhere}
    with suppress(ProcessError):
        done = commands.run(argv, timeout=_SECONDS, env=env)
        return done.stdout.strip() if done.status == 0 else ""
    return ""

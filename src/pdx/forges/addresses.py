"""Reads a forge's site and OWNER/REPO from the address of a git remote."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from pdx.forges.records import ForgeRepo, Kind

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?(\[[^\]/]+\]|[^:/]+):(?!//|:)(.+)")
_SSH = ("ssh", "git+ssh", "ssh+git", "git")
_NAME = re.compile(r"(?!\.+$)[\w.-]+", re.ASCII)
_GITHUB = re.compile(r"(?:www\.|ssh\.)?(github\.com)|([\w-]+\.ghe\.com)")
_GITEAS = ("codeberg.org", "gitea.com")


@dataclass(frozen=True)
class Address:
    """It keeps no user name or password."""

    # Empty for a folder on this machine.
    host: str
    slug: str
    # Only an address of http or https shows it.
    site: str | None = None


def parse(text: str) -> Address | None:
    host, path, origin = "", text, None
    if "://" in text:
        try:
            parts = urlsplit(text)
            host, path = parts.hostname or "", parts.path
            origin = _origin(text) if parts.scheme in ("http", "https") else None
        except ValueError:
            return None
        if not origin and parts.scheme not in (*_SSH, "file"):
            return None
    elif found := _SCP_LIKE.fullmatch(text):
        host, path = found[1].strip("[]").lower(), found[2]
    *above, owner, name = ["", "", *path.strip("/").removesuffix(".git").split("/")]
    if not (_NAME.fullmatch(owner) and _NAME.fullmatch(name)):
        return None
    return Address(host, f"{owner}/{name}", origin and "/".join([origin, *filter(None, above)]))


def plain(site: str) -> str:
    """One spelling of a site, so that two can be compared."""
    return _origin(site) + urlsplit(site).path.rstrip("/")


def is_within(url: str, site: str) -> bool:
    try:
        return f"{plain(url)}/".startswith(f"{plain(site)}/") and "/.." not in urlsplit(url).path
    except ValueError:
        return False


def identify(
    address: Address, kind: Kind | None, site: str | None, with_tokens: Collection[str]
) -> ForgeRepo | None:
    """`kind` and `site` are what the settings say. A site that has a token is a Gitea."""
    if not site and (github := _GITHUB.fullmatch(address.host)):
        site = f"https://{github[1] or github[2]}"
    same_host = [each for each in with_tokens if urlsplit(each).hostname == address.host]
    site = site or address.site or next(iter(same_host), None)
    if not site and not address.host:
        return None
    site = plain(site or f"https://{_bracketed(address.host)}")
    host = urlsplit(site).hostname or ""
    if kind is None and _GITHUB.fullmatch(host):
        kind = "github"
    elif kind is None and (site in with_tokens or host in _GITEAS):
        kind = "gitea"
    return ForgeRepo(kind, site, address.slug) if kind else None


def _origin(url: str) -> str:
    parts = urlsplit(url)
    is_usual = parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    port = "" if is_usual else f":{parts.port}"
    return f"{parts.scheme}://{_bracketed(parts.hostname or '')}{port}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host

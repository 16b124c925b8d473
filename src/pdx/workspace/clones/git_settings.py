"""Those of the person's git settings that a clone gets: how they work, and none of their logins."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pdx.workspace import git

# What is not named stays out, signing too: no key or agent is within reach.
_HARMLESS = re.compile(
    r"(user|author|committer)\.(name|email|useconfigonly)|init\.defaultbranch"
    r"|core\.(autocrlf|safecrlf|eol|filemode|ignorecase|symlinks|precomposeunicode|whitespace"
    r"|commentchar|abbrev|quotepath|hookspath|excludesfile|attributesfile|trustctime|checkstat)"
    r"|(filter|diff|merge|rebase|pull|rerere|apply|i18n|status|stash|trailer|hooks?)\..*"
    r"|commit\.cleanup|log\.(date|follow|mailmap)|branch\..*\.(remote|merge|rebase)"
    r"|remote\..*\.(url|fetch|promisor|partialclonefilter)|submodule\..*\.(url|active|branch)"
    r"|submodule\.active|protocol\..*allow|lfs\.(url|fetchinclude|fetchexclude)"
)
# These say how objects are stored, so they count only in a repo's own file.
_FORMAT = ("extensions.objectformat", "extensions.partialclone")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_SSH_USER = re.compile(r"ssh://[^/\s:]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?\S*")
_PATTERN_FILES = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}

Entry = tuple[str, str]


@dataclass(frozen=True)
class GitSettings:
    # Of every scope, in git's order.
    entries: list[Entry]
    # Those that hold in any repo, such as one that a test makes.
    personal: list[Entry]
    format: list[Entry]

    def last(self, key: str) -> str | None:
        return dict(self.entries).get(key)

    @property
    def files(self) -> Iterator[str]:
        """Those that they name outside the checkout."""
        named = (self.last(key) for key in (*_PATTERN_FILES, "core.hookspath"))
        return (path for path in named if path and os.path.isabs(path) and path != os.devnull)


def of(checkout: Path) -> GitSettings:
    fields = git.run(checkout, "config", "--list", "-z", "--show-scope").split("\0")
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    personal = [(key, str(usual / name)) for key, name in _PATTERN_FILES.items()]
    found = GitSettings(list(personal), personal, [])
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if key in _FORMAT:
            found.format.append((key, value))
        elif is_harmless(key):
            value = without_logins(value) if has_value else "true"
            is_path = key in (*_PATTERN_FILES, "core.hookspath")
            found.entries.append((key, os.path.expanduser(value) if is_path else value))
            if scope in ("system", "global"):
                found.personal.append(found.entries[-1])
    return found


def is_harmless(key: str) -> bool:
    return bool(_HARMLESS.fullmatch(key)) and without_logins(key) == key


def without_logins(text: str) -> str:
    """An address may hold a token, as its user, its password or its query."""
    return _QUERY.sub(r"\1", text if _SSH_USER.match(text) else _LOGIN.sub("", text))


def written(entries: Iterable[Entry]) -> str:
    lines = []
    for key, value in entries:
        section, _, rest = key.partition(".")
        inner, has_inner, name = rest.rpartition(".")
        heading = f"{section} {_quoted(inner)}" if has_inner else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

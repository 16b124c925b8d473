"""What a confined Gemini gets of the person's: their settings, and a key but never their login."""

import re
from collections.abc import Mapping
from pathlib import Path

from pdx.harness.homes import clouds
from pdx.harness.homes.plan import Home, home_of, small_file

_FOLDER = ".gemini"
_KEY, _VERTEX, _ACCOUNT = "gemini-api-key", "vertex-ai", "oauth-personal"
# Its settings may have comments, so they are searched and not parsed.
_CHOSEN = re.compile(rb'^(?:(?!//).)*"selectedType"\s*:\s*"([\w-]+)"', re.MULTILINE)
_KEY_IN_FILE = re.compile(rb"^\s*(export\s+)?GEMINI_API_KEY\s*=", re.MULTILINE)
_PASSED = ("GEMINI_", "GOOGLE_GEMINI_", "GOOGLE_GENAI_", "GOOGLE_VERTEX_", "GOOGLE_API_KEY")


def folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home_of(env), _FOLDER)


def login_variables(env: Mapping[str, str], *, confined: bool) -> dict[str, str]:
    """With a key alone it makes a session, but loads one only once a way to log in is chosen."""
    chosen = _chosen(env)
    is_open = not chosen or (chosen == _ACCOUNT and confined)
    if is_open and _has_key(env):
        return {"GEMINI_CLI_AUTH_OVERRIDE": _KEY}
    return {"GEMINI_CLI_AUTH_OVERRIDE": _VERTEX} if is_open and _uses_vertex(env) else {}


def lacks_key(env: Mapping[str, str]) -> bool:
    """An account's login renews itself, so a run that had it could keep it for good."""
    return _chosen(env) == _ACCOUNT and not login_variables(env, confined=True)


def furnish(home: Home, env: Mapping[str, str]) -> None:
    theirs = folder(env)
    home.env["GEMINI_CLI_HOME"] = str(home.folder)
    home.variables += [name for name in env if name.startswith(_PASSED)]
    # These may hold keys, so they lie at the top of the home, which is cleared after the run.
    for name in ("settings.json", ".env"):
        if content := small_file(theirs / name):
            home.copies[name] = content
            home.links[f"{_FOLDER}/{name}"] = home.folder / name
    home.copy(theirs, "*.md", to=_FOLDER)
    home.link(theirs.parent, f"{_FOLDER}/extensions")
    home.reach(env.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com")
    if _uses_vertex(env):
        clouds.use_vertex(home, env, env.get("GOOGLE_CLOUD_LOCATION", ""))
        home.reach(env.get("GOOGLE_VERTEX_BASE_URL", ""))


def _chosen(env: Mapping[str, str]) -> str:
    found = _CHOSEN.search(small_file(folder(env) / "settings.json"))
    return found[1].decode() if found else ""


def _has_key(env: Mapping[str, str]) -> bool:
    return bool(env.get("GEMINI_API_KEY") or _KEY_IN_FILE.search(small_file(folder(env) / ".env")))


def _uses_vertex(env: Mapping[str, str]) -> bool:
    return _chosen(env) == _VERTEX or env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true"

"""Which variables hold secrets, and each way in which text may spell one."""

import json
import os
import re
from collections.abc import Iterable, Iterator

from pdx.system.masking import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pdx.system.masking.digests import Digest

# Shorter values, and words shorter than `_WORD`, are found in ordinary text too.
_SHORTEST = 8
_WORD = 12
_SHORTEST_LABELLED = 5
_ENDINGS = (
    *("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "SSHPASS", "DBPASS"),
    *("APIKEY", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY", "ENCRYPTIONKEY"),
)
_PASSWORDS = ("PASS", "PWD", "PW")
# These only say which of several secrets it is.
_WHICH = {"PROD", "PRODUCTION", "STAGING", "DEV", "TEST", "LOCAL", "OLD", "NEW", "BASE", "VALUE"}
_SECRET_WORDS = {
    *("KEY", "KEYS", *_PASSWORDS, "PAT", "AUTH", "AUTHORIZATION", "BEARER", "SECRETS", "JWT"),
    *("CREDENTIAL", "CREDENTIALS", "CREDS", "COOKIE", "DSN", "WEBHOOK", "SALT"),
}
# A name that ends so says something about a secret, and is none.
_ABOUT = {
    *("FILE", "PATH", "DIR", "SOCK", "SOCKET", "HOST", "DOMAIN", "ENDPOINT", "NAME", "USER"),
    *("USERNAME", "EMAIL", "TYPE", "METHOD", "MODE", "PROVIDER", "BACKEND", "COMMAND", "CMD"),
    *("HELPER", "PREFIX", "EXPIRATION", "EXPIRY", "TTL", "MS", "SECONDS", "LENGTH", "LIMIT"),
}
_NOT_SECRET = ("PWD", "GIT_CONFIG_KEY_")
_KEY_SHAPES = ("sk-ant-", "sk-proj-", "sk_live_", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-")
_SWITCHES = ("false", "enabled", "disabled", "required", "optional", "default")
# Not compiled, since most commands meet neither.
_USER_INFO = r"://([^/@:\s]*)(?::([^\s]*?))?@(?=[^@\s/]*(?:[/\s,]|$))"
_INNER_PAIR = r"""(?<![\w.-])([\w.-]+)(?:=|: |:(?=\w))["']?((?:Bearer |Basic )?[^\s;&,"']+)"""
_PLAIN_WORD = r"[A-Z]?[a-z]{1,14}\d{0,2}|[A-Z]{1,14}\d{0,2}|\d{0,4}"
# It says where the secret is: in another variable, or in a file.
_POINTER = r"\$[A-Z]+(_[A-Z]+)+|\$\{\w+\}|[\w./%${}-]+\.(pem|key|pub|crt|p8|p12|pfx|jks|json)"


def digests_of(variables: Iterable[tuple[str, str]], places: str = "") -> list["Digest"]:
    """A value that is part of `places`, such as a repo's name, counts as an ordinary word."""
    found: list[Digest] = []
    for name, value in variables:
        for label, secret, is_sure in _secrets(name, value):
            found += _digests(label, secret, places, is_sure)
    return list(dict.fromkeys(found))


def is_secret(name: str) -> bool:
    words = _words(name)
    if words[-1] in _ABOUT or name.startswith(_NOT_SECRET):
        return False
    return any(word in _SECRET_WORDS or word.endswith(_ENDINGS) for word in words)


def _is_sure(name: str) -> bool:
    """Unlike `CACHE_KEY` or `AUTH_REGION`, which as often hold a word that ordinary work needs."""
    words = _words(name)
    while len(words) > 1 and words[-1] in _WHICH:
        words.pop()
    return words[-1] in _PASSWORDS or "".join(words).endswith(_ENDINGS)


def _words(name: str) -> list[str]:
    if not name.isupper() and not name.islower():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    parts = name.upper().replace("-", "_").replace(".", "_").split("_")
    return [word for part in parts if (word := part.rstrip("0123456789"))] or [""]


def _secrets(name: str, value: str) -> Iterator[tuple[str, str, bool]]:
    """Each secret in a variable, the label that it has there, and whether it is surely one."""
    value = value.strip()
    is_address = "://" in value and name.upper().endswith(("URL", "URI"))
    named = is_secret(name) and (not is_address or "WEBHOOK" in name.upper())
    shaped = value.startswith(_KEY_SHAPES)
    if shaped or (named and not _is_path(value) and not re.fullmatch(_POINTER, value)):
        yield f"{name}=", value, shaped or _is_sure(name)
        if value.startswith(("Bearer ", "Basic ")):
            yield "", value.partition(" ")[2], True
    if "@" in value and "://" in value:
        for user, password in re.findall(_USER_INFO, value):
            if password and not re.fullmatch(_POINTER, password):
                yield f"://{user}:", password, True
            if len(user) >= 20:
                yield "://", user, True
    if value.startswith("{"):
        yield from _in_json(value)
    elif ("=" in value or ":" in value.replace(":/", "")) and name != "LS_COLORS":
        # Such as a connection string, a URL's query, a header or a program's options.
        for inner, secret in re.findall(_INNER_PAIR, value):
            yield from _secrets(inner, secret) if is_secret(inner) else ()


def _in_json(value: str) -> list[tuple[str, str, bool]]:
    pairs: list[tuple[str, object]] = []
    try:
        json.loads(value, object_pairs_hook=pairs.extend)
    except (ValueError, RecursionError):
        return []
    return [each for name, text in pairs if isinstance(text, str) for each in _secrets(name, text)]


def _is_path(value: str) -> bool:
    # A key in base64 may start with a slash too.
    rooted = value.startswith("/") and len(top := value.split("/")[1]) > 0
    return value.startswith(("~/", "./", "../")) or (rooted and os.path.isdir(f"/{top}"))


def _digests(label: str, secret: str, places: str, is_sure: bool = True) -> Iterator["Digest"]:
    lines = secret.splitlines()
    if len(lines) > 1:
        # Line by line, since it may be shown indented or in part. JSON's lines are mostly names.
        own = [] if secret.startswith("{") else [x for x in lines if not x.startswith("-----")]
        for line in own:
            yield from _digests("", line.strip(), places)
    elif _is_ordinary(secret) or _is_in(places, secret) or (not is_sure and _is_words(secret)):
        if label and len(secret) >= _SHORTEST_LABELLED and secret.lower() not in _SWITCHES:
            yield from (digests.digest(each, _bytes(label)) for each in _spellings(secret))
        return
    yield from (digests.digest(each) for each in _spellings(secret) if len(each) >= _SHORTEST)


def _is_ordinary(value: str) -> bool:
    if len(value) >= _WORD:
        return len(set(value)) < 3
    plain = value.replace("-", "").replace("_", "").replace(".", "").replace(" ", "")
    is_word = plain.isalpha() and (plain[1:].islower() or plain.isupper())
    return len(value) < _SHORTEST or is_word or plain.isdigit()


def _is_in(places: str, value: str) -> bool:
    """A worktree has its repo's name in lower case, with dashes."""
    return value in places or value.lower().replace("_", "-").replace(".", "-") in places


def _is_words(value: str) -> bool:
    """Such as `us-east-1` or `/sign-in`. Nothing that was made at random looks so."""
    return all(re.fullmatch(_PLAIN_WORD, part) for part in re.split(r"://|[-_./\\, ]", value))


def _spellings(secret: str) -> list[bytes]:
    """As it is, in a URL, and in JSON, which may be inside other JSON."""
    texts = [secret]
    if not (secret.isascii() and secret.replace("-", "").replace("_", "").isalnum()):
        from urllib.parse import quote, unquote

        texts.append(unquote(secret))
        for _ in range(2):
            texts += [json.dumps(x, ensure_ascii=a)[1:-1] for x in texts for a in (True, False)]
        texts.append(quote(_bytes(secret), safe=""))
    # Without these at its ends, a mask in JSON never takes a quote or half an escape with it.
    bare = (text.strip('"\\') for text in texts if "\n" not in text)
    return [_bytes(text) for text in dict.fromkeys(bare) if text]


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

"""The variables of a local run: no way in to a cloud, and no proxy before its server."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from pdx.config.agents.agent import HarnessChoice
from pdx.config.harnesses import gather

# As llama.cpp itself names it.
KEY = "LLAMA_API_KEY"
# A harness that has no key at all falls back on the person's login.
_NO_KEY = "none"
_OF_A_CLOUD = re.compile(
    "|".join(
        gather(
            lambda each: (
                *map(re.escape, (*each.variables.api_keys, *each.variables.login_prefixes)),
                *each.local.cloud_variables,
            )
        )
    )
)


def given(choice: HarnessChoice, inherited: Mapping[str, str]) -> dict[str, str]:
    """What a harness's table lays over the inherited variables.

    A key is emptied and not left out, since another machine adds its own to whatever is missing.
    """
    if not choice.local:
        return dict(choice.env)
    own = {name: "" for name in inherited if _OF_A_CLOUD.match(name)}
    proxied = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in inherited)
    if proxied and (host := urlsplit(choice.server or "").hostname):
        direct = inherited.get("no_proxy") or inherited.get("NO_PROXY")
        both = "*" if direct == "*" else ",".join(filter(None, (direct, host)))
        own |= dict.fromkeys(("no_proxy", "NO_PROXY"), both)
    return own | dict(choice.env)


def key(env: Mapping[str, str]) -> str:
    return env.get(KEY) or _NO_KEY


def reply_tokens(context: int) -> int:
    """The longest reply. A harness keeps this much of the context free."""
    return min(max(context // 8, 1024), 16384)

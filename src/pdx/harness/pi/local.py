"""Keeps Pi on a local model. With a `server`, the box gives it a provider of its own."""

from collections.abc import Mapping
from typing import Any

from pdx.config.agents.agent import HarnessChoice
from pdx.config.harnesses import cloud_hosts
from pdx.harness.local import environment

REFUSED = {
    "would choose its model; set `model` in the harness's table": (
        *("--model", "--models", "--provider", "--api-key"),
    ),
}
QUIET = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
_PROVIDER, _KEY = "pdx-local", "LOCAL_MODEL_KEY"
# For a server that does not say.
_USUAL_CONTEXT = 32768


def model(choice: HarnessChoice) -> str | None:
    """As `--model` takes it."""
    return f"{_PROVIDER}/{_id(choice)}" if choice.server else choice.model


def variables(choice: HarnessChoice, env: Mapping[str, str]) -> dict[str, str]:
    if not choice.local:
        return {}
    return QUIET | ({_KEY: environment.key(env)} if choice.server else {})


def settings(choice: HarnessChoice) -> dict[str, Any] | None:
    """For local.ts."""
    if not choice.local:
        return None
    context = choice.context or _USUAL_CONTEXT
    served = {
        "id": _id(choice),
        "name": _id(choice),
        "reasoning": False,
        "input": ["text"],
        "cost": dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0),
        "contextWindow": context,
        "maxTokens": environment.reply_tokens(context),
    }
    provider = {
        "baseUrl": choice.server,
        "apiKey": f"${_KEY}",
        "api": "anthropic-messages",
        "models": [served],
    }
    name = (model(choice) or "").partition("/")[0]
    definition = provider if choice.server else None
    return {"provider": name, "definition": definition, "cloudHosts": cloud_hosts()}


def _id(choice: HarnessChoice) -> str:
    return choice.model or "local"

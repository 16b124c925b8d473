"""The variables that keep Claude Code on a local model. Each outranks the person's settings."""

from collections.abc import Mapping

from pdx.config.agents.agent import HarnessChoice
from pdx.harness.claude.declaration import DECLARATION
from pdx.harness.local import environment

REFUSED = {
    "would choose its model; set `model` in the harness's table": ("--model", "--fallback-model"),
}
# It would ask its maker about each page that it fetches.
SETTINGS = {"skipWebFetchPreflight": True, "apiKeyHelper": ""}
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_ERROR_REPORTING": "1",
}
_ELSEWHERE = (
    *DECLARATION.local.cloud_switches,
    *("ANTHROPIC_API_KEY", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_UNIX_SOCKET"),
    *("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_ENABLE_TELEMETRY"),
)
_PLAIN = {
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
    # Only its maker's servers know these.
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
    "ENABLE_TOOL_SEARCH": "false",
    # Many a chat template refuses a system message that is not the first.
    "CLAUDE_CODE_MODEL_CAPABILITIES": "-mid_conv_system",
    # It would start each prompt differently, and the server would read them all afresh.
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
}
_MODELS = (
    *("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"),
    *(f"ANTHROPIC_DEFAULT_{each}_MODEL" for each in ("HAIKU", "SONNET", "OPUS", "FABLE")),
)


def variables(choice: HarnessChoice, env: Mapping[str, str]) -> dict[str, str]:
    if not choice.local:
        return {}
    own = {**dict.fromkeys(_ELSEWHERE, ""), **QUIET, **_PLAIN}
    own["ANTHROPIC_AUTH_TOKEN"] = choice.env.get("ANTHROPIC_API_KEY") or environment.key(env)
    if choice.model:
        own |= dict.fromkeys(_MODELS, choice.model)
    if choice.context:
        own["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(choice.context)
        own["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(environment.reply_tokens(choice.context))
    own |= {name: it for name, it in choice.env.items() if name in (*own, "ANTHROPIC_BASE_URL")}
    return own | ({"ANTHROPIC_BASE_URL": choice.server} if choice.server else {})

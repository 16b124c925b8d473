"""What the rest of the box knows about Pi."""

from typing import NamedTuple

from pdx.domain.harnesses import Declaration, Errors, Files, Local, Tools, Variables


class Provider(NamedTuple):
    """One that Pi has built in."""

    # A regular expression for the start of the names of its variables. With "-" it has none.
    variables: str
    hosts: tuple[str, ...] = ()


_ROWS = """
amazon-bedrock AWS_
ant-ling ANT_LING_API_KEY api.ant-ling.com
anthropic ANTHROPIC_ api.anthropic.com
azure AZURE_OPENAI_
baseten BASETEN_API_KEY inference.baseten.co
cerebras CEREBRAS_API_KEY api.cerebras.ai
cloudflare-ai-gateway CLOUDFLARE_(API_KEY|ACCOUNT_ID|GATEWAY_ID) gateway.ai.cloudflare.com
cloudflare-workers-ai CLOUDFLARE_(API_KEY|ACCOUNT_ID) api.cloudflare.com
deepseek DEEPSEEK_API_KEY api.deepseek.com
fireworks FIREWORKS_API_KEY api.fireworks.ai
github-copilot COPILOT_GITHUB_TOKEN *.githubcopilot.com
google GEMINI_API_KEY generativelanguage.googleapis.com
google-ai-ultra - generativelanguage.googleapis.com
google-vertex GOOGLE_CLOUD_
groq GROQ_API_KEY api.groq.com
huggingface HF_TOKEN router.huggingface.co
kimi-coding KIMI_API_KEY api.kimi.com
meta META_API_KEY api.meta.ai
minimax MINIMAX_API_KEY api.minimax.io
minimax-cn MINIMAX_CN_API_KEY api.minimaxi.com
mistral MISTRAL_API_KEY api.mistral.ai
moonshotai MOONSHOT_API_KEY api.moonshot.ai
moonshotai-cn MOONSHOT_API_KEY api.moonshot.cn
nvidia NVIDIA_API_KEY integrate.api.nvidia.com
openai OPENAI_ api.openai.com
openai-codex - chatgpt.com
opencode OPENCODE_API_KEY opencode.ai
opencode-go OPENCODE_API_KEY opencode.ai
openrouter OPENROUTER_API_KEY openrouter.ai
qwen-token-plan QWEN_TOKEN_PLAN_ token-plan.maas.qwencloudapi.com
qwen-token-plan-cn QWEN_TOKEN_PLAN_ token-plan.maas.qianwenaiapi.com
qwen-token-plan-individual QWEN_TOKEN_PLAN_ token-plan.maas.qwencloudapi.com
qwen-token-plan-individual-cn QWEN_TOKEN_PLAN_ token-plan.maas.qianwenaiapi.com
radius RADIUS_API_KEY radius.pi.dev
together TOGETHER_API_KEY api.together.ai
typesafe TYPESAFE_API_KEY api.typesafe.ai
vercel-ai-gateway AI_GATEWAY_API_KEY ai-gateway.vercel.sh
xai XAI_API_KEY api.x.ai
xiaomi XIAOMI_API_KEY api.xiaomimimo.com
xiaomi-token-plan-ams XIAOMI_TOKEN_PLAN_AMS_API_KEY token-plan-ams.xiaomimimo.com
xiaomi-token-plan-cn XIAOMI_TOKEN_PLAN_CN_API_KEY token-plan-cn.xiaomimimo.com
xiaomi-token-plan-sgp XIAOMI_TOKEN_PLAN_SGP_API_KEY token-plan-sgp.xiaomimimo.com
zai ZAI_API_KEY api.z.ai
zai-coding-cn ZAI_CODING_CN_API_KEY open.bigmodel.cn
"""
BUILT_IN = {
    name: Provider(variables, tuple(hosts))
    for name, variables, *hosts in map(str.split, _ROWS.strip().splitlines())
}
# People have these variables for much else, so such a provider counts only if it is chosen.
NEVER_ASSUMED = ("amazon-bedrock", "google-vertex", "huggingface")

DECLARATION = Declaration(
    kind="pi",
    program="pi",
    install="npm install -g @earendil-works/pi-coding-agent",
    package="pi-coding-agent",
    # An extension of an older one can neither add MCP servers nor read the settings.
    oldest_version=(0, 99, 1),
    tested_version=(1, 10, 0),
    rank=2,
    gated=True,
    reports_activity=True,
    wakeable=True,
    keeps_transcript=True,
    tools=Tools(
        shells=("bash",),
        readers=("read",),
        searchers=("grep",),
        writers=(("write", "path"), ("edit", "path")),
        harmless=(
            *("find", "ls", "tool_search", "codemode"),
            *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
        ),
        listers=("find", "ls"),
        path_arguments=("path",),
        edit_arguments=(("oldText", "newText"),),
        summary_arguments=("command", "pattern", "path"),
    ),
    variables=Variables(
        for_children=(
            *("PI_CODING_AGENT", "PI_MODEL", "PI_PROVIDER", "PI_REASONING_LEVEL"),
            *("PI_SESSION_FILE", "PI_SESSION_ID"),
        ),
        locations=("PI_CODING_AGENT_DIR",),
        login_prefixes=("ANTHROPIC_",),
        api_keys=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
        logins=(
            *(r"\w+_API_KEY", r"(ANTHROPIC_\w+|HF)_TOKEN", "COPILOT_GITHUB_TOKEN"),
            *("AWS_(PROFILE|ACCESS_KEY_ID|BEARER_TOKEN_BEDROCK|ROLE_ARN)", "GOOGLE_CLOUD_PROJECT"),
        ),
    ),
    files=Files(
        credentials=(".pi/agent/auth.json",),
        credential_folders=(".pi", ".pi/agent"),
        moved_by=(("PI_CODING_AGENT_DIR", ".pi/agent"),),
        settings=(".pi",),
        # The time at which the session began.
        transcript_prefixes=("*_",),
        in_project=(".pi", ".agents"),
        logins=((".pi/agent/auth.json", '"type"'), (".pi/agent/models.json", '"apiKey"')),
    ),
    local=Local(
        takes_server=True,
        cloud_providers=tuple(BUILT_IN),
        cloud_hosts=(
            *(host for each in BUILT_IN.values() for host in each.hosts),
            *("bedrock*.amazonaws.com", "*aiplatform.googleapis.com", "*.openai.azure.com"),
        ),
        cloud_variables=(
            *(each.variables for name, each in BUILT_IN.items() if name not in NEVER_ASSUMED),
            "AWS_BEARER_TOKEN_BEDROCK",
        ),
        prompt_bytes=900,
        tool_bytes=1300,
        toolset_bytes=(("edit", 2100), ("all", 3400)),
        instruction_files=("AGENTS.md",),
    ),
    # It passes on the words of whichever provider it uses.
    errors=Errors(
        login=(
            *("/login", "billing_error", "insufficient_quota", "invalid_grant", "invalid_rapt"),
            *("ExpiredToken", "AccessDeniedException", "UnrecognizedClient"),
        ),
        limit=("resource.exhausted", "UsageLimitError", "rate increased too quickly"),
        outage=(
            *("api_error", "server_busy", "fetch failed", "socket hang up", "other side closed"),
            *("^terminated", "stream ended", "upstream", "provider returned (an )?error"),
            r"\b(ECONN[A-Z]+|ETIMEDOUT|EPIPE|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH)\b",
        ),
        model=("model_not_found", "not_found_error", "on-demand throughput"),
        conversation=("context_length_exceeded", "request_too_large", "requires moderation"),
        empty_account=("insufficient_quota",),
        status_prefixes=("API error (",),
        reset_headers=("anthropic-ratelimit-unified-reset",),
    ),
)

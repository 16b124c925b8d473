"""What the rest of the box knows about Pi."""

from pdx.domain.harnesses import Declaration, Errors, Files, Tools, Variables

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

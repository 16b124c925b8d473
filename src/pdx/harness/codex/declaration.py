"""What the rest of the box knows about Codex."""

from pdx.domain.harnesses import Declaration, Errors, Files, Local, Tools, Variables

# A hook gets a tool's namespace and its name as one word.
_SUBAGENTS = {
    "collaboration": """spawn_agent send_message followup_task wait_agent list_agents
        interrupt_agent""",
    "multi_agent_v1": "send_input wait_agent resume_agent close_agent",
    "": "spawn_agent",
}
_HARMLESS = """update_plan tool_search list_agent_models clocksleep clockcurr_time
    list_mcp_resources list_mcp_resource_templates read_mcp_resource request_user_input
    request_user_input_async message_userrequest_user_input send_message_to_user_async"""

DECLARATION = Declaration(
    kind="codex",
    program="codex",
    install="npm install -g @openai/codex",
    package="codex",
    # Its app server changes from release to release, and no older one has been tried.
    oldest_version=(0, 177, 3),
    tested_version=(0, 177, 3),
    rank=3,
    gated=True,
    reports_activity=True,
    wakeable=True,
    keeps_transcript=True,
    tools=Tools(
        shells=("Bash",),
        readers=("view_image",),
        patchers=("apply_patch",),
        harmless=(
            *_HARMLESS.split(),
            *(space + tool for space, tools in _SUBAGENTS.items() for tool in tools.split()),
        ),
        path_arguments=("path",),
        summary_arguments=("command", "path"),
    ),
    variables=Variables(
        for_children=(
            *("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_VERSION"),
            *("CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
            *("CODEX_MANAGED_BY_NPM", "CODEX_MANAGED_PACKAGE_ROOT"),
            "CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS",
        ),
        locations=("CODEX_HOME",),
        login_prefixes=("CODEX_API_KEY",),
        api_keys=("CODEX_API_KEY",),
        logins=("CODEX_API_KEY",),
    ),
    files=Files(
        credentials=(".codex/auth.json", ".codex/.credentials.json"),
        credential_folders=(".codex",),
        moved_by=(("CODEX_HOME", ".codex"),),
        settings=(
            ".codex/config.toml",
            ".codex/hooks*",
            ".codex/rules",
            ".codex/skills",
            ".agents/skills",
        ),
        in_project=(".codex", ".agents", "AGENTS.override.md"),
        logins=(
            (".codex/auth.json", r'"(access_token|OPENAI_API_KEY)":\s*"'),
            (".codex/config.toml", r"model_provider\s*=|cli_auth_credentials_store"),
        ),
    ),
    local=Local(
        takes_server=True,
        cloud_hosts=("*.openai.com", "chatgpt.com"),
        prompt_bytes=17800,
        tool_bytes=4100,
        toolset_bytes=(("subagents", 9400), ("all", 11500)),
        instruction_files=("AGENTS.override.md", "AGENTS.md"),
    ),
    errors=Errors(
        login=("missing environment variable", "(log|sign) in again"),
        outage=("stream disconnected", "error sending request"),
        conversation=("contextWindowExceeded", "(cyber|bio)Policy"),
        status_prefixes=("unexpected status ", "last status: "),
        reset_clocks=(
            r"try again at (?:(?P<day>[a-z]{3} \d{1,2})[a-z]{2}, \d{4} )?"
            r"(?P<hour>\d{1,2}):(?P<minute>\d\d) (?P<half>[ap]m)(?P<zone>)",
        ),
    ),
)

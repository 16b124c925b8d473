"""What the rest of the box knows about Claude Code."""

from pdx.domain.harnesses import Declaration, Errors, Files, Local, Tools, Variables

_HARMLESS = """Glob LS Task Agent Skill TodoWrite TodoRead TaskCreate TaskGet TaskUpdate TaskList
    TaskOutput TaskStop BashOutput KillShell KillBash WebSearch ToolSearch AskUserQuestion
    EnterPlanMode ExitPlanMode SendMessage ListAgents ReportFindings Sleep StructuredOutput
    ReadNotifications CronList CronDelete WaitForMcpServers RefreshMcpTools ListMcpResources
    ListMcpResourcesTool ReadMcpResource ReadMcpResourceTool ReadMcpResourceDir
    ReadMcpResourceDirTool ExitWorktree"""
_LOGINS = "ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY))"

DECLARATION = Declaration(
    kind="claude",
    program="claude",
    install="npm install -g @anthropic-ai/claude-code",
    package="claude-code",
    # The first that can be told to block a call whose hook is missing, is killed or times out.
    oldest_version=(2, 1, 295),
    tested_version=(2, 1, 358),
    rank=1,
    gated=True,
    reports_activity=True,
    wakeable=True,
    keeps_transcript=True,
    tools=Tools(
        shells=("Bash", "Monitor"),
        readers=("Read", "NotebookRead", "LSP"),
        searchers=("Grep",),
        writers=(
            ("Write", "file_path"),
            ("Edit", "file_path"),
            ("MultiEdit", "file_path"),
            ("NotebookEdit", "notebook_path"),
        ),
        fetchers=("WebFetch",),
        harmless=tuple(_HARMLESS.split()),
        listers=("Glob", "LS"),
        skill_loaders=(("Skill", "skill"),),
        path_arguments=("file_path", "notebook_path", "filePath", "path"),
        edit_arguments=(("old_string", "new_string"),),
        everywhere_arguments=("replace_all",),
        summary_arguments=(
            *("command", "pattern", "file_path", "path"),
            *("url", "query", "skill", "description"),
        ),
    ),
    variables=Variables(
        for_children=(
            "CLAUDECODE",
            "CLAUDE_CODE_CHILD_NOTES_DIR",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_EXECPATH",
            "CLAUDE_CODE_MESSAGING_SOCKET",
            "CLAUDE_CODE_MESSAGING_TOKEN",
            "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
            "CLAUDE_CODE_SESSION_ATTENDED",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_SSE_PORT",
            "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
            "CLAUDE_EFFORT",
            "CLAUDE_ENV_FILE",
            "CLAUDE_PID",
            "CLAUDE_PROJECT_DIR",
        ),
        session_prefixes=("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION"),
        locations=("CLAUDE_CONFIG_DIR",),
        login_prefixes=("ANTHROPIC_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_USE_"),
        api_keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        logins=(_LOGINS,),
    ),
    files=Files(
        # In a moved folder, .claude.json lies inside it.
        credentials=(
            *(".claude.json*", ".claude/.claude.json*"),
            *(".claude/.credentials.json", ".claude/backups"),
        ),
        credential_folders=(".claude",),
        moved_by=(("CLAUDE_CONFIG_DIR", ".claude"),),
        settings=(".claude/settings*", ".claude/hooks", ".claude/skills", ".mcp.json"),
        subagent_folders=("subagents",),
        in_project=(".claude", ".mcp.json", "CLAUDE.local.md"),
        logins=(
            (".claude/.credentials.json", '"claudeAiOauth"'),
            # On macOS the account's tokens are in the keychain.
            (".claude.json", '"(primaryApiKey|oauthAccount)"'),
            (".claude/settings.json", f'"(apiKeyHelper|{_LOGINS})"'),
        ),
    ),
    errors=Errors(
        login=(
            *("/login", "billing_error", "cloud_credential_error"),
            *("account_on_hold", "verification_required"),
        ),
        limit=("hit your .{0,30}limit", "(hour|weekly|session) limit"),
        outage=("unable to connect", "went to sleep"),
        model=(
            *("model_not_found", "issue with the selected model"),
            r"Claude Code \S+ (does not support this model|is older than|or later is required)",
        ),
        conversation=("max_output_tokens", "request_too_large", r"usage policy"),
        over_budget=("error_max_budget_usd",),
        status_prefixes=("API Error: ",),
        reset_epochs=(r"\|(\d{10})\b",),
        reset_clocks=(
            r"resets (?:at )?(?:(?P<day>[a-z]{3} \d{1,2}),? (?:at )?)?(?P<hour>\d{1,2})"
            r"(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)(?: \((?P<zone>[\w/+-]+)\))?",
        ),
    ),
    local=Local(
        takes_server=True,
        address_variable="ANTHROPIC_BASE_URL",
        cloud_switches=tuple(
            f"CLAUDE_CODE_USE_{each}"
            for each in ("BEDROCK", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS", "MANTLE", "GATEWAY")
        ),
        cloud_hosts=("*.anthropic.com", "*.services.ai.azure.com"),
        prompt_bytes=6700,
        tool_bytes=8000,
        toolset_bytes=(("edit", 6500), ("web", 1100), ("subagents", 14000), ("all", 63000)),
        instruction_files=("CLAUDE.md", "AGENTS.md"),
        margin_tokens=3000,
    ),
    own_prompt_marks=("<task-notification",),
)

"""What the rest of the box knows about Gemini CLI."""

from pdx.domain.harnesses import Declaration, Errors, Files, Tools, Variables

DECLARATION = Declaration(
    kind="gemini",
    program="gemini",
    install="npm install -g @google/gemini-cli",
    package="gemini-cli",
    # The gate rests on how this one words its questions, and no older one is tested.
    oldest_version=(0, 72, 0),
    tested_version=(0, 72, 0),
    rank=10,
    interactive=False,
    gated=True,
    reports_activity=True,
    keeps_transcript=True,
    lists_directory=True,
    tools=Tools(
        shells=("run_shell_command",),
        readers=("read_file",),
        writers=(("write_file", "file_path"), ("replace", "file_path")),
        harmless=(
            *("glob", "list_directory", "write_todos", "google_web_search"),
            *("list_background_processes", "read_background_output"),
        ),
        path_arguments=("file_path",),
        edit_arguments=(("old_string", "new_string"),),
        summary_arguments=("command", "file_path", "title"),
    ),
    variables=Variables(
        for_children=("GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NESTED_SESSION", "GEMINI_CLI"),
        locations=("GEMINI_CLI_HOME",),
        login_prefixes=("GEMINI_API_", "GOOGLE_API_KEY"),
        api_keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        logins=("(GEMINI|GOOGLE)_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"),
    ),
    files=Files(
        credentials=(
            *(".gemini/oauth_creds.json", ".gemini/gemini-credentials.json", ".gemini/.env"),
            ".gemini/mcp-oauth-tokens.json",
        ),
        credential_folders=(".gemini",),
        settings=(".gemini",),
        # Not a subagent's, but it must travel with the transcript as theirs do. See `plan.KEPT`.
        subagent_folders=("agent",),
        in_project=(".gemini", ".agents"),
        logins=((".gemini/oauth_creds.json", '"refresh_token"'), (".gemini/.env", "_API_KEY=")),
    ),
    errors=Errors(
        login=("API key not valid", "API_KEY_INVALID"),
        limit=("RESOURCE_EXHAUSTED", "exhausted your", "spending cap"),
        conversation=("input token count .{0,30}exceeds",),
    ),
)

"""The role names the agent, and the agent chooses which of its calls to ask about."""

from pdx.domain.harnesses import Declaration, Tools

DECLARATION = Declaration(
    kind="acp",
    interactive=False,
    partly_gated=True,
    reports_activity=True,
    keeps_transcript=True,
    lists_directory=True,
    # The protocol gives a call a kind and no name. These are the box's names for the kinds.
    tools=Tools(
        shells=("bash",),
        readers=("read",),
        searchers=("grep",),
        writers=(("write", "path"), ("edit", "path")),
        fetchers=("fetch",),
        harmless=("think",),
        path_arguments=("path",),
        edit_arguments=(("oldText", "newText"),),
        summary_arguments=("command", "path", "url", "title"),
    ),
)

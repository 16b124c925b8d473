"""Pi."""

from pdx.harness.protocol import Assignment


def common_flags(assignment: Assignment) -> list[str]:
    choice = assignment.agent.harness
    replace = choice.system_prompt_mode == "replace"
    return [
        *(["--model", choice.model] if choice.model else []),
        *(["--tools", ",".join(choice.tools)] if choice.tools else []),
        "--system-prompt" if replace else "--append-system-prompt",
        str(assignment.files.prompt),
    ]

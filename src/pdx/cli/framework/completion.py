"""Shell completion. The scripts are typer's; on Tab they call the tool with a variable set."""

import os

from typer.completion import shell_complete

from pdx.cli.framework import tree
from pdx.cli.framework.typer_private import completion_init, get_completion_script, install
from pdx.domain.errors import Invalid
from pdx.domain.text import printable

SHELLS = ("bash", "zsh", "fish")


def answer(tool: str, variable: str) -> int:
    completion_init()
    return shell_complete(tree.root(tool), {}, tool, variable, os.environ[variable])


def show(tool: str, variable: str, args: list[str]) -> None:
    print(_script(tool, variable, _shell(args)))


def set_up(tool: str, variable: str, args: list[str]) -> None:
    shell, file = install(_shell(args), tool, variable)
    file.write_text(_script(tool, variable, shell) + "\n")
    print(printable(f"Wrote {file}. {tool} completes in each new {shell}."))


def _script(tool: str, variable: str, shell: str) -> str:
    script = get_completion_script(prog_name=tool, complete_var=variable, shell=shell)
    if shell == "zsh":
        # Loaded from fpath, typer's script spends the first Tab on defining its function.
        function = f"_{tool.replace('-', '_')}_completion"
        script += f'\nif [[ $funcstack[1] == _{tool} ]]; then {function} "$@"; fi'
    return script


def _shell(args: list[str]) -> str:
    # SHELL, not the parent process: in a warm worker that is the server.
    name = " ".join(args) or os.path.basename(os.environ.get("SHELL", ""))
    if name not in SHELLS:
        raise Invalid(f"No completion for the shell {name!r}. Name one of: {', '.join(SHELLS)}.")
    return name

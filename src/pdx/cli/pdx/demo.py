from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Option

from pdx.cli.shared import output
from pdx.domain.errors import PdxError
from pdx.domain.text import printable

if TYPE_CHECKING:
    from rich.console import Console

    from pdx.cli.demo.scratch import Scratch
    from pdx.views.listing import ListedTask

_PAUSE_SECONDS = 0.5


class Answer(TypedDict):
    scripted: bool
    tasks: "list[ListedTask]"
    commits: list[str]


def command(
    keep: Annotated[
        bool, Option("--keep", help="Afterwards, keep the box open for a look until Ctrl-C.")
    ] = False,
    as_json: output.Json = False,
) -> None:
    """Watch scripted agents fix a bug and land a feature.

    The supervisor, the store, tmux and git are real. The agents follow a script, so no model is
    called and no key is needed. It all runs in a scratch directory, on a tmux server of its own,
    and is removed at the end.

    Example:
      pdx demo
    """
    from pdx.cli.demo import scratch, walkthrough
    from pdx.cli.demo.display import Display

    console = output.console()
    console.quiet = as_json
    pause = _PAUSE_SECONDS if console.is_terminal and not as_json else 0
    console.print("Pandora's Box demo", style="bold")
    console.print("The agents are scripted, and no model is called. Everything else is real:")
    console.print("the supervisor, the store, tmux and git, all in a scratch directory.")
    console.print("\nOpening the box…", style="dim")
    with scratch.opened(pause) as box:
        try:
            done = walkthrough.play(box, Display(console), pause)
        except PdxError:
            if keep:
                _linger(console, box)
            raise
        commits = box.git("log", "--no-merges", "--format=%h %s", "main").splitlines()
        if as_json:
            output.ok(**Answer(scripted=True, tasks=done, commits=commits))
        console.print(f"\nAll {len(done)} tasks are done. The shop's main now holds:", style="bold")
        for commit in commits:
            console.print(f"  {printable(commit)}")
        if keep:
            _linger(console, box)
    console.print("\nThe scratch box is gone. For real work, on your own harness: pdx open")


def _linger(console: "Console", box: "Scratch") -> None:
    import shlex
    import signal

    pdx = shlex.quote(str(box.doorway()))
    with suppress(KeyboardInterrupt):
        console.print("\nThe box is still open. In another terminal, try:", style="bold")
        for words in ("status", "task list", "attach"):
            console.print(f"  {pdx} {words}", soft_wrap=True)
        console.print("Ctrl-C closes and removes it.")
        while True:
            signal.pause()

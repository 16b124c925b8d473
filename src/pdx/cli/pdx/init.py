import sys
from contextlib import nullcontext, redirect_stdout
from typing import TypedDict

from pdx.cli.shared import context, output
from pdx.cli.shared.opening import Clean, Nuke, initialise


class Answer(TypedDict):
    data_dir: str
    user_data_dir: str


def command(clean: Clean = False, nuke: Nuke = False, json: output.Json = False) -> None:
    """Make the data dir, the database and the config files.

    Safe to repeat: your own config files are made once and never overwritten. `pdx open` does
    this too. --clean and --nuke refuse while the box is open.

    Example:
      pdx init --data-dir ~/boxes/work
    """
    with redirect_stdout(sys.stderr) if json else nullcontext():
        initialise(clean, nuke)
    paths = context.paths()
    if json:
        output.ok(**Answer(data_dir=str(paths.data), user_data_dir=str(paths.user)))
    else:
        output.say(f"Data dir: {paths.data}\nUser dir: {paths.user}")

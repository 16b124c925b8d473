"""The shell scripts that git runs in the place of a git hook, a filter or a merge driver.

Each has an outer part, which runs as the box and opens only files of the box's own. It hands the
inner part to `enter`, which runs it in the sandbox. Answers come back on stdout.
"""

import re
import shlex
from pathlib import Path

from pdx.workspace import git

# The variable that defines `enter`. That lists the sandbox's variables, so it is in no file.
ENTER = "PDX_ENTER"
WITH_MESSAGE = ("prepare-commit-msg", "commit-msg")
_MESSAGE_BYTES = 1 << 20
_GIT = f"git {' '.join(git.NO_HOOKS)}"
_PLACEHOLDER = re.compile(r"%([%fOABLPSXY])")
_SIDES = "OAB"

_QUOTED = r"""quoted() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }"""
_NOTE_STATE = f"""
cp -p "$(git rev-parse --git-path index)" "$here/index" &&
  tree=$(GIT_INDEX_FILE="$here/index" {_GIT} write-tree) &&
  head=$(git rev-parse HEAD) || exit
merging=$(git rev-parse --quiet --verify MERGE_HEAD)
"""
_TAKE_STATE = f"""
own=$(git rev-parse --absolute-git-dir) && {_GIT} update-ref --no-deref HEAD "$1" &&
  {_GIT} read-tree --reset -u --no-recurse-submodules "$2" </dev/null >&2 || exit
rm -f "$own/MERGE_HEAD"
[ -z "$3" ] || echo "$3" >"$own/MERGE_HEAD"
shift 3
"""
_RUN_HOOK = '[ ! -x "$hook" ] || "$hook" "$@" >&2'
_ON_MESSAGE = f"""
cat >"$own/COMMIT_EDITMSG"
shift
set -- "$own/COMMIT_EDITMSG" "$@"
{_RUN_HOOK} && cat "$own/COMMIT_EDITMSG"
"""


def plain_hook(folder: Path, name: str, file: Path, uploads: bool) -> str:
    """Runs `file`, in a checkout that it can only read."""
    return _hook(folder, name, "", shlex.join(["sh", "-c", '"$0" "$@"', str(file)]), uploads)


def twin_hook(folder: Path, name: str, uploads: bool) -> str:
    """Brings the twin to what git is about to commit or push, and runs the twin's git hook."""
    find = f'hook="$(git rev-parse --git-path hooks)/{name}"'
    inner = "\n".join([_TAKE_STATE, find, _ON_MESSAGE if name in WITH_MESSAGE else _RUN_HOOK])
    command = f'sh -c {shlex.quote(inner)} {name} "$head" "$tree" "$merging"'
    if name not in WITH_MESSAGE:
        return _hook(folder, name, _NOTE_STATE, command, uploads)
    back = f'head -c {_MESSAGE_BYTES} "$here/answer" >"$1"'
    return _script(folder, f'{_NOTE_STATE}enter {command} "$@" <"$1" >"$here/answer" && {back}')


def _hook(folder: Path, name: str, first: str, command: str, uploads: bool) -> str:
    if name != "pre-push":
        return _script(folder, f'{first}enter {command} "$@"')
    # A remote's address may hold a login.
    bare = r"""bare() { printf %s "$1" | sed -e 's|://[^/]*@|://|' -e 's|?.*||'; }"""
    judge = f'enter {command} "$(bare "$1")" "$(bare "$2")" <"$here/refs"'
    upload = ' && git lfs pre-push "$@" <"$here/refs"' if uploads else ""
    return _script(folder, f'{bare}\ncat >"$here/refs" || exit\n{first}{judge}{upload}')


def as_it_is(folder: Path, command: str) -> str:
    """For a command that has no placeholders."""
    inner = shlex.join(["sh", "-c", f'{command} "$@"', "hook"])
    return _script(folder, f'enter {inner} "$@"')


def filter_(folder: Path, command: str) -> tuple[str, str]:
    """The script, and the placeholders that git is to pass it."""
    letters = "f" * ("%f" in command)
    inner = shlex.join(["sh", "-c", _filled(command, letters), "filter"])
    return _script(folder, f'enter {inner} "$@"'), _spelled(letters)


def merge_driver(folder: Path, command: str) -> tuple[str, str]:
    """The script, and the placeholders that git is to pass it."""
    letters = _SIDES + "".join(each for each in "LPSXY" if f"%{each}" in command)
    sides = shlex.quote(str(sides_folder(folder)))
    inner = f"""
work=$(mktemp -d) && cp {sides}/* "$work" || exit
shift 3
set -- "$work/O" "$work/A" "$work/B" "$@"
({_filled(command, letters)}) >&2
status=$?
cat "$work/A" && rm -rf "$work" && exit $status
"""
    outer = f"""
cat "$1" >{sides}/O && cat "$2" >{sides}/A && cat "$3" >{sides}/B || exit
enter {shlex.join(["sh", "-c", inner, "driver"])} "$@" >"$here/answer"
status=$?
cat "$here/answer" >"$2" && exit $status
"""
    return _script(folder, outer), _spelled(letters)


def sides_folder(folder: Path) -> Path:
    """Where a merge driver reads the three versions of a file."""
    return folder / "sides"


def _filled(command: str, letters: str) -> str:
    """A line that fills in the placeholders from its arguments, as git would, and runs it.

    Left to git, a file's name would land in the middle of the outer part's quotes.
    """
    parts = []
    for at, piece in enumerate(_PLACEHOLDER.split(command)):
        if at % 2 and piece in letters:
            parts.append(f'"$(quoted "${letters.index(piece) + 1}")"')
        else:
            parts.append(shlex.quote(f"%{piece.strip('%')}" if at % 2 else piece))
    return f'{_QUOTED}\nline={"".join(parts)}\nset --\neval "$line"'


def _spelled(letters: str) -> str:
    return "".join(f" %{each}" for each in letters)


def _script(folder: Path, body: str) -> str:
    return f'#!/bin/sh\nhere={shlex.quote(str(folder))}\neval "${ENTER}"\n{body}\n'

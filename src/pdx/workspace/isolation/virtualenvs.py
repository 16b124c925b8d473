"""Reading a check for a Python that can be neither aimed nor watched, such as `python -I`."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pdx.system.text import start_of

# Flags or a cleared environment make Python ignore every variable.
_DEAF = re.compile(
    r"(?i:python[\d.]*|\$[({]?py\w*[)}]?)[\"']?(?: +-[A-Za-z]+)*? +-[bBdOqsSuvP]*[IE]"
    r"|\benv +(?:-i|- |--ignore-environment)"
)
# A PYTHONPATH of its own loses our `sitecustomize`, and then bytecode is the only witness.
_OWN_PATH = re.compile(r"PYTHONPATH *:?=(?!\S*\$[({]?PYTHONPATH)|(?:unset|-u) +PYTHONPATH")
_NO_BYTECODE = re.compile(r"PYTHONDONTWRITEBYTECODE|PYTHONPYCACHEPREFIX| -[bdOqsuvP]*B\b")
_RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "$(MAKE)": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_WORD = re.compile(r"""[^\s"'=:;,&|<>`@][^\s"'=:;,&|<>`]*""")
_VARIABLE = re.compile(r"\$[({]?(\w+)[)}]?")
_QUOTED_PATH = re.compile(r"""["'](/[^"'\n]+)["']""")
_LARGEST_SCRIPT = 256 * 1024
_MOST_SCRIPTS = 50


def unwatched_editables(checkout: Path, argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """If the check may start such a Python, where the editable installs in its reach point."""
    text = "\n".join(_scripts(checkout, argv))
    if not (_DEAF.search(text) or (_OWN_PATH.search(text) and _NO_BYTECODE.search(text))):
        return []
    places = set()
    for word in {*argv, *_WORD.findall(text)}:
        spelled = os.path.expanduser(_VARIABLE.sub(lambda found: env.get(found[1], ""), word))
        places.add(checkout / spelled)
        if re.fullmatch(r"python[\d.]*|pytest", spelled):
            places.add(Path(shutil.which(spelled, path=env.get("PATH")) or "/"))
    homes = {home for place in places for home in (place, *place.parents[:2])}
    return [path for home in homes for path in _editables(home)]


def _scripts(checkout: Path, argv: Sequence[str]) -> Iterator[str]:
    """The command, the recipes and shell scripts that it names, and so on."""
    pending, seen = [" ".join(argv)], set[str]()
    while pending and len(seen) < _MOST_SCRIPTS:
        yield (text := pending.pop())
        for word in _WORD.findall(text):
            recipes = _RECIPES.get(os.path.basename(word))
            for name in set(recipes or [word]) - seen:
                if script := _script(checkout / name, is_recipe=bool(recipes)):
                    seen.add(name)
                    pending.append(script)


def _script(file: Path, is_recipe: bool) -> str | None:
    with suppress(OSError, ValueError):
        if file.is_file() and file.stat().st_size <= _LARGEST_SCRIPT:
            text = start_of(file, _LARGEST_SCRIPT).decode(errors="replace")
            if is_recipe or file.suffix in (".sh", ".mk") or re.match(r"#!.*sh\b", text):
                return re.sub(r"(?m)^\s*#.*", "", text)
    return None


def _editables(home: Path) -> Iterator[str]:
    with suppress(OSError, ValueError):
        for site in home.glob("lib/python*/site-packages"):
            for file in (*site.glob("*.pth"), *site.glob("_*editable*.py")):
                text = os.fsdecode(start_of(file, _LARGEST_SCRIPT))
                yield from (line for line in text.splitlines() if line.startswith("/"))
                yield from _QUOTED_PATH.findall(text)

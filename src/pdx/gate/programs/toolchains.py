"""Commands that print where a toolchain keeps its code, as in `grep -r x $(go env GOMODCACHE)`."""

import re

from pdx.gate.call import Call
from pdx.gate.programs.registry import name_set
from pdx.gate.shell.state import TOOLCHAIN

VARIABLES = ("GOROOT", "GOPATH", "GOMODCACHE", "JAVA_HOME", "GEM_HOME", "RUSTUP_HOME")
_PYTHON_PLACE = (
    r"[\w.]+\.__(file__|path__\[0\])|site\.getsitepackages\(\)\[0\]|sys\.(base_)?prefix"
    r"|sysconfig\.get_path(\(['\"]\w+['\"]\)|s\(\)\[['\"]\w+['\"]\])"
)
# None of these folders holds a login. GOBIN is left out: it is empty unless set.
_QUESTION = (
    r"go env GO(MODCACHE|ROOT|PATH|CACHE|TOOLDIR)|go list( -m)? -f[ =]\{\{ ?\.Dir ?\}\}( \S+)*"
    r"|(npm|pnpm) root( -g| --global)?|pnpm store path|yarn (cache|global) dir"
    r"|rustc( \+\S+)? --print[ =]sysroot|rustup show home|gem env(ironment)? (gemdir|home)"
    r"|bundler? (show \w\S*|info (--path \S+|\S+ --path))|(pip|uv) cache dir|uv (python|tool) dir"
    r"|poetry env info (-p|--path)|pipenv --venv|brew --(prefix|cellar)( \S+)?"
    r"|xcrun --show-sdk-path|pkg-config --variable[ =](includedir|libdir|prefix) \S+"
    r"|(cc|gcc|clang) -print-(file-name=include|resource-dir)"
    rf"|python -c (import [\w., ]+; ?)+print\((os\.path\.dirname\()?({_PYTHON_PLACE})\)?\)"
)
_MOVES_ONE = re.compile(
    r"(?i)GO[A-Z]+|(npm|pnpm|yarn|gem|bundle|rustup|pip|uv|poetry|pipenv|pkg)_\w+|PYTHON\w+"
)
_ASKED = name_set(
    """go npm pnpm yarn rustc rustup gem bundle bundler pip uv poetry pipenv brew xcrun pkg-config
    cc gcc clang python"""
)


def answer(call: Call) -> None:
    if call.name in _ASKED and re.fullmatch(_QUESTION, " ".join([call.name, *call.args])):
        given = (name for name, value in call.state.variables.items() if value != TOOLCHAIN)
        if not any(map(_MOVES_ONE.fullmatch, given)):
            names_a_file = "__file__" in call.args[-1] and "dirname" not in call.args[-1]
            call.output = f"{TOOLCHAIN}/__init__.py" if names_a_file else TOOLCHAIN

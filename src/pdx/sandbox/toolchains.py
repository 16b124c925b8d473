"""Where the programs on PATH are installed, so that a sandbox can show them and nothing near."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from pdx.sandbox.resolving import Resolver
from pdx.sandbox.variables import looks_secret
from pdx.system.text import start_of

_LINUX = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /var/lib/dpkg
    /var/lib/ca-certificates /nix/store /nix/var/nix/profiles /gnu/store /run/current-system
    /etc/resolv.conf
"""
_MACOS = """
    /usr /bin /sbin /etc /opt /System/Library /System/Cryptexes /System/Volumes/Preboot /Library
    /Applications /var/db /var/select /var/run/resolv.conf /nix/store /nix/var/nix/profiles
"""
# Version managers, under the home. Their shims find the real program in there.
_MANAGERS = """
    .pyenv .rbenv .nodenv .goenv .nvm .volta .asdf .sdkman .rustup .ghcup .opam
    .local/share/mise .local/share/fnm .local/share/pnpm .local/share/uv/python
    .local/share/uv/tools .tool-versions .config/mise/config.toml
"""
# These say which mirror to download from.
_MIRRORS = ".config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env"
# Each names such a folder, or certificates that the machine's downloads need.
_NAMED_BY = """
    PYENV_ROOT RBENV_ROOT NVM_DIR FNM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR SDKMAN_DIR RUSTUP_HOME
    MISE_DATA_DIR UV_PYTHON_INSTALL_DIR GOROOT JAVA_HOME DOTNET_ROOT GEM_HOME HOMEBREW_PREFIX
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT
    GIT_SSL_CAINFO
"""
# One of these beside `bin` shows an installation: virtualenv, conda, Homebrew, Node, Rust, Go,
# Ruby, Java or Python.
_SIGNS = "pyvenv.cfg conda-meta Cellar lib/node_modules lib/rustlib pkg/tool lib/ruby lib/modules"
# In an installation, these hold logins, or the data and sockets of servers.
_PRIVATE = "etc/npmrc .condarc pip.conf var/run var/lib var/mysql var/postgres"
_SETTINGS_BYTES = 65536


def system() -> list[Path]:
    return list(map(Path, (_MACOS if sys.platform == "darwin" else _LINUX).split()))


def find(env: Mapping[str, str], home: Path, data: Path) -> list[Path]:
    """Beyond the system. Nothing in `data` counts, since runs write there."""
    managed = [home / name for name in _MANAGERS.split()]
    managed += [Path(env[name]) for name in _NAMED_BY.split() if os.path.isabs(env.get(name, ""))]
    found = [path for path in managed if os.path.exists(path) and not _is_wide(path, home)]
    known = tuple(f"{path}/" for path in (*system(), *found, data, os.path.realpath(data)))
    for entry in dict.fromkeys(env.get("PATH", "").split(os.pathsep)):
        is_new = entry == "/usr/local/bin" or not f"{entry}/".startswith(known)
        if is_new and os.path.isabs(entry) and os.path.isdir(entry):
            found += _of_folder(Path(os.path.normpath(entry)), home, known)
    # A link leads to a program by its real path, and the home may be a link itself.
    real = Resolver().real
    real_wide = [real(each) for each in _wide(home.absolute())]
    return [
        path
        for path in dict.fromkeys([*found, *_ours(home)])
        if not _is_wide(path, home) and not _holds(real(path.absolute()), real_wide)
    ]


def mirror_settings(home: Path) -> Iterator[Path]:
    """Those that hold no login."""
    for file in (home / name for name in _MIRRORS.split()):
        with suppress(OSError):
            text = start_of(file, _SETTINGS_BYTES).decode("latin-1")
            if len(text) < _SETTINGS_BYTES and not looks_secret(text, text):
                yield file


def private_parts(installations: list[Path]) -> list[Path]:
    parts = (f"{root}/{part}" for root in installations for part in _PRIVATE.split())
    return [Path(part) for part in parts if os.path.exists(part)]


def _ours(home: Path) -> Iterator[Path]:
    yield from (Path(sys.executable), Path(__file__).parents[1], Path(os.__file__).parent)
    # In an editable install this is a link out of the package.
    yield Path(__file__).parents[1] / "resources"
    yield from map(Path, (sys.prefix, sys.base_prefix))
    yield from (Path(entry) for entry in sys.path if entry.endswith("-packages"))


def _of_folder(folder: Path, home: Path, known: tuple[str, ...]) -> Iterator[Path]:
    if _is_wide(folder, home) or os.path.exists(folder / ".git") or _leaves_its_repo(folder, home):
        return
    yield folder
    yield from _installation(folder, home)
    if folder.name == "shims":
        yield folder.parent
    if folder == home / ".local/bin":
        yield home / ".local/lib"
    with suppress(OSError), os.scandir(folder) as programs:
        for link in [each.path for each in programs if each.is_symlink()]:
            program = os.path.realpath(link)
            is_elsewhere = not program.startswith((*known, f"{folder}/"))
            if is_elsewhere and os.path.isfile(program) and os.access(program, os.X_OK):
                yield Path(link)
                yield from _installation(Path(program).parent, home)


def _installation(programs: Path, home: Path) -> Iterator[Path]:
    """All that the programs of this folder were installed with."""
    if "node_modules" in programs.parts:
        yield Path(*programs.parts[: programs.parts.index("node_modules") + 1])
        return
    root = programs.parent
    signs = (os.path.exists(f"{root}/{sign}") for sign in _SIGNS.split())
    if not (any(signs) or glob(f"{escape(str(root))}/lib/python3*/os.py")):
        return
    # Homebrew's prefix can be a repo. Any other repo is somebody's work.
    if os.path.exists(root / ".git") and not os.path.exists(root / "Cellar"):
        return
    yield root
    with suppress(OSError, ValueError):
        for line in start_of(root / "pyvenv.cfg", _SETTINGS_BYTES).decode().splitlines():
            key, _, value = (part.strip() for part in line.partition("="))
            base = Path(value)
            if key == "home" and base.is_absolute() and not (base.parent / "pyvenv.cfg").exists():
                yield from _installation(base, home)


def _leaves_its_repo(folder: Path, home: Path) -> bool:
    """An agent may have made it a link, and would so choose what later sandboxes show."""
    real = Path(os.path.realpath(folder))
    repos = (up for up in folder.parents if not _is_wide(up, home) and os.path.exists(up / ".git"))
    return real != folder and any(not real.is_relative_to(up.resolve()) for up in repos)


def _is_wide(path: Path, home: Path) -> bool:
    """Whether it holds much besides programs."""
    return _holds(str(path), _wide(home))


def _wide(home: Path) -> tuple[str, ...]:
    return (str(home), f"{home}/.local/share", f"{home}/.config", "/tmp", "/var/tmp", "/run")


def _holds(folder: str, places: Iterable[str]) -> bool:
    return any(f"{each}/".startswith(f"{folder.rstrip('/')}/") for each in places)

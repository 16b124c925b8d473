"""The variables that reach a confined program."""

import fnmatch
import os
import re
import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from pdx.sandbox.confinement import Confinement

# What shells, builds and toolchains go by.
_USUAL = """
    PATH HOME USER LOGNAME SHELL PWD TMPDIR TZ LANG LANGUAGE LC_* TERM COLORTERM TERMINFO*
    NO_COLOR FORCE_COLOR CI SOURCE_DATE_EPOCH
    SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE GIT_SSL_CAINFO NIX_SSL_CERT_FILE
    GIT_AUTHOR_* GIT_COMMITTER_* EMAIL
    CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH MAKEFLAGS
    PKG_CONFIG_PATH CMAKE_* SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET
    PYTHON* VIRTUAL_ENV PYENV_* PIP_* UV_* POETRY_* CONDA_* MAMBA_*
    NODE_* NVM_* FNM_* VOLTA_HOME PNPM_HOME BUN_INSTALL COREPACK_* YARN_*
    NPM_CONFIG_* npm_config_*
    CARGO_* RUSTUP_* RUSTFLAGS RUST_* GOROOT GOFLAGS GOPROXY GOPRIVATE GONOSUMDB GOSUMDB
    GOTOOLCHAIN CGO_* JAVA_HOME SDKMAN_DIR DOTNET_ROOT GEM_HOME GEM_PATH RBENV_*
    MISE_* ASDF_* HOMEBREW_PREFIX HOMEBREW_CELLAR
"""
# With no way to them there is no network, so a login in one of these passes too.
PROXIES = tuple(
    spelled(f"{scheme}_proxy")
    for scheme in ("http", "https", "all", "no")
    for spelled in (str.lower, str.upper)
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)|(^|_)KEY", re.IGNORECASE)
_LOGIN_IN_ADDRESS = re.compile(r"://[^/\s]*@")
_UV_PYTHONS = "UV_PYTHON_INSTALL_DIR"
# Each with its folder in a sandbox's own cache. Most tools follow the first.
_CACHES = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    # `uvx` locks this folder even to run a tool that it does not install.
    "UV_TOOL_DIR": "uv-tools",
    "POETRY_CACHE_DIR": "poetry",
    "CONDA_PKGS_DIRS": "conda",
    "npm_config_cache": "npm",
    "NPM_CONFIG_CACHE": "npm",
    "pnpm_config_store_dir": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "COREPACK_HOME": "corepack",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    # A set-up's virtualenv must still be there for the run, and the home is thrown away.
    "WORKON_HOME": "pipenv",
    "HATCH_DATA_DIR": "hatch",
}


def of_cache(cache: Path, env: Mapping[str, str], home: Path) -> dict[str, str]:
    moved = {name: str(cache / folder) for name, folder in _CACHES.items()}
    # Before version 11, pnpm goes by npm's names. npm warns of this one at every call.
    if shutil.which("pnpm", path=env.get("PATH", "")):
        moved["npm_config_store_dir"] = moved["pnpm_config_store_dir"]
    # uv keeps its Pythons in one folder: the person's, to read, or else one to download into.
    theirs = Path(env.get(_UV_PYTHONS) or home / ".local/share/uv/python")
    return moved if os.path.isdir(theirs) else moved | {_UV_PYTHONS: str(cache / "uv-python")}


def inside(confinement: Confinement, env: Mapping[str, str]) -> dict[str, str]:
    usual, asked = _any_of(tuple(_USUAL.split())), _any_of((*PROXIES, *confinement.variables))
    passed = {
        name: value
        for name, value in env.items()
        if asked.match(name) or (usual.match(name) and not looks_secret(name, value))
    }
    return {**passed, **confinement.env}


@lru_cache(maxsize=16)
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


def looks_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _LOGIN_IN_ADDRESS.search(value))

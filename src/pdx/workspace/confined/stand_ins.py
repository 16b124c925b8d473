"""The box's own git runs no git hook, filter or merge driver as it is, but a confined stand-in.

Any of them may run code from the tree. git itself stays outside, where it can sign and push.
"""

import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pdx.config.load import Config
from pdx.domain.errors import PdxError
from pdx.sandbox import availability, clearing, entering, policy
from pdx.sandbox.confinement import Confinement
from pdx.system import commands
from pdx.system.files import private_dir, write_atomic
from pdx.workspace import git
from pdx.workspace.clones import reach as clone_reach
from pdx.workspace.confined import reach, scripts
from pdx.workspace.isolation import running

_COMMITTING = ("pre-merge-commit", "pre-commit", *scripts.WITH_MESSAGE)
# The git hooks that can refuse each command. Those that only hear of it afterwards are not run.
_JUDGES = {"push": ("pre-push",), **dict.fromkeys(("commit", "merge", "cherry-pick"), _COMMITTING)}
_OF_REFS = "reference-transaction"
_MERGING = {"merge", "cherry-pick", "merge-tree"}
_WITHOUT_FILES = {"branch", "fetch", "push", "symbolic-ref", "update-ref", "ls-remote"}
_KEYS = (
    r"^(core\.hookspath|filter\..*\.(clean|smudge|process)|merge\..*\.driver|hook\..*\.command)$"
)
# These run nothing of the tree. Git LFS also needs the person's login.
_HARMLESS = re.compile(
    r"|cat|true|false|git-lfs (filter-process( --skip)?|(clean|smudge)( --skip)? -- %f)"
)
_ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class _Wanted:
    """What one git command would run."""

    hooks: tuple[str, ...]
    # The repo's own folder of git hooks.
    hooks_folder: Path
    # Commands, by their key in git's settings.
    configured: dict[str, str]
    uses_lfs: bool


@contextmanager
def around(
    config: Config, place: Path, command: str | None, env: Mapping[str, str], hooks: bool = True
) -> Iterator[dict[str, str]]:
    """The environment for one git command, in a place that no confined code has written."""
    twin = git.twin(place)
    wanted = _wanted(place, command, hooks, has_twin=twin is not None)
    settings = {"core.hooksPath": os.devnull, "core.fsmonitor": ""}
    if not wanted.hooks and not wanted.configured:
        yield _with_settings(env, settings)
        return
    with _folder(config) as folder:
        enter = _enter(config, place, folder, wanted, twin)
        settings |= _write(folder, wanted, has_twin=twin is not None)
        yield _with_settings(env, settings) | {scripts.ENTER: enter}


def announce(config: Config, checkout: Path, name: str, *args: str) -> None:
    """Run a git hook whose answer does not count, in the person's checkout."""
    wanted = _Wanted((name,), git.hooks_dir(checkout), {}, uses_lfs=False)
    with suppress(PdxError), _folder(config) as folder:
        env = git.environment() | {scripts.ENTER: _enter(config, checkout, folder, wanted, None)}
        _write(folder, wanted, has_twin=False)
        commands.run([str(folder / "hooks" / name), *args], timeout=git.SLOW, env=env)


def _wanted(place: Path, command: str | None, hooks: bool, has_twin: bool) -> _Wanted:
    listed = git.ask(place, "config", "-z", "--get-regexp", _KEYS) or ""
    values = dict(entry.partition("\n")[::2] for entry in listed.split("\0") if entry)
    folder = _hooks_folder(place, values.pop("core.hookspath", None))
    judges = _JUDGES.get(command or "", ()) if hooks else ()
    if hooks and not has_twin:
        judges = tuple(name for name in (*judges, _OF_REFS) if git.is_hook(folder / name))
    kinds = {"filter": command not in _WITHOUT_FILES, "merge": command in _MERGING, "hook": True}
    configured = {
        key: value
        for key, value in values.items()
        if kinds[key.partition(".")[0]] and not _HARMLESS.fullmatch(value)
    }
    return _Wanted(judges, folder, configured, "filter.lfs.clean" in values)


def _hooks_folder(place: Path, setting: str | None) -> Path:
    """As a rule it starts no process."""
    if setting is None and (own := git.linked_dir(place) or place / ".git").is_dir():
        return git.common_dir(own) / "hooks"
    return git.hooks_dir(place)


@contextmanager
def _folder(config: Config) -> Iterator[Path]:
    """Not in the system's temp dir, where git would pass over a git hook that may not be run."""
    home = private_dir(config.paths.data.resolve() / "sandbox" / "stand-ins")
    for old in home.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                clearing.remove(old)
    folder = Path(tempfile.mkdtemp(dir=home))
    try:
        yield folder
    finally:
        clearing.remove(folder)


def _enter(config: Config, place: Path, folder: Path, wanted: _Wanted, twin: Path | None) -> str:
    """The definition of the shell function that runs its arguments in the sandbox."""
    if twin:
        with running.call(
            config.paths, git.persons_checkout(git.main_checkout(place)), twin
        ) as call:
            env = call.environment()
            call.note_secrets(env)
            confinement = call.confinement((), env)
        assert confinement
    else:
        env = {k: v for k, v in git.environment().items() if not k.startswith(("PITHOS_", "PDX_"))}
        confinement = _read_only(config, place, folder, wanted, env)
    confinement = confinement.plus(
        read=[private_dir(scripts.sides_folder(folder))], env={"GIT_LFS_SKIP_PUSH": "1"}
    )
    confined = entering.confine(confinement, [], env)
    words = ["/usr/bin/env", "-i", *map("=".join, confined.env.items()), *confined.argv]
    # The outer parts start in a checkout, where a relative entry would find the tree's programs.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return f'PATH={shlex.quote(path)}\nenter() {{ {shlex.join(words)} "$@"; }}'


def _read_only(
    config: Config, place: Path, folder: Path, wanted: _Wanted, env: Mapping[str, str]
) -> Confinement:
    """It may be the person's own checkout, with their secrets in it. So there is no network."""
    availability.require(config, os.environ)
    data, scratch = config.paths.data, folder / "tmp"
    usual = policy.build(config, os.environ, cwd=data, scratch=scratch, cache=scratch)
    confinement = replace(usual, cwd=scratch, network="none").plus(variables=git.UNATTENDED)
    checkout = git.top_level(place)
    if checkout:
        theirs = git.persons_checkout(git.main_checkout(checkout))
        shown = replace(confinement, cwd=checkout).plus(
            read=reach.borrowed(theirs, usual.home, data)
        )
        confinement = clone_reach.of_checkout(shown, checkout, folder / "repo", env)
    if not wanted.hooks:
        return confinement
    hooks = Path(os.path.normpath(wanted.hooks_folder))
    if checkout and ".git" in hooks.parts:
        return confinement.plus(read=[_copy_of_hooks(folder, hooks)])
    return confinement.plus(read=[] if checkout and hooks.is_relative_to(checkout) else [hooks])


def _copy_of_hooks(folder: Path, hooks: Path) -> Path:
    """The git dir is out of sight. A link is kept one, so it leads only where the sandbox may."""
    copy = private_dir(folder / "theirs")
    for hook in hooks.iterdir():
        if hook.is_symlink():
            (copy / hook.name).symlink_to(os.path.normpath(hooks / hook.readlink()))
        elif hook.is_file():
            shutil.copy(hook, copy)
        else:
            shutil.copytree(hook, copy / hook.name, symlinks=True)
    return copy


def _write(folder: Path, wanted: _Wanted, has_twin: bool) -> dict[str, str]:
    """Write the stand-ins, and return the settings that make git run them."""
    hooks = private_dir(folder / "hooks")
    source = folder / "theirs" if (folder / "theirs").exists() else wanted.hooks_folder
    for name in wanted.hooks:
        if has_twin:
            text = scripts.twin_hook(folder, name, wanted.uses_lfs)
        else:
            text = scripts.plain_hook(folder, name, source / name, wanted.uses_lfs)
        write_atomic(hooks / name, text, 0o700)
    settings = {"core.hooksPath": str(hooks)}
    for count, (key, command) in enumerate(wanted.configured.items()):
        file = folder / f"stand-in-{count}"
        line = f"/bin/sh {shlex.quote(str(file))}"
        if key.endswith((".command", ".process")):
            text = scripts.as_it_is(folder, command)
        else:
            make = scripts.merge_driver if key.startswith("merge.") else scripts.filter_
            text, placeholders = make(folder, command)
            line = line.replace("%", "%%") + placeholders
        write_atomic(file, text)
        settings[key] = line
    return settings


def _with_settings(env: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """They outrank every file, and give way to the command's own `-c`."""
    given = env.get("GIT_CONFIG_COUNT", "")
    first, added = int(given) if given.isdecimal() else 0, dict[str, str]()
    for count, (key, value) in enumerate(settings.items(), first):
        added |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
    return {**env, **added, "GIT_CONFIG_COUNT": str(first + len(settings))}

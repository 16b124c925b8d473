"""Commands that change a repo's settings or git hooks, which a worktree shares with its repo."""

import os
import re
from collections.abc import Sequence

from pdx.gate import places, repository
from pdx.gate.call import Call, options
from pdx.gate.programs.registry import by_name
from pdx.gate.shell.state import known
from pdx.gate.situation import within

RUNS_CODE = re.compile(
    r"core\.(pager|editor|sshcommand|fsmonitor|askpass)|sequence\.editor|pager\..*|diff\.external"
    r"|.*\.(command|cmd|textconv|driver|clean|smudge|process|helper|program|uploadpack)"
)
_REROUTES = re.compile(r"core\.(hookspath|worktree)|(alias|include|includeif|remote|url|push)\..*")
_CONFIG_VERBS = ("get", "list", "set", "unset", "edit", "rename-section", "remove-section")
# Each git command's actions that write the settings or the hooks.
_GIT_ACTIONS = {
    "remote": "add set-branches",
    "lfs": "install uninstall update",
    "maintenance": "start stop register unregister",
    "sparse-checkout": "init set disable",
    "submodule": "deinit sync set-url",
}
# Tools that install git hooks or filters, each with a pattern for the arguments that do so.
INSTALLERS = by_name(
    {
        "pre-commit pre_commit prek lefthook dvc ggshield captainhook": r"(.* )?(un)?install( .*)?",
        "husky": r"(?!add|set).*",
        "simple-git-hooks": r".*",
        "overcommit nbstripout": r"(.* )?(-i|--(un)?install)( .*)?",
        "gitlint cog": r"(un)?install-hook.*",
        "nbdime": r"config-git.*",
    }
)
_HOOK_TASK = re.compile(
    r"(install|setup)[-_:](git[-_]?)?hooks|(git[-_]?)?hooks[-_:](install|setup)"
)


def repository_directory(call: Call) -> str:
    """Where git starts to look for the repo."""
    given = call.state.variables.get("GIT_DIR")
    return call.resolve(given) if given else call.state.cwd


def common_dir(call: Call) -> str:
    here = call.resolve(repository_directory(call))
    made = [path for path in call.inquiry.repositories if within(here, path)]
    if made:
        return call.inquiry.repositories[max(made, key=len)]
    return call.resolve(repository.common_dir(here)) if known(here) else here


def changes_shared(call: Call) -> None:
    common, where = common_dir(call), call.where
    if not known(common) or within(common, where.root) or not os.path.isdir(common):
        return
    if within(call.resolve("."), where.root) or not places.is_scratch(common, where):
        call.flag("git-internals", f"every checkout of the repo shares those in {common}")


def config(call: Call, args: list[str], trees: Sequence[str] = ()) -> None:
    parsed = options(args, "-f --file --type --default --comment --value")
    verb = next((word for word in parsed.operands[:1] if word in _CONFIG_VERBS), "")
    operands, files = parsed.operands[bool(verb) :], parsed.values("-f --file")
    edits = (
        parsed.has("--unset --unset-all --remove-section -e --edit") or verb in _CONFIG_VERBS[2:]
    )
    if (len(operands) < 2 and not edits) or parsed.has(
        "--get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool"
    ):
        call.mention(*files)
        return
    if parsed.has("--global --system"):
        call.flag("outside-scope", "it changes git's settings for every repository")
    elif not files and not parsed.has("--worktree"):
        changes_shared(call)
    call.touch("write", *files or trees or ["."])
    key = "".join(operands[:1]).lower()
    if RUNS_CODE.fullmatch(key) or _REROUTES.fullmatch(key) or not known(key):
        call.flag("git-internals", f"{key} changes what git runs or where it sends")


def git_action(call: Call, verb: str, action: str, args: list[str]) -> None:
    if action not in _GIT_ACTIONS.get(verb, "").split():
        return
    changes_shared(call)
    local = {"--local", "--worktree"} & set(args) or action == "update"
    if verb == "maintenance" or (verb == "lfs" and not local):
        call.flag("outside-scope", "it changes git's settings for every repository")


def tool(call: Call) -> None:
    """A project's tool or task runner, which may install git hooks."""
    if call.name in INSTALLERS:
        installs = re.fullmatch(INSTALLERS[call.name], " ".join(call.args))
    else:
        names = (os.path.splitext(os.path.basename(word))[0] for word in call.argv[:3])
        installs = next(filter(None, map(_HOOK_TASK.fullmatch, names)), None)
    if installs:
        changes_shared(call)

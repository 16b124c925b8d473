"""The box's own commands, its terminals, and other agents."""

import os
import re

from pdx.config.harnesses import declared
from pdx.domain.roles import PANDORA
from pdx.gate import places
from pdx.gate.call import Call, options
from pdx.gate.programs.registry import always, knows
from pdx.gate.shell.state import UNKNOWN, exact, known
from pdx.gate.withholding import local_only

_PDX = {
    "person-only": """approve, deny, dismiss, ui, resume, budget raise, land, host give-up,
        proposal approve, proposal reject,
        suggestion accept, suggestion dismiss, task allow-cloud, skill rollback, role add""",
    "box-process": "close, daemon stop, daemon restart, daemon run",
    "box-files": "restore, import",
    "identity": "hook",
    "box-config": "init, open, service, mcp, discord, daemon start, schedule add, monitor add",
    "ordinary": """status, report, search, graph, cost, doctor, approvals, diff, show,
        gate, recipe list, recipe show, recipe run, task list, task show, task edit,
        run list, run show, run transcript, daemon status, daemon logs, schedule list, budget,
        budget show, monitor list, worktree list, repo list, service status, help,
        proposal, proposal list, proposal show,
        suggestion, suggestion list, host list, host check, skill list, skill show""",
    "operator": """add, tell, attach, promote, demote, pause, task, run, schedule, recipe, monitor,
        worktree, repo, intake, notify, backup, export, demo, undo, send-back, skill""",
}
_PITHOS = {
    "identity": "run upsert",
    "box-files": "events prune",
    "operator": "run cleanup, run interrupt, run timeout, run launch-abort",
}
# Ordinary for other roles, and they change or make work.
_STEERING = {("task", "cancel"), ("task", "supersede"), ("task", "edit"), ("recipe", "run")}
_TMUX_LOOKS = re.compile(
    r"ls|list-.*|ls[cpw]|has(-session)?|capture-?p(ane)?|show.*|info|display(-message)?"
)
_ZELLIJ_LOOKS = re.compile(r"ls|la|list-(sessions|aliases)|help")
_TMUX_SECRETS = re.compile(r"show-?(e|b).*|lsb|list-b.*")


def _index(table: dict[str, str]) -> dict[tuple[str, ...], str]:
    return {tuple(c.split()): rule for rule, commands in table.items() for c in commands.split(",")}


_RULES = {"pdx": _index(_PDX), "pithos": _index(_PITHOS)}


@knows("pdx pithos pandora-spawn")
def _box(call: Call) -> None:
    name = call.name
    parsed = options(call.args, "--data-dir --run --attach --in --path")
    words = tuple(parsed.operands[:2])
    for variable, value in call.where.identity.items():
        if call.state.get(variable) != value:
            # Under another config, no repo would be local only.
            dodges = variable == "PITHOS_RUN_ID" or call.where.is_screened
            call.flag("identity" if dodges else "box-config", f"it changes {variable}")
    if call.args[-1:] in (["--help"], ["-h"]) and call.args[:-1] == parsed.operands:
        return
    if not words or name == "pandora-spawn":
        return
    rules = _RULES[name]
    rule = rules.get(words) or rules.get(words[:1])
    rule = rule or ("ordinary" if name == "pithos" else "unknown-program")
    grouped = any(key[0] == words[0] and len(key) == 2 for key in rules)
    if not all(map(exact, words[: 1 + grouped])):
        call.flag("unclear", "its subcommand is not known yet")
    if words[0] == "init" and parsed.has("--fresh --clean --nuke"):
        rule = "box-files"
    elif words[0] == "approvals" and parsed.has("--revoke"):
        rule = "person-only"
    elif words[0] in ("backup", "export"):
        call.touch("write", *words[1:])
    if call.where.reads_only and words in _STEERING:
        rule = "read-only"
    call.touch("read", *parsed.values("--attach"))
    # `artifact show` has it too, with no value.
    if parsed.operands[:3] != ["task", "artifact", "show"]:
        call.touch("read", *options(call.args, "--image").values("--image"))
    if words[0] in ("add", "recipe", "scope"):
        _new_scopes(call, parsed.values("--in --path"))
    call.flag("ordinary" if rule == "operator" and call.where.role == PANDORA else rule)


def _new_scopes(call: Call, spellings: list[str]) -> None:
    """Agents write freely in their scope, so naming one must not be a way out of this one."""
    for spelling in spellings:
        # These commands expand a quoted ~ themselves.
        path = call.resolve(re.sub(r"^~(?=/|$)", lambda _: call.where.home, spelling))
        if not known(path):
            call.flag("unclear", f"the directory {spelling} is not known yet")
        elif places.is_no_project(path, call.where):
            why = f"it lets agents work in {path}, which is no project"
            call.flag("outside-scope", why, escapes=True)


@knows("tmux")
def _tmux(call: Call) -> None:
    own = options(call.args, "-L -S -f -c -T", stop=True)
    sockets = own.values("-L -S")
    ours = ("default", os.path.basename(call.where.env.get("TMUX", "").partition(",")[0]))
    private = bool(sockets) and all(exact(s) and os.path.basename(s) not in ours for s in sockets)
    commands: list[list[str]] = [[]]
    for word in own.operands:
        commands[-1] += [word.removesuffix(";")] if word != ";" else []
        commands += [[]] if word.endswith(";") else []
    for code in own.values("-c"):
        call.shell(code)
    for verb, *args in filter(None, commands):
        parsed = options(args, "-t -s -n -c -x -y -F -e -b -S -E")
        if "#(" in " ".join(args):
            call.flag("unclear", "its format runs a command")
        targets = parsed.values("-t")
        # A person's panes show their secrets, and the token of `pdx ui`, which approves calls.
        theirs = any(not re.match(r"=?pdx-", target) for target in targets)
        if not private and (_TMUX_SECRETS.fullmatch(verb) or (theirs and "capture" in verb)):
            call.flag("credentials", "it reads what the person has in tmux")
        if not private and call.where.is_screened and "capture" in verb:
            call.flag(local_only.RULE, "a session may be a local run's")
        if _TMUX_LOOKS.fullmatch(verb):
            continue
        # With no target, tmux picks the caller's own session or the newest one.
        aimed = (
            not targets
            or parsed.has("-a")
            or any(not exact(t) or re.match(r"=?(pdx|p?d?$|[$%@*])", t) for t in targets)
        )
        if re.match(r"kill|send|paste|respawn|pipe", verb) and aimed and not private:
            call.flag("box-process")
        elif not private:
            call.flag("system", "it changes the person's tmux server")
        if re.match(r"new|split|run|respawn|send|if|pipe|popup|display-popup", verb):
            typed = [word for word in parsed.operands if not re.fullmatch(r"Enter|C-\w", word)]
            call.shell(" ".join(typed), stdin=UNKNOWN)
        elif not verb.startswith(("kill", "resize", "select")):
            call.flag("unclear", f"tmux {verb} can run commands later")


@knows("zellij")
def _zellij(call: Call) -> None:
    own = options(
        call.args, "-s --session -c --config --config-dir --data-dir -l --layout -n", stop=True
    )
    verb, *args = own.operands or [""]
    if _ZELLIJ_LOOKS.fullmatch(verb) or (not verb and own.has("-V --version -h --help")):
        return
    # These only print. `setup --clean` starts a session.
    if verb.startswith("convert-") or (verb == "setup" and "--clean" not in args):
        return
    if verb in ("action", "ac") and args[:1] in (["dump-screen"], ["edit-scrollback"]):
        call.flag("credentials", "it reads what the person has in Zellij")
    # With no session named, it acts on the caller's own. Any other may be Pandora's.
    call.flag("box-process")
    if verb in ("run", "r"):
        call.shell(" ".join(args[args.index("--") + 1 :] if "--" in args else []), stdin=UNKNOWN)


# Agents that the box has no harness for, and then those that it has.
_AGENTS = {"gemini", "aider", "opencode", "goose", "cursor-agent", "amp"}
always("agent", " ".join(_AGENTS | {each.program for each in declared().values() if each.program}))

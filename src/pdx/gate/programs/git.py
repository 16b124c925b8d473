"""git, through `-C`, `-c` and aliases."""

import fnmatch
import os
import re
import shlex

from pdx.gate import repository
from pdx.gate.call import Call, Options, options
from pdx.gate.programs import git_settings, git_trunk
from pdx.gate.programs.registry import knows, name_set
from pdx.gate.shell.state import SOME, UNKNOWN, exact, known
from pdx.gate.situation import within

_READS = name_set(
    """status log diff show blame annotate grep shortlog describe rev-parse rev-list ls-files
    ls-tree ls-remote cat-file name-rev merge-base merge-tree for-each-ref show-ref show-branch
    whatchanged diff-tree diff-files diff-index range-diff cherry count-objects fsck help version
    var check-ignore check-attr check-ref-format verify-commit verify-tag archive hash-object
    interpret-trailers patch-id difftool"""
)
_CHANGES = name_set(
    """add commit checkout switch restore reset merge rebase cherry-pick revert stash branch tag
    fetch pull mv rm apply am init clone clean worktree submodule bisect notes remote config
    reflog gc prune repack pack-refs maintenance lfs sparse-checkout update-index update-ref
    symbolic-ref write-tree read-tree commit-tree format-patch bundle rerere mergetool stage
    merge-file commit-graph replace checkout-index"""
)
_ALWAYS = {
    **dict.fromkeys(("filter-branch", "filter-repo"), "discard"),
    **dict.fromkeys(("send-email", "daemon", "svn", "p4", "http-push"), "remote"),
    **dict.fromkeys(("credential", "credential-store", "credential-cache"), "credentials"),
}
# With no operand, or with one of these, they only list.
_LISTS = {"list", "show", "status", "get-url", "get"}
_LISTERS = ("branch", "tag", "remote", "reflog", "worktree", "submodule", "config", "notes")
_VALUED = "-m -F -b -B -C -o -x -X --message --file --output --exec --author --source --depth"
# These print only names of files or commits.
_NAMES = ("ls-files", "describe", "merge-base", "rev-parse")


@knows("git")
def _git(call: Call) -> None:
    own = options(call.args, "-C -c --git-dir --work-tree --namespace --config-env", stop=True)
    shell_state = call.state
    call.state = call.inside(*own.values("-C"))
    for directory in own.values("--git-dir"):
        call.state = call.state.set("GIT_DIR", directory)
    settings = {k.lower(): v for k, _, v in (s.partition("=") for s in own.values("-c"))}
    for key, value in settings.items():
        if git_settings.RUNS_CODE.fullmatch(key):
            call.shell(value.removeprefix("!"), stdin=UNKNOWN)
        elif not known(key) or key.startswith("include"):
            call.flag("unclear", "its settings are not known")
    if own.has("--config-env") or own.values("--exec-path"):
        call.flag("unclear", "its settings are not known")
    if not own.operands:
        return
    verb, *args = own.operands
    parsed = options(args, _VALUED if verb != "clean" else "-e")
    for code in options(args, "--upload-pack").values("--upload-pack --receive-pack --extcmd"):
        call.shell(code)
    if verb in ("push", "send-pack") or (verb in ("subtree", "lfs") and "push" in args):
        _push(call, args, settings)
    elif verb in _ALWAYS:
        call.flag(_ALWAYS[verb])
    elif verb in _READS:
        _read(call, verb, parsed)
    elif verb in _CHANGES or verb == "subtree":
        trees = own.values("--work-tree")
        trees += [v for k, v in call.state.variables.items() if k in ("GIT_DIR", "GIT_WORK_TREE")]
        # A git dir of any other name is bare, and has no tree but itself.
        trees = [re.sub(r"(?<![^/])\.git$", "", tree) or "." for tree in trees]
        _change(call, verb, args, parsed, trees)
        if now := git_trunk.switched_to(call, verb, args, parsed):
            call.ends = [shell_state.set(git_trunk.BRANCH, now)]
    else:
        _alias(call, verb, args, settings)


def _alias(call: Call, verb: str, args: list[str], settings: dict[str, str]) -> None:
    meaning = settings.get(f"alias.{verb.lower()}") or _configured_alias(call, verb)
    if meaning.startswith("!"):
        call.shell(f"{meaning[1:]} {shlex.join(args)}", call.inside(_top(call)))
    elif meaning:
        flags = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        call.run(["git", *flags, *shlex.split(meaning), *args])
    else:
        call.flag("unknown-program", f"git has no command or alias {verb}")


def _configured_alias(call: Call, verb: str) -> str:
    if not re.fullmatch(r"[\w-]+", verb, re.ASCII):
        return ""
    return call.inquiry.probes.output("git", "config", "--get", f"alias.{verb}", cwd=call.state.cwd)


def _top(call: Call) -> str:
    here = call.resolve(".")
    return (repository.top(here) or here) if known(here) else UNKNOWN


def _read(call: Call, verb: str, parsed: Options) -> None:
    call.touch("write", *parsed.values("--output -o" if verb == "archive" else "--output"))
    if verb in ("show", "cat-file", "blame") or parsed.has("--no-index -p"):
        call.mention(*(operand.rpartition(":")[2] for operand in parsed.operands))
    for code in parsed.values("-x") if verb == "difftool" else ():
        call.shell(code)
    if parsed.has("--open-files-in-pager") or (verb == "grep" and parsed.has("-O")):
        call.flag("unclear", "it runs a pager of its choice")
    if parsed.has("--show-toplevel"):
        call.output = _top(call)
    elif parsed.has("--git-dir --git-common-dir --absolute-git-dir"):
        call.output = os.path.join(_top(call), ".git")
    elif verb == "rev-parse" and any(re.match("--(show|git)", flag) for flag in parsed.flags):
        return
    elif parsed.has("--abbrev-ref") and parsed.operands == ["HEAD"]:
        call.output = git_trunk.branch(call)
    elif verb in _NAMES or parsed.has("--name-only") or (verb == "grep" and parsed.has("-l")):
        call.output = SOME


def _change(call: Call, verb: str, args: list[str], parsed: Options, trees: list[str]) -> None:
    operands, where = parsed.operands, call.where
    action = "".join(operands[:1])
    if parsed.has("--show-current"):
        call.output = git_trunk.branch(call)
    if verb == "config":
        git_settings.config(call, args, trees)
        return
    git_settings.git_action(call, verb, action, args)
    lists = parsed.has("-l --list --contains --merged") or not operands
    if (verb in _LISTERS and lists) or (verb in (*_LISTERS, "stash") and action in _LISTS):
        return
    if verb in ("clone", "init"):
        if any(operand.startswith("ext::") for operand in operands):
            call.flag("unclear", "its transport is a command")
        target = operands[verb == "clone" :][-1:]
        target = target or ([os.path.basename(action).removesuffix(".git")] if action else ["."])
        call.touch("write", *target)
        for path in map(call.resolve, target):
            call.inquiry.made.add(path)
            if not os.path.lexists(f"{path}/.git"):
                call.inquiry.repositories[path] = f"{path}/.git"
        return
    keeps_files = verb in ("add", "commit", "fetch", "branch", "tag")
    call.touch("write" if keeps_files else "fill", *trees, *[] if trees else ["."])
    if not keeps_files and _top(call) == where.user:
        call.flag("box-config", "it can rewrite supervisor.toml")
    call.mention(*parsed.values("-F --file"))
    call.touch("write", *parsed.values("-o --output") if verb == "format-patch" else ())
    if verb in ("rm", "mv") and not parsed.has("--cached"):
        call.touch("write", *operands)
    call.touch("write", *parsed.values("--prefix"), *operands[1:2] if verb == "bundle" else ())
    if verb == "worktree":
        call.touch("wipe" if action in ("remove", "move") else "write", *operands[1:2])
        for path in map(call.resolve, operands[1:2]):
            call.inquiry.made.add(path)
            call.inquiry.repositories[path] = git_settings.common_dir(call)
    if verb == "remote" and action in ("set-url", "remove", "rm", "rename", "set-head"):
        call.flag("git-internals")
    if parsed.has("--unsafe-paths"):
        call.flag("outside-scope")
    for code in parsed.values("-x --exec") if verb == "rebase" else ():
        call.shell(code)
    if (verb, action) in (("bisect", "run"), ("submodule", "foreach")):
        rest = [arg for arg in args[args.index(action) + 1 :] if arg != "--recursive"]
        call.shell(rest[0] if len(rest) == 1 else shlex.join(rest))
    git_trunk.judge(call, verb, args, parsed)
    if _loses_history(call, verb, action, parsed):
        call.flag("discard")
    # In a scratch clone, too, nothing uncommitted is a person's.
    shared = not where.in_own_worktree
    if _loses_files(verb, parsed) and shared and within(call.resolve("."), where.root):
        call.flag("discard", "it may hold a person's uncommitted changes")


def _loses_history(call: Call, verb: str, action: str, parsed: Options) -> bool:
    if verb == "branch" and parsed.has("-D -d -f --delete --force"):
        named = parsed.operands if parsed.has("-D -d --delete") else parsed.operands[:1]
        return git_trunk.names_trunk(call, named)
    return (
        (verb in ("stash", "reflog") and action in ("clear", "drop", "expire", "delete"))
        or (verb == "gc" and bool({"now", "all"} & set(parsed.values("--prune"))))
        or verb in ("prune", "update-ref")
    )


def _loses_files(verb: str, parsed: Options) -> bool:
    everything = bool({".", ":/", "*", "./"} & set(parsed.operands))
    match verb:
        case "reset":
            return parsed.has("--hard")
        case "clean":
            return not parsed.has("-n --dry-run")
        case "checkout" | "switch":
            return everything or parsed.has("-f --force --discard-changes")
        case "restore":
            return everything and (parsed.has("-W --worktree") or not parsed.has("-S --staged"))
        case "rm":
            return everything and not parsed.has("--cached")
    return False


def _push(call: Call, args: list[str], settings: dict[str, str]) -> None:
    call.flag("push")
    parsed = options(args, "-o --push-option --repo --receive-pack --exec")

    def given(*names: str) -> bool:
        # git takes any unambiguous start of a long flag.
        return any(
            name.startswith(flag) for flag in parsed.flags for name in names if len(flag) > 3
        )

    forced = parsed.has("-f -d") or given("--force-with-lease", "--delete", "--prune")
    specs = parsed.operands[1:] or [v for k, v in settings.items() if k.endswith(".push")]
    if given("--mirror") or (forced and given("--all", "--branches")):
        specs, forced = ["*"], True
    for spec in specs or ([] if parsed.has("--tags") else ["HEAD"]):
        source, _, target = spec.removeprefix("+").rpartition(":")
        target = git_trunk.branch(call) if target in ("HEAD", "@") else target or source or "*"
        target = re.sub(r"^(refs/)?(heads/)?", "", target)
        if forced or spec.startswith("+") or re.match(r":.", spec):
            if fnmatch.filter(git_trunk.trunks(call), target):
                call.flag("trunk", target)
            elif not exact(target):
                call.flag("unclear", "the branch that it would overwrite is not known")

"""Ways in which git moves the local trunk, which skip a landing's check and any hold."""

from pdx.gate import repository
from pdx.gate.call import Call, Options
from pdx.gate.programs import git_settings
from pdx.gate.programs.registry import name_set
from pdx.gate.shell.state import UNKNOWN, known
from pdx.gate.situation import within

_COMMITS = name_set("commit merge rebase cherry-pick revert am pull reset")
# Kept among the variables, under a name that no variable can have.
BRANCH = "git branch"


def branch(call: Call) -> str:
    directory, switched = git_settings.repository_directory(call), call.state.variables.get(BRANCH)
    if switched or not known(directory):
        return switched or UNKNOWN
    return repository.branch(directory, call.inquiry.probes) or UNKNOWN


def trunks(call: Call) -> set[str]:
    return repository.trunks(git_settings.repository_directory(call), call.inquiry.probes)


def names_trunk(call: Call, branches: list[str]) -> bool:
    # A branch is a file, and a disk may ignore case.
    names = {name.removeprefix("refs/heads/").lower() for name in branches}
    configured = filter(None, [call.where.landing.trunk])
    return bool(names and names & {*map(str.lower, [*trunks(call), *configured])})


def switched_to(call: Call, verb: str, args: list[str], parsed: Options) -> str | None:
    """The branch that the rest of the line is on, if this command changes it."""
    operands = parsed.operands
    if verb == "symbolic-ref" and operands[:1] == ["HEAD"] and operands[1:]:
        return operands[1].removeprefix("refs/heads/")
    if verb == "worktree" and operands[:1] == ["add"] and not parsed.has("-b -B -d --detach"):
        # The folder does not exist yet, so its branch cannot be read. Any commit after it asks.
        return operands[2] if names_trunk(call, operands[2:3]) else None
    if verb not in ("checkout", "switch") or "--" in args:
        return None
    if made := parsed.values("-b -B -C"):
        return made[0]
    if parsed.has("-d --detach"):
        return UNKNOWN
    takes_files = verb == "checkout" and (len(operands) > 1 or operands == ["."])
    return operands[0] if operands and not takes_files else None


def judge(call: Call, verb: str, args: list[str], parsed: Options) -> None:
    if _is_for_hope(call) and names_trunk(call, _moved(call, verb, args, parsed)):
        call.flag("skips-landing")


def _is_for_hope(call: Call) -> bool:
    """In the person's checkout, committing is the job unless the repo is held or verified."""
    where = call.where
    is_held = where.scope.kind == "repo" and (where.landing.hold or where.landing.verify)
    if (where.scope.kind != "worktree" and not is_held) or within(where.root, where.user):
        return False
    # A scratch repo's trunk is nobody's.
    return git_settings.common_dir(call) == call.resolve(repository.common_dir(where.root))


def _moved(call: Call, verb: str, args: list[str], parsed: Options) -> list[str]:
    operands = parsed.operands
    moved = [branch(call)] if verb in _COMMITS and not parsed.has("--abort --quit") else []
    if verb in ("checkout", "switch"):
        return parsed.values("-B -C")
    if verb == "branch" and parsed.has("-M -C"):
        return args[-1:]
    if verb == "rebase" and len(operands) > 1 + parsed.has("--onto"):
        return operands[-1:]
    if verb in ("fetch", "pull"):
        specs = (spec.removeprefix("+").partition(":") for spec in operands[1:])
        # Following a remote's own trunk puts nothing new there.
        moved += [target for source, _, target in specs if source != target]
    return moved

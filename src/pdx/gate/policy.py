"""One decision for one call: the hard denials, then the user's rules, then the defaults."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from pdx.config.sections.gate import GateRule
from pdx.domain.gate_rules import ASKS, CHANGING, CONTAINED, HARD, ORDINARY
from pdx.domain.text import one_line
from pdx.gate import places, tools
from pdx.gate.budget import TooMuch, too_deep
from pdx.gate.call import Call
from pdx.gate.containment import Containment
from pdx.gate.disk import ignores_case, real
from pdx.gate.findings import Decision, Finding, Unclear
from pdx.gate.shell.state import shown
from pdx.gate.shell.walk import Walker
from pdx.gate.situation import Situation, within
from pdx.gate.withholding import local_only
from pdx.system.files import folded

_ORDER = {rule: index for index, rule in enumerate([*HARD, *ASKS])}
_STRICTNESS = {"deny": 0, "ask": 1, "allow": 2}
# Whatever a role's `shell` says.
_ALWAYS = ("pithos", "pdx", "cd")
_SHARE_FOR_RULES = 0.25
_CONTAINED = Decision("allow", CONTAINED, "The sandbox contains this.")


def judge_tool(where: Situation, tool: str, tool_input: Mapping[str, Any], cwd: str) -> Decision:
    return _judge(where, tool, lambda walker: tools.inspect(walker, tool, tool_input, cwd))


def judge_shell(where: Situation, command: str, cwd: str) -> Decision:
    return judge_tool(where, tools.SHELL, {"command": command}, cwd)


def judge_read(where: Situation, path: str, cwd: str) -> Decision:
    return judge_tool(where, tools.READER, {"path": path}, cwd)


def judge_argv(where: Situation, argv: Sequence[str], cwd: str) -> Decision:
    """For a program that is run directly, with no shell."""
    return _judge(
        where, tools.SHELL, lambda walker: Call(walker, [], walker.start(cwd), "").run(list(argv))
    )


def _judge(where: Situation, tool: str, inspect: Callable[[Walker], object]) -> Decision:
    walker = Walker(where)
    try:
        with walker.budget.running():
            inspect(walker)
    except RecursionError:
        walker.findings.append(Finding("unclear", str(too_deep()), escapes=True))
    except (Unclear, TooMuch, OSError, ValueError) as why:
        # The last two are how Python refuses impossible paths.
        walker.findings.append(Finding("unclear", str(why), escapes=True))
    rules = [rule for rule in where.settings.rules if applies(rule, where)]
    findings = walker.findings or [Finding(ORDINARY)]
    if where.reads_only:
        findings = [_for_a_reader(finding, where) for finding in findings]
    if where.shell is not None and tools.is_shell(tool):
        findings += _off_the_list(findings, where.shell)[:1]
    if any(finding.rule == local_only.RULE and finding.path for finding in findings):
        # Any finding may quote the call as the gate expanded it, with the names of those files.
        return _decide(Finding(local_only.RULE), tool, rules, where)
    if denials := [finding for finding in findings if finding.rule in HARD]:
        return _decide(min(denials, key=lambda found: _ORDER[found.rule]), tool, rules, where)
    decisions, containment = [], Containment(where)
    try:
        # Many findings against many rules take time too.
        with walker.budget.running(_SHARE_FOR_RULES):
            for finding in findings:
                walker.budget.check()
                decision = _decide(finding, tool, rules, where)
                # A person's own rule asks in the sandbox too.
                held = decision.rule in ASKS and containment.covers(finding)
                decisions.append(_CONTAINED if held else decision)
    except TooMuch as why:
        decisions.append(_decide(Finding("unclear", str(why)), tool, [], where))
    strictest = min(
        decisions,
        key=lambda d: (_STRICTNESS[d.verdict], d.rule == ORDINARY, _ORDER.get(d.rule, len(HARD))),
    )
    if strictest.verdict == "ask" and where.never_asks:
        reason = f"{strictest.reason} That needs a person, and this role disturbs nobody."
        return Decision("deny", strictest.rule, reason)
    paths = {f.path for f, d in zip(findings, decisions, strict=False) if d.verdict == "ask"}
    return replace(
        strictest,
        containers=tuple(walker.containers),
        paths=tuple(sorted(filter(None, paths))),
        host=findings[0].host,
    )


def _for_a_reader(finding: Finding, where: Situation) -> Finding:
    path = finding.path or ""
    is_harmless = places.STREAMS.fullmatch(path) or places.is_scratch(path, where)
    # Its `shell` says which builds and tests it may run.
    is_harmless = is_harmless or (finding.in_passing and where.shell is not None)
    changes = (finding.writes and not is_harmless) or finding.rule in CHANGING
    return replace(finding, rule="read-only") if changes else finding


def _off_the_list(findings: list[Finding], shell: Sequence[str]) -> list[Finding]:
    """A listed command may run others, as `npm test` does, but never one that has a `!`."""
    never = [each[1:] for each in shell if each.startswith("!")]
    listed = [each for each in shell if not each.startswith("!")]

    def is_allowed(finding: Finding) -> bool:
        if not finding.commands:
            return finding.rule != "unclear" or "*" in listed
        if all(each.partition(" ")[0] in _ALWAYS for each in finding.commands):
            return True
        is_barred = any(_fits(each, pattern) for each in finding.commands for pattern in never)
        return not is_barred and any(_fits(finding.commands[0], pattern) for pattern in listed)

    detail = f"it has {', '.join([*_ALWAYS, *shell])}"
    return [Finding("role-shell", detail, f.commands) for f in findings if not is_allowed(f)]


def _decide(finding: Finding, tool: str, rules: list[GateRule], where: Situation) -> Decision:
    if finding.rule in HARD:
        return Decision("deny", finding.rule, _explain(finding, tool, HARD[finding.rule]))
    for rule in reversed(rules):
        if _matches(rule, finding, tool, where):
            name = f"gate.rules[{where.settings.rules.index(rule) + 1}]"
            reason = _explain(finding, tool, f"matches {name} in supervisor.toml")
            return Decision(rule.decision, name, f"{reason} {rule.reason}".strip())
    if finding.rule in ASKS:
        return Decision("ask", finding.rule, _explain(finding, tool, ASKS[finding.rule]))
    return Decision("allow", ORDINARY, "This is ordinary work.")


def _explain(finding: Finding, tool: str, what: str) -> str:
    subject = (
        f"`{one_line(finding.commands[-1][:2000], 100)}`"
        if finding.commands
        else f"This {tool} call"
    )
    detail = f": {one_line(finding.detail[:2000], 200)}" if finding.detail else ""
    return shown(f"{subject} {what}{detail}.")


def applies(rule: GateRule, where: Situation) -> bool:
    if rule.roles and where.role not in rule.roles:
        return False
    directories = [where.root, where.parent_repo or where.root]
    return not rule.scopes or any(
        scope == where.scope.id or any(_covers(scope, d, where) for d in directories)
        for scope in rule.scopes
    )


def _covers(pattern: str, path: str, where: Situation) -> bool:
    """Whether a path, or a directory above it, fits. A relative pattern starts at the scope."""
    pattern = where.home + pattern[1:] if pattern.partition("/")[0] == "~" else pattern
    pattern = real(os.path.join(where.root, pattern))
    return _is_under(path, pattern) or (
        _is_under(folded(path), folded(pattern)) and ignores_case(path)
    )


def _is_under(path: str, pattern: str) -> bool:
    return within(path, pattern) or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def _matches(rule: GateRule, finding: Finding, tool: str, where: Situation) -> bool:
    if rule.rule and rule.rule != finding.rule:
        return False
    if rule.decision == "allow" and finding.rule == "unclear" and not rule.rule:
        return False
    if rule.tool and not fnmatchcase(tool.lower(), rule.tool.lower()):
        return False
    if rule.command and not any(_fits(command, rule.command) for command in finding.commands):
        return False
    # Brackets are those of an IPv6 address.
    hosts = rule.host and rule.host.lower().replace("[", "[[]")
    if hosts and not (finding.host and fnmatchcase(finding.host, hosts)):
        return False
    if rule.read and (finding.writes or not _covers(rule.read, finding.path or "", where)):
        return False
    return not rule.write or (finding.writes and _covers(rule.write, finding.path or "", where))


def _fits(command: str, pattern: str) -> bool:
    """`git push *` also fits a bare `git push`."""
    return fnmatchcase(command, pattern) or fnmatchcase(command, pattern.removesuffix(" *"))

"""For a run on another machine. Its far side reads the call, under the rules as they are now."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, get_args

from pdx.domain.errors import Invalid
from pdx.domain.text import one_line
from pdx.gate import policy
from pdx.gate.findings import Decision, Verdict
from pdx.gate.situation import Situation
from pdx.remote import borrowing, record, requests
from pdx.remote.record import Remote

# No role has this name.
_NOBODY = " "


class FarGate:
    """Stands in for `policy.judge_tool` and `started_containers.note`."""

    def __init__(self, where: Situation) -> None:
        if (remote := record.read(where.paths.run_files(where.run_id))) is None:
            raise Invalid(f"The box no longer knows where {where.run_id} is.")
        self._remote, self._ask = remote, borrowing.asker(where.paths, where.run_id)
        self.root = remote.far_cwd

    def judge(
        self, where: Situation, tool: str, tool_input: Mapping[str, Any], cwd: str
    ) -> Decision:
        call = {"tool": tool, "input": tool_input, "cwd": cwd}
        said = self._ask("judging.judge", _told(where, self._remote) | call)
        requests.having(said, verdict=str, rule=str, reason=str, containers=list, paths=list)
        if said["verdict"] not in get_args(Verdict):
            raise Invalid(f"The host {self._remote.place.name} gave no verdict.")
        containers, paths = (tuple(map(str, said[name])) for name in ("containers", "paths"))
        rule, reason = one_line(said["rule"], 100), one_line(said["reason"], 4000)
        return Decision(said["verdict"], rule, reason, containers, paths)

    def note_containers(self, where: Situation, names: Iterable[str]) -> None:
        if names := list(names):
            self._ask("judging.note_containers", _told(where, self._remote) | {"containers": names})


def _told(where: Situation, remote: Remote) -> dict[str, Any]:
    # A rule's scopes are paths of this machine. Each keeps its place, by which it is named.
    rules = [
        {
            **rule.model_dump(),
            "scopes": [],
            "roles": [] if policy.applies(rule, where) else [_NOBODY],
        }
        for rule in where.settings.rules
    ]
    scope = asdict(where.scope)
    if remote.far_root:
        scope["canonical_path"] = remote.far_cwd
        scope["parent_repo_path"] = where.scope.parent_repo_path and remote.far_repo
    return {
        "run": where.run_id,
        "role": where.role,
        "scope": scope,
        "gate": {"rules": rules},
        "mcp_servers": where.mcp_servers,
        "landing": where.landing.model_dump(include={"trunk", "hold", "verify"}),
        "reads_only": where.reads_only,
        "shell": where.shell,
    }

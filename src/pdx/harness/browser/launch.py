"""Giving one launch its browser, and clearing up after it."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pdx
from pdx.config.agents.agent import McpServer
from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.gate.browsing.addresses import SERVER
from pdx.harness import logs, run_facts
from pdx.harness.browser import programs
from pdx.harness.browser.plan import Plan
from pdx.harness.hooks.base import hook_argv
from pdx.harness.protocol import Assignment
from pdx.system.paths import BROWSER_PREFIX, RunFiles

_START = """\
import sys
sys.path.append({source!a})
from pdx.harness.browser.relay import main
sys.exit(main({plan!a}))
"""


@dataclass(frozen=True)
class Equipped:
    assignment: Assignment
    note: str
    files: Mapping[Path, str] = field(default_factory=dict)
    # Those that a sandbox must show.
    programs: tuple[str, ...] = ()


def equip(assignment: Assignment, env: Mapping[str, str], *, must_exist: bool) -> Equipped:
    """Changes nothing. The harness takes the relay as it takes any MCP server."""
    try:
        found = programs.find(env)
    except programs.Lacking as error:
        if must_exist:
            raise
        return Equipped(assignment, error.message)
    plan = Plan(
        *found,
        scratch=str(_temp_dir(assignment) / scratch_name()),
        hook=hook_argv(assignment),
        confined=assignment.confined or assignment.in_pod,
        message_bytes=effective(assignment.paths).section(Limits).call_bytes,
    )
    agent, start = assignment.agent, assignment.files.dir / "browser.py"
    source = str(Path(pdx.__file__).parents[1])
    files = {
        assignment.files.browser: json.dumps(asdict(plan), indent=2),
        start: _START.format(source=source, plan=str(assignment.files.browser)),
    }
    servers = {**agent.mcp_servers, SERVER: McpServer(sys.executable, ("-I", "-S", str(start)))}
    return Equipped(
        replace(assignment, agent=replace(agent, mcp_servers=servers)),
        f"It has a headless browser: {found.browser}, through {found.server}.",
        files,
        found,
    )


def scratch_name() -> str:
    """The gate knows a browser's folder by this form."""
    return f"{BROWSER_PREFIX}{os.urandom(6).hex()}"


def _temp_dir(assignment: Assignment) -> Path:
    """Chromium makes a socket in there, and the path of a socket must be short."""
    if assignment.confined and sys.platform == "darwin":
        from pdx.sandbox import policy

        return policy.scratch_dir(assignment.paths, assignment.run_id)
    return Path("/tmp")


def clear(files: RunFiles) -> None:
    """On the machine where it ran, once its processes have gone."""
    from pdx.sandbox import clearing

    scratch = Path(logs.string(run_facts.read(files, "browser").get("scratch")))
    if scratch.name.startswith(BROWSER_PREFIX):
        clearing.remove(scratch)

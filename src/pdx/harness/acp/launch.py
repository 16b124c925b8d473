"""The bridge's command line and its plan."""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pdx
from pdx.config.load import effective
from pdx.config.sections.limits import Limits
from pdx.harness import environment
from pdx.harness.acp import skills
from pdx.harness.acp.plan import Plan
from pdx.harness.hooks.base import gate_seconds, hook_argv, hook_seconds
from pdx.harness.protocol import Assignment, Invocation

# -I keeps a repo's files and PYTHONPATH out of the bridge, and the last path is this package's.
_BRIDGE = "import sys; sys.path += {!a}; from pdx.harness.acp.bridge import main; sys.exit(main())"


@dataclass(frozen=True)
class Command:
    """How one agent is started."""

    argv: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[Path, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # These say that the command itself gives it the `instructions`, and its model.
    is_instructed: bool = False
    has_model: bool = False


def instructions_file(assignment: Assignment) -> Path:
    return assignment.files.dir / "instructions.md"


def _instructions(assignment: Assignment) -> str:
    return "\n\n".join(filter(None, (assignment.prompt, skills.listing(assignment.agent.skills))))


def invocation(
    kind: str, assignment: Assignment, env: Mapping[str, str], command: Command
) -> Invocation:
    agent, first_message = assignment.agent, assignment.first_message
    # An agent need not pass its own variables on to a server.
    ours = environment.run_variables(assignment, env)
    plan = Plan(
        kind=kind,
        argv=command.argv,
        env=dict(command.env),
        hook=hook_argv(assignment),
        hook_seconds=hook_seconds(assignment),
        gate_seconds=gate_seconds(assignment),
        message_bytes=effective(assignment.paths).section(Limits).harness_message_bytes,
        transcript=_transcript(assignment),
        instructions=None if command.is_instructed else str(instructions_file(assignment)),
        first_message=str(first_message) if first_message else None,
        opening=assignment.opening,
        resumes=assignment.resumes.session_id if assignment.resumes else None,
        model=None if command.has_model else agent.harness.model,
        mcp_servers={
            name: asdict(server) | {"env": ours | dict(server.env)}
            for name, server in agent.mcp_servers.items()
        },
    )
    file = assignment.files.dir / "bridge.json"
    packages = [each for each in sys.path if each.endswith("-packages")]
    code = _BRIDGE.format([*packages, str(Path(pdx.__file__).parents[1])])
    return Invocation(
        argv=[sys.executable, "-I", "-c", code, str(file)],
        env={},
        files={
            file: json.dumps(asdict(plan), indent=2),
            instructions_file(assignment): _instructions(assignment),
            **command.files,
        },
        session_log_path=plan.transcript,
        notes=(f"The bridge starts: {' '.join(command.argv)}", *command.notes),
        program=command.argv[0],
    )


def _transcript(assignment: Assignment) -> str:
    if assignment.has_home:
        return str(assignment.files.harness_home / "sessions" / "transcript.jsonl")
    if assignment.resumes:
        return assignment.resumes.session_log_path
    return str(assignment.files.dir / "transcript.jsonl")

"""The gate's look at a call, where its files are. The rules and the last word are the box's."""

from dataclasses import asdict
from typing import Any

from pdx.config.files.toml_file import as_model
from pdx.config.sections.gate import Gate
from pdx.config.sections.landing import RepoSettings
from pdx.config.sections.limits import Limits
from pdx.domain.records import Scope
from pdx.far_side.request import Request
from pdx.gate import started_containers
from pdx.gate.policy import judge_tool
from pdx.gate.situation import Situation
from pdx.harness import shell
from pdx.sandbox import record


def judge(request: Request) -> dict[str, Any]:
    args = request.args
    return asdict(judge_tool(_situation(request), args["tool"], args["input"], args["cwd"]))


def note_containers(request: Request) -> None:
    started_containers.note(_situation(request), request.args["containers"])


def past_sandbox(request: Request) -> str | None:
    args = request.args
    return shell.past_sandbox(request.paths.run_files(args["run"]), args["line"], args["denied"])


def _situation(request: Request) -> Situation:
    args = request.args
    files = request.paths.run_files(args["run"])
    return Situation(
        args["role"],
        Scope(**args["scope"]),
        request.paths,
        as_model(Gate, args["gate"]),
        files.run_id,
        tuple(args["mcp_servers"]),
        request.side.env,
        limits=request.config.section(Limits),
        find_skills=lambda: files.dir.glob("given/skills/*/*"),
        landing=as_model(RepoSettings, args["landing"]),
        confinement=record.read(files),
        reads_only=bool(args.get("reads_only")),
        shell=None if args.get("shell") is None else tuple(args["shell"]),
    )


OPERATIONS = {each.__name__: each for each in (judge, note_containers, past_sandbox)}

"""Works out a run's launch here, so that it gets this machine's harness, login and shell."""

import tarfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdx.config.agents.agent import Agent, HarnessChoice, McpServer
from pdx.config.settings import tupled
from pdx.domain.records import Run, Scope
from pdx.domain.roles import Role
from pdx.far_side import repos
from pdx.far_side.request import Request
from pdx.harness import environment, launch, run_facts
from pdx.harness.protocol import Assignment
from pdx.hosts.link import ends
from pdx.remote import parcels
from pdx.system.masking import known


def prepare(request: Request) -> dict[str, Any]:
    """Leaves the run's files in place, and says what to start."""
    args, paths, side = request.args, request.paths, request.side
    assignment = _assignment(request)
    files, cwd = assignment.files, assignment.cwd
    if request.file.exists():
        with tarfile.open(request.file) as parcel:
            parcels.unpack(parcel, files.dir)
    if assignment.confined:
        from pdx.sandbox import availability

        availability.require(request.config, side.env)
    env = side.env | repos.variables(paths, files.run_id, side.env)
    built = launch.build(assignment, args["prompt"], env)
    if assignment.first_message:
        built = replace(built, files={**built.files, files.first_message: args["first_message"]})
    servers = (server.env for server in assignment.agent.mcp_servers.values())
    known.note(paths.data, *known.env_files(cwd), *servers, built.env, place=cwd)
    launch.write_files(built)
    if assignment.confined:
        _confine(request, assignment, built)
    ends.make(paths, files.run_id, built.env)
    inherited = environment.scrubbed(side.env)
    return {
        "argv": built.argv,
        # The rest stays here, the provider's key with it.
        "env": {name: value for name, value in built.env.items() if inherited.get(name) != value},
        "stdin": built.stdin,
        "facts": {name: run_facts.read(files, name) for name in run_facts.OF_A_LAUNCH},
    }


def _assignment(request: Request) -> Assignment:
    args, paths = request.args, request.paths
    home = paths.run_files(args["run_id"]).dir
    said, resumes = args["agent"], args["resumes"]
    agent = Agent(
        Role(**tupled(said["role"])),
        HarnessChoice(**tupled(said["harness"])),
        skills=tuple(home / each for each in said["skills"]),
        mcp_servers={name: McpServer(**tupled(it)) for name, it in said["mcp_servers"].items()},
        own_prompt=said["own_prompt"],
    )
    words = tuple(
        str(home / args["parcelled"][it]) if it in args["parcelled"] else it
        for it in agent.harness.argv
    )
    return Assignment(
        paths,
        replace(agent, harness=replace(agent.harness, argv=words)),
        args["mode"],
        Scope(**args["scope"]),
        Path(args["cwd"]),
        args["capability"],
        args["run_id"],
        args["session_id"],
        resumes and Run(**resumes | {"session_log_path": str(home / resumes["session_log_path"])}),
        args["max_cost_usd"],
        hooked=args["hooked"],
        confined=args["confined"] and not request.side.is_sandbox,
        elsewhere=True,
        browses=args.get("browses", False),
        in_pod=request.side.is_sandbox,
        trusted=(repos.folders(paths, args["run_id"]) or (paths.data,)) * args["is_trusted"],
    )


def _confine(request: Request, assignment: Assignment, built: launch.Built) -> None:
    from pdx.harness.homes import confining
    from pdx.sandbox import record

    config, run_id = request.config, assignment.run_id
    confinement = confining.plan(config, request.side.env, assignment, built)
    if assignment.scope.canonical_path:
        confinement = repos.confine(config, run_id, confinement, built.env)
    record.write(assignment.files, confinement)


OPERATIONS = {"prepare": prepare}

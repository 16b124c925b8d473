"""Starting, stopping and clearing a run here, under the same shim as on the box's machine."""

from pathlib import Path
from typing import Any

from pdx.domain.errors import LaunchError
from pdx.far_side.relay import Relay
from pdx.far_side.request import Request
from pdx.harness import environment
from pdx.hosts.link import ends
from pdx.hosts.protocol import Host, Program
from pdx.sandbox import clearing, record
from pdx.system.files import private_dir, write_atomic
from pdx.system.paths import RunFiles

# In the directory of a run that has a terminal.
_INTERACTIVE = "interactive"


def begin(request: Request) -> None:
    """Before anything else is made for the run, since its directory is how it is found."""
    private_dir(request.paths.runs)
    private_dir(_files(request).dir)


def start(request: Request) -> dict[str, Any]:
    args, files, relay = request.args, _files(request), _relay(request)
    for path, content in args["files"].items():
        write_atomic(private_dir(Path(path).parent) / Path(path).name, content)
    if args["confinement"]:
        write_atomic(files.confinement, args["confinement"])
    if args["mode"] == "hitl":
        (files.dir / _INTERACTIVE).touch()
    program = Program(
        files.run_id,
        args["name"],
        args["argv"],
        Path(args["cwd"]),
        {**environment.scrubbed(request.side.env), **args["env"]},
        args["max_log_bytes"],
        stdin=args["stdin"] and Path(args["stdin"]),
        confinement=record.read(files),
    )
    relay.mirror.add(files.run_id)
    relay.refresh()
    started = _host(request).start(program)
    return {**vars(started), "sent": relay.mirror.flush(files.run_id)}


def stop(request: Request) -> dict[str, Any]:
    run_id, mirror = request.args["run"], _relay(request).mirror
    stopped = _host(request).stop(run_id, request.args["grace"])
    mirror.add(run_id, request.args["has"])
    return {"stopped": stopped, "sent": mirror.flush(run_id)}


def output(request: Request) -> str:
    return _host(request).output(request.args["run"])


def type_line(request: Request) -> bool:
    return _host(request).type_line(request.args["run"], request.args["line"])


def clear(request: Request) -> None:
    """Of a run that has been stopped. Its directory goes last."""
    from pdx.far_side import repos
    from pdx.harness.browser import launch as browser
    from pdx.sandbox import policy

    paths, files, relay = request.paths, _files(request), _relay(request)
    relay.mirror.drop(files.run_id)
    ends.remove(paths, files.run_id)
    relay.refresh()
    repos.clear(paths, files.run_id)
    browser.clear(files)
    clearing.remove(policy.scratch_dir(paths, files.run_id))
    for file in paths.runs.glob(f"{files.run_id}.*"):
        file.unlink(missing_ok=True)
    clearing.remove(files.dir)


def _files(request: Request) -> RunFiles:
    return request.paths.run_files(request.args["run"])


def _host(request: Request) -> Host:
    return request.side.hosts["hitl" if (_files(request).dir / _INTERACTIVE).exists() else "afk"]


def _relay(request: Request) -> Relay:
    if request.side.relay is None:
        raise LaunchError("Only the stream on which the box follows its runs can act on one.")
    return request.side.relay


OPERATIONS = {each.__name__: each for each in (begin, start, stop, output, type_line, clear)}

"""One command, as a whole process."""

import json
import shlex
from functools import partial

from pdx.domain.harnesses import dotted
from pdx.harness.claude.declaration import DECLARATION
from pdx.hosts.link import ends
from tests.bench.baselines import Spooler, plain_sqlite
from tests.bench.box import AGENT, BenchBox
from tests.bench.figures import Figure, against
from tests.bench.timing import Broken, call, in_turns

_GATED = "git diff --stat main && python -m pytest -q tests/ 2>&1 | tail -n 20"


def warm(size):
    with BenchBox() as box, plain_sqlite(box) as plain:
        box.open_paused()
        steps = {}
        for entry_point in box.entry_points:
            steps |= {
                f"{name}, warm, {entry_point}": step
                for name, step in commands(box, entry_point=entry_point)
            }
        versions = {
            f"`pdx --version`, {entry_point}": partial(
                _seconds, box, "pdx", "--version", entry_point=entry_point
            )
            for entry_point in box.entry_points
        }
        baselines = {
            "baseline: plain sqlite3, one commit": plain.commit,
            "baseline: plain sqlite3, one commit, whole process": plain.process,
        }
        if Spooler.program:
            baselines["baseline: `tsp -l`"] = partial(Spooler(box).call, "-l")
        samples = in_turns(size(100), {"B": box.bare, **baselines, **steps, **versions})
    bare = samples["B"]
    yield against(bare, "B: `python -c pass`", bare)
    for names, bounds in ((baselines, ()), (steps, (3, 1.5)), (versions, (2, 1.2))):
        yield from (against(bare, name, samples[name], *bounds) for name in names)


def link(size):
    """The launchers that a confined run is given. A mount adds nothing to a call on a socket."""
    with BenchBox() as box:
        box.open_paused()
        run_id = box.register()
        ends.make(box.paths, run_id, {})
        box.entry_points["link"] = box.paths.link_bin(run_id)
        steps = dict(commands(box, run_id, entry_point="link"))
        del steps["`pdx status --json`"]
        samples = in_turns(size(100), {"B": box.bare, **steps})
        if not box.value("SELECT count(*) FROM link_calls"):
            raise Broken("No call was recorded, so none went over the link.")
    return [against(samples["B"], f"{name}, over a link", samples[name], 1.5) for name in steps]


def cold(size):
    with BenchBox() as box:
        box.init()
        steps = dict(commands(box, entry_point="installed", warm=False))
        samples = in_turns(size(20), {"B": box.bare, **steps})
    return [against(samples["B"], f"{name}, box closed", samples[name], 45, 15) for name in steps]


def gate(size):
    """The hook command that the box writes for Claude Code, for a run that the box launched."""
    with BenchBox(kind="claude") as box:
        stand_in = box.root / "programs" / "claude"
        stand_in.parent.mkdir()
        holder = shlex.join(["/bin/sh", str(AGENT), "hold", str(box.notes)])
        version = dotted(DECLARATION.tested_version)
        asked = f'[ "$1" = --version ] && exec echo {version}'
        stand_in.write_text(f"#!/bin/sh\n{asked}\nexec {holder}\n")
        stand_in.chmod(0o700)
        box.env["PATH"] = f"{stand_in.parent}:{box.env['PATH']}"
        box.open()
        box.queue(capability="execute", scope_id=box.repo_scope())
        session = _Session(box, box.hear("claimed")[1])
        samples = in_turns(size(100), {"B": box.bare, "gate": session.use_tool})
        if not box.value("SELECT sum(output_tokens) FROM spending"):
            raise Broken("The hook recorded no usage, so it did less than it does for a model.")
    yield against(samples["B"], "gate decision, warm, with its budget check", samples["gate"], 3)


def prompts(_):
    with BenchBox() as box:
        box.init()
        for role in ("pandora", "envy", "toil", "greed", "war"):
            capability = {"envy": "intake", "greed": "design"}.get(role)
            flags = ["--selected-capability", capability] if capability else []
            prompt = box.json("pandora-spawn", "preview", "--agent", role, *flags)["prompt"]
            yield Figure(f"prompt of {role.title()}", len(prompt), "chars", 12_000)


def commands(box, run_id=None, **options):
    run_id, held = run_id or box.register(), []
    (inspected,) = box.queue(capability="design")

    def claim():
        box.queue()
        done, held[:] = box.claim(run_id, **options)
        return done.seconds

    timed = partial(_seconds, box, **options)
    yield "`pithos task inspect`", partial(timed, "pithos", "task", "inspect", inspected)
    yield "`pithos task claim`", claim
    yield "`pithos task complete`", lambda: timed("pithos", *held)
    yield "`pdx status --json`", partial(timed, "pdx", "status", "--json")


def _seconds(box, *words, **options):
    return box.command(*words, **options).seconds


class _Session:
    """Plays Claude's part: logs a response, then asks whether its tool call may run."""

    def __init__(self, box, run_id):
        settings = json.loads((box.paths.run_files(run_id).dir / "settings.json").read_text())
        self._hooks = {event: each[0]["hooks"][0] for event, each in settings["hooks"].items()}
        self._env = {**box.env, **settings["env"], "PDX_WARM": "require"}
        self._transcript = box.root / "transcript.jsonl"
        self._transcript.touch()
        self._facts = {"cwd": str(box.root / "repo"), "transcript_path": str(self._transcript)}
        self._responses = 0
        self._fire("SessionStart")

    def use_tool(self):
        self._responses += 1
        usage = {"input_tokens": 1000, "output_tokens": 50}
        message = {"id": f"msg_{self._responses}", "model": "bench", "usage": usage}
        with self._transcript.open("a") as log:
            print(json.dumps({"type": "assistant", "message": message}), file=log)
        done = self._fire("PreToolUse", tool_name="Bash", tool_input={"command": _GATED})
        if '"permissionDecision": "allow"' not in done.output:
            raise Broken(f"The gate did not allow an ordinary command: {done.output}")
        return done.seconds

    def _fire(self, event, **facts):
        hook, stdin = self._hooks[event], json.dumps(self._facts | facts).encode()
        return call([hook["command"], *hook["args"]], self._env, stdin)

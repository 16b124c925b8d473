"""Makes a box's roles scripted. The format is in specs/fagent.md.

agents = fagent.install(
    box,
    on("triage", do("enqueue", capability="execute", repo=repo)),
    on("execute", do("fail", first=1), do("write", path="done.txt"), do("commit")),
    on("escalate", do("replay")),
)
box.open()
agents.wait_for("complete", role="war")
"""

import json
import sys

import tomlkit

ROLES = ("pandora", "envy", "toil", "greed", "war")


def do(step, **keys):
    return {"do": step, **keys}


def on(capability, *steps, **tests):
    return {"capability": capability, "steps": steps, **tests}


def on_message(pattern, *steps, **tests):
    return {"message": pattern, "steps": steps, **tests}


def on_start(*steps, **tests):
    return {"on": "start", "steps": steps, **tests}


class Fagent:
    def __init__(self, box, python=sys.executable):
        self.box = box
        self.script_path = box.root / "fagent.json"
        self.log_path = box.root / "fagent.jsonl"
        self.argv = [str(python), "-m", "pdx.fagent", str(self.script_path)]

    def script(self, *handlers):
        """Replace the script, for new runs and for the next wake of live ones."""
        draft = self.script_path.with_suffix(".draft")
        draft.write_text(json.dumps({"log": self.log_path, "handlers": handlers}, default=str))
        draft.replace(self.script_path)

    def log(self, action=None, **fields):
        """The entries of this action whose fields have these values, oldest first."""
        text = self.log_path.read_text() if self.log_path.exists() else ""
        wanted = {**fields, "action": action} if action else fields
        entries = map(json.loads, text.split("\n")[:-1])
        return [e for e in entries if all(e.get(key) == value for key, value in wanted.items())]

    def wait_for(self, action, count=1, **fields):
        """Wait for the `count`th such entry, and return it."""
        what = f"{count} of fagent's {action} {fields}"
        return self.box.wait(lambda: self.log(action, **fields)[count - 1 :], what)[0]


def install(box, *handlers, roles=ROLES, python=sys.executable):
    """Script these roles. Whatever else the box's agents.toml already says is kept."""
    agents = Fagent(box, python)
    agents.script(*handlers)
    file = box.paths.user / "agents.toml"
    config = tomlkit.parse(file.read_text()).unwrap() if file.exists() else {}
    for role in roles:
        table = config.setdefault("agents", {}).setdefault(role, {})
        table["harness"] = {"kind": "command", "argv": agents.argv}
    box.write_config("agents.toml", config)
    return agents

"""Agents that claim a task and then do as the test says, on any machine that shares its files."""

import json
import shlex

_SCRIPT = """\
own=$1/$PITHOS_RUN_ID; mkdir -p "$own"
pithos task claim --scope "$PITHOS_SCOPE_ID" --capability "$PITHOS_CAPABILITY" >"$own/c" || exit 0
mv "$own/c" "$own/claim"
exec 3>&1
n=0
until [ -e "$own/exit" ]; do
    [ -e "$own/$n.sh" ] || { sleep 0.02; continue; }
    sh "$own/$n.sh" >"$own/$n.out" 2>&1
    echo $? >"$own/s"; mv "$own/s" "$own/$n.status"
    n=$((n + 1))
done
exit "$(cat "$own/exit")"
"""


class Puppet:
    def __init__(self, box, folder):
        self.box, self._folder, self._count = box, folder, 0
        self.run = folder.name
        self.task = json.loads((folder / "claim").read_text())["task"]["id"]

    @property
    def launch(self):
        return self.box.sql("SELECT * FROM launches WHERE run_id = ?", self.run)[0]

    def begin(self, script):
        """Returns a function that waits for its status and output. The run's log is at 3."""
        step, self._count = self._folder / str(self._count), self._count + 1
        self._put(step.with_suffix(".sh"), script)

        def outcome():
            self.box.wait(step.with_suffix(".status").exists, script)
            return int(step.with_suffix(".status").read_text()), step.with_suffix(
                ".out"
            ).read_text()

        return outcome

    def sh(self, script):
        status, output = self.begin(f"set -e; {script}")()
        assert status == 0, output
        return output.strip()

    def commit(self, name):
        self.sh(f"echo {self.run} >{name}; git add {name}; git commit -qm 'Add {name}'")

    def ask_gate(self, line):
        """Returns a function that waits for the gate's answer."""
        event = json.dumps({"tool_name": "Bash", "tool_input": {"command": line}})
        hook = "pdx hook --run $PITHOS_RUN_ID --ask-seconds 600 PreToolUse"
        outcome = self.begin(f"printf %s {shlex.quote(event)} | {hook}")
        return lambda: json.loads(outcome()[1])["hookSpecificOutput"]

    def finish(self):
        self.sh("pithos task complete")
        self.exit()

    def exit(self, status=0):
        self._put(self._folder / "exit", str(status))

    def wait_until_gone(self):
        self.box.wait(lambda: self.launch["phase"] == "gone", f"{self.run} to be gone")

    def _put(self, file, text):
        (draft := self._folder / "draft").write_text(text)
        draft.replace(file)


class Puppets:
    """The script lies with the box's config, from where it travels to a host."""

    def __init__(self, box, **more):
        self.box, self._folder, self._met = box, box.root / "puppets", set()
        self._folder.mkdir()
        script = box.write_config("puppet.sh", _SCRIPT)
        harness = {"kind": "command", "argv": ["sh", str(script), str(self._folder)]}
        roles = {role: {"harness": harness, **more} for role in ("toil", "greed", "war")}
        roles["pandora"] = {"harness": {"kind": "command", "argv": ["sleep", "86400"]}}
        box.write_config("agents.toml", {"agents": roles})

    def next(self):
        """The next run to claim a task."""
        claim = self.box.wait(
            lambda: set(self._folder.glob("*/claim")) - self._met, "a claim"
        ).pop()
        self._met.add(claim)
        return Puppet(self.box, claim.parent)

"""Makes the calls of the tour, and keeps the fields of their answers."""

import json
import shlex

from pdx.system.sockets import connect
from tests.releases.promises import add_fields
from tests.support import fagent

_GROUPS = "budget daemon gate monitor notify recipe repo role run schedule service task worktree"
_GROUPS += " events scope wakeup"


class Tour:
    def __init__(self, box):
        self.box = box
        self.fields = {}
        self.ids = {"root": box.root}
        self.agents = fagent.Fagent(box)

    def note(self, source, value):
        add_fields(self.fields, f"{source} $", value)
        return value

    def call(self, line, stdin=None, env=None, refused=False):
        """Run a command line, whose `{name}`s are filled from `ids`, and return its JSON."""
        argv = [word.format(**self.ids) for word in shlex.split(line)]
        done = self.box.run(*argv, stdin=stdin, env=env, check=not refused)
        if refused:
            return self.note(
                f"{command_name(argv)} (exit {done.returncode})", json.loads(done.stderr)
            )
        return self.note(command_name(argv), json.loads(done.stdout))

    def calls(self, lines):
        for line in lines.strip().splitlines():
            self.call(line)

    def send(self, socket, source, **request):
        with connect(socket, 60) as sender:
            sender.sendall(json.dumps(request).encode())
            return self.note(f"{socket.name} {source}", json.loads(sender.makefile().readline()))

    def wait_for_rows(self, table, where, count=1):
        query = f"SELECT * FROM {table} WHERE {where}"
        return self.box.wait(lambda: self.box.sql(query)[count - 1 :], query)[0]

    def wait_until_only(self, *roles):
        """Until these are live, and every other launch is gone."""
        query = "SELECT agent_kind, phase FROM launches JOIN runs ON id = run_id"
        query += " WHERE phase != 'gone' ORDER BY agent_kind"
        expected = [{"agent_kind": role, "phase": "live"} for role in sorted(roles)]
        self.box.wait(lambda: self.box.sql(query) == expected, f"only {roles}")


def command_name(argv):
    if argv[1:3] == ["task", "artifact"]:
        return " ".join(argv[:4])
    in_group = argv[1] in _GROUPS.split() or argv[:2] == ["pithos", "graph"]
    return " ".join(argv[: 2 + in_group])

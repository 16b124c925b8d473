"""Has no shim and reports no pid. A run gets a directory of its own, with the files handed over."""

import subprocess

from pdx.hosts.protocol import Host, HostKind, Sighting, Started, Whereabouts


class ToyHost(Host):
    def __init__(self, paths, env):
        self._root = paths.data / "toy"
        self._children = {}

    def start(self, program):
        home = self._root / program.run_id
        home.mkdir(parents=True)
        for path, content in program.files.items():
            (home / path.name).write_text(content)
        self._children[program.run_id] = subprocess.Popen(program.argv, cwd=home, env=program.env)
        return Started(None, program.name)

    def look(self, run_id):
        if run_id not in self._children:
            return Sighting("gone")
        status = self._children[run_id].poll()
        return Sighting("alive" if status is None else "gone", exit_status=status)

    def stop(self, run_id, grace):
        if child := self._children.get(run_id):
            child.kill()
            child.wait()
        return True

    def output(self, run_id):
        return ""

    def whereabouts(self, launch):
        return Whereabouts("a toy", f"ls {self._root / launch.run.id}")

    def running(self):
        return list(self._children)


def _takes(config, role, scope):
    return (config.paths.user / f"{role}.toy").exists()


KIND = HostKind(modes=("afk",), make=ToyHost, takes=_takes)

"""What the same jobs cost without the box."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.bench.timing import call, clocked

_TAKE = "UPDATE jobs SET done = 1 WHERE id = (SELECT min(id) FROM jobs WHERE done = 0)"
_ONE_WRITE = f"""
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("PRAGMA synchronous=FULL")
db.execute({_TAKE!r})
"""


class PlainSqlite:
    """One table of jobs, in WAL mode with `synchronous=FULL`, as the store is."""

    def __init__(self, box):
        self._rig, self._path = box, box.root / "plain.sqlite"
        self._db = sqlite3.connect(self._path, isolation_level=None)
        self._db.executescript(
            """PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
            CREATE TABLE jobs (id INTEGER PRIMARY KEY, done);
            CREATE INDEX waiting ON jobs (id) WHERE done = 0;
            WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 5000)
            INSERT INTO jobs SELECT i, 0 FROM n;"""
        )

    def commit(self):
        return clocked(self._db.execute, _TAKE)

    def process(self):
        return call([sys.executable, "-c", _ONE_WRITE, self._path], self._rig.env).seconds

    def close(self):
        self._db.close()


def plain_sqlite(box):
    return closing(PlainSqlite(box))


class Spooler:
    """task-spooler, on a socket of its own. It keeps its queue in memory."""

    program = shutil.which("tsp")

    def __init__(self, box, slots=1):
        self._env = {**box.env, "TS_SOCKET": f"{box.tmux_dir}/tsp", "TS_SLOTS": str(slots)}
        self._notes = box.notes
        # The first call forks the server, which must not hold a pipe of ours. It ends with the box.
        self.queue("true", flags=["-f"])

    def call(self, *args):
        return call([self.program, *args], self._env).seconds

    def queue(self, script, flags=()):
        argv = [self.program, "-n", *flags, "/bin/sh", "-c", script, "job", self._notes]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(argv, env=self._env, check=True, timeout=60, **quiet)

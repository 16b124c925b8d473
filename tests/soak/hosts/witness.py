"""Hears every agent, by a way that no fault cuts, and so knows who held what without the box."""

import json
import socketserver
import threading
from collections import defaultdict
from contextlib import suppress


class Witness(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Agent)
        self.port = self.server_address[1]
        self.notes = []
        # Pairs of an earlier holder that still answered, and the run that had just claimed.
        self.overlaps = []
        self.holders, self.called = defaultdict(list), {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def runs_that(self, action):
        return [entry["run"] for entry in self.notes if entry["action"] == action]

    def close(self):
        self.shutdown()
        self.server_close()


class _Agent(socketserver.StreamRequestHandler):
    def handle(self):
        witness = self.server
        with suppress(OSError):
            for entry in map(json.loads, self.rfile):
                self.run = entry["run"]
                witness.notes.append(entry)
                if entry["action"] == "here":
                    witness.overlaps.append((self.run, witness.called[self.run]))
                elif entry["action"] == "claimed":
                    self._call_the_roll(witness.holders[entry["task"]])

    def _call_the_roll(self, holders):
        """An open connection proves nothing, since its end may still be on its way."""
        for earlier in holders:
            self.server.called[earlier.run] = self.run
            with suppress(OSError):
                earlier.connection.sendall(b"?")
        holders.append(self)

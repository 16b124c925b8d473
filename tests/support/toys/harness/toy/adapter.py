from pdx.harness.toy.declaration import DECLARATION

from pdx.harness import verdicts
from pdx.harness.protocol import Entry, Harness, Invocation, Usage


class Toy(Harness):
    declaration = DECLARATION

    def invocation(self, assignment, env):
        return Invocation(["toy-agent"], {}, {assignment.files.dir / "toy.txt": "Wound up."}, "")

    def verdict(self, run, files, exit_status, now):
        return verdicts.of_exit(exit_status)

    def transcript(self, run, files, cursor=None):
        yield Entry("", "assistant", f"{run.agent} played.")

    def usage(self, run, files):
        return Usage()


HARNESS = Toy()

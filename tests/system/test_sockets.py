import subprocess
import sys


def test_a_process_that_needs_many_gets_what_its_hard_limit_allows():
    code = (
        "import resource as r; from pdx.system import sockets;"
        "r.setrlimit(r.RLIMIT_NOFILE, (64, 300)); sockets.allow_many();"
        "print(*r.getrlimit(r.RLIMIT_NOFILE))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env={}).split() == [b"300"] * 2

import os
import subprocess
import sys

import pytest

from pdx.hosts.shim import identity


@pytest.mark.parametrize("reader", ["birth", "_from_psutil"])
def test_every_process_reads_the_same_birth_until_death(box, reader):
    birth = getattr(identity, reader)
    awkward = box.root / "a) Z (b"
    awkward.symlink_to("/bin/sh")
    with subprocess.Popen([awkward], stdin=subprocess.PIPE, env=box.env) as child:
        code = f"from pdx.hosts.shim.identity import {reader} as birth; print(birth({child.pid}))"
        assert box.run(sys.executable, "-c", code).stdout.strip() == birth(child.pid)
        assert birth(child.pid) != birth(os.getpid())
        child.kill()
        box.wait(lambda: birth(child.pid) is None, "a zombie to count as over")
    assert birth(child.pid) is None

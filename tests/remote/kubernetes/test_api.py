import json
from types import SimpleNamespace

import pytest

from pdx.remote.errors import Refused
from pdx.remote.kubernetes import api


def test_a_login_program_that_keeps_failing_is_run_ever_less_often(box, monkeypatch):
    calls, file = box.root / "calls", box.root / "kubeconfig"
    plugin = {"apiVersion": "v1", "command": "sh", "args": ["-c", 'echo >>"$0"', str(calls)]}
    named = {
        "clusters": {"cluster": {"server": "http://127.0.0.1:1"}},
        "users": {"user": {"exec": plugin}},
        "contexts": {"context": {"cluster": "a", "user": "a"}},
    }
    file.write_text(json.dumps({kind: [{"name": "a", **each}] for kind, each in named.items()}))
    cluster = api.Api([str(file)], "a", box.env)
    for second in range(121):
        monkeypatch.setattr(api, "time", SimpleNamespace(monotonic=lambda now=second: now))
        with pytest.raises(Refused, match="gave no credentials"):
            cluster.login()
    # At 0, 1, 3, 7, 15, 31, 61 and 91 s.
    assert len(calls.read_text()) == 8

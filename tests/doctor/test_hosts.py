"""`pdx host check`, and the same in `pdx doctor`."""

import json
import shutil
import sys

import pytest

from pdx import __version__
from tests.support import sandboxes
from tests.support.hosts.nearby import Nearby
from tests.support.hosts.sshd import Sshd


def checked(box, *names):
    """Each host's findings by name. Every fault must have its fix, and set the exit code."""
    done = box.run("pdx", "host", "check", *names, "--json", check=False)
    answer = json.loads(done.stdout)
    faults = [it for host in answer["hosts"] for it in host["checks"] if not it["ok"]]
    assert all(each["fix"] for each in faults)
    assert (done.returncode, answer["ok"], done.stderr) == (int(bool(faults)), not faults, "")
    return {host["name"]: host["checks"] for host in answer["hosts"]}


def faults(checks):
    return [f"{it['name']}: {it['detail']} Fix: {it['fix']}" for it in checks if not it["ok"]]


def only_fault(box):
    (fault,) = faults(checked(box, "far")["far"])
    return fault


def harness(kind, *argv):
    return {"harness": {"kind": kind, **({"argv": argv} if argv else {})}}


def test_it_names_all_that_a_host_lacks_until_it_is_ready(box):
    repo, other = box.repo(), box.repo("other")
    roles = {
        "war": harness("claude") | {"browser": True},
        "toil": harness("command", "triager"),
        "greed": harness("pi"),
    }
    box.write_config("agents.toml", {"agents": roles | {"envy": harness("command", "not-taken")}})
    entries = {
        str(repo): {"setup": ["fetcher", "all"], "check": ["./own-script"]},
        str(other): {"check": ["not-taken"]},
    }
    box.write_config("supervisor.toml", {"landing": {"repos": entries}})
    with Nearby(box) as far, Nearby(box, "off") as off:
        keys = {"roles": [*roles], "repos": [str(repo)], "variables": ["ANTHROPIC_API_KEY"]}
        far.configure(**keys, path=["~/tools"])
        off.configure().cut()
        (tools := far.home / "tools").mkdir()
        far.set_env(PATH=f"{far.root}/bin")
        (far.root / "bin").mkdir()
        for name in ("sh", "pdx"):
            (far.root / "bin" / name).symlink_to(shutil.which(name, path=box.env["PATH"]))
        far.write("tools/git", "#!/bin/sh\necho git version 1.8.3\n", 0o755)
        far.write("tools/pi", "#!/bin/sh\necho 0.1.0\n", 0o755)

        found = checked(box)
        expected = [
            ("git: git 1.8.3", "too old"),
            ("bash: bash is missing", "`path` in [hosts.far]"),
            ("tmux: tmux is not on PATH (for greed)", "install tmux"),
            ("harness: pi 0.1.0", "too old"),
            ("login: pi has no login", "log in"),
            ("harness: claude is not on PATH (for war)", "on the host: npm install -g"),
            ("login: claude has no login", "ANTHROPIC_API_KEY in `variables`"),
            ("program: triager is missing", "(for toil)"),
            ("browser: Playwright's MCP server", "on the host: install it with: npm install -g"),
            ("program: fetcher is missing", f"(for the set-up of {repo})"),
        ]
        said = faults(found["far"])
        assert len(said) == len(expected), said
        for start, more in expected:
            assert any(each.startswith(start) and more in each for each in said), (start, said)
        assert [it["name"] for it in found["far"] if it["status"] == "warn"] == ["variables"]
        assert faults(found["off"]) == [
            "connection: ssh: connect to host off port 22: No route to host "
            "Fix: See that this logs you in: ssh off"
        ]
        doctor = json.loads(box.run("pdx", "doctor", "--json", check=False).stdout)["checks"]
        assert {f"far: {each}" for each in said} < set(faults(doctor))

        (tools / "git").unlink()
        for name in ("git", "bash", "tmux"):
            (tools / name).symlink_to(shutil.which(name))
        for name, version in {
            "pi": "1.10.0",
            "claude": "2.1.358",
            "triager": "",
            "fetcher": "",
            **dict.fromkeys(("playwright-mcp", "node", "chromium"), ""),
        }.items():
            far.write(f"tools/{name}", f"#!/bin/sh\necho {version}\n", 0o755)
        far.write(".claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "dummy-token"}}')
        far.set_env(GROQ_API_KEY="dummy-key")
        shown = box.run("pdx", "host", "check", "far").stdout
        for words in ("claude 2.1.358", "pi has GROQ_API_KEY", f"{far.data}: ", "Python 3."):
            assert words in shown
        assert f"{tools}/chromium" in shown
        assert shown.endswith("\nReady.\n")
        assert "dummy" not in shown
        far.wait_until_idle()


def test_a_program_that_only_hosts_run_is_looked_for_only_there(box):
    box.write_config("agents.toml", {"agents": {"war": harness("command", "builder")}})
    with Nearby(box).configure(roles=["war"]):
        doctor = json.loads(box.run("pdx", "doctor", "--json", check=False).stdout)["checks"]
    assert [each[:4] for each in faults(doctor) if "builder" in each] == ["far:"]


def test_a_doctor_with_no_hosts_loads_none_of_this(box):
    loaded = box.run("pdx", "doctor", env={"PYTHONVERBOSE": "1"}, check=False).stderr
    assert "pdx.doctor.repos" in loaded
    assert not any(name in loaded for name in ("pdx.doctor.hosts", "pdx.remote", "pdx.far_side"))


@pytest.mark.sshd
def test_each_way_in_which_ssh_fails_is_told_apart(box):
    with Sshd(box) as far:
        far.configure(roles=["hope"], silence_seconds=5)
        by_hand = " ".join([*far.ssh, "far"])
        far.write(".bashrc", "echo Welcome; printf 'no newline \\0\\377'; echo Mail >&2\n")
        assert faults(checked(box)["far"]) == []

        trusted = far.known_hosts.read_text()
        far.known_hosts.write_text("")
        # The person's own laxness does not reach the box.
        with (far.client / "config").open("a") as config:
            config.write("StrictHostKeyChecking no\n")
        unknown = f"Its host key is not known. Fix: Check and accept it once, with: {by_hand}"
        assert only_fault(box) == f"connection: {unknown}"
        assert far.known_hosts.read_text() == ""
        far.known_hosts.write_text(trusted)

        keys = far.home / ".ssh" / "authorized_keys"
        keys.rename(aside := keys.with_suffix(".aside"))
        assert "Permission denied (publickey). Fix: The box cannot type a" in only_fault(box)
        aside.rename(keys)

        far.configure(roles=["hope"], pdx="~/bin/pdx")
        assert only_fault(box).startswith("pdx: Cannot run pdx there: ")
        older = "pdx: No such command 'host'. See: pdx --help"
        python = f"#!{far.bin}/python\nimport sys, pdx, pdx.client\n"
        for script, words in {
            f'#!/bin/sh\necho "{older}" >&2; exit 2': f"Fix: Install {__version__} there.",
            f"{python}import lost": "No module named 'lost' Fix: See that this works: ssh",
            f"{python}pdx.__version__ = '9.9'\nsys.exit(pdx.client.pdx())": (
                f"It has pdx 9.9, and this box has {__version__}. Fix: Install that version"
            ),
        }.items():
            far.write("bin/pdx", f"{script}\n", 0o755)
            fault = only_fault(box)
            assert fault.startswith("pdx: "), fault
            assert words in fault

        far.configure(roles=["hope"], directory="/usr/pdx")
        assert "Permission denied. Change `directory`." in only_fault(box)

        far.change_host_key()
        assert only_fault(box).startswith("connection: Its host key has changed. Fix: Find out why")
        assert far.known_hosts.read_text() == trusted


@pytest.mark.sshd
@pytest.mark.sandbox
@pytest.mark.skipif(sys.platform != "linux", reason="It breaks bubblewrap.")
def test_the_sandbox_is_really_tried_there(box):
    sandboxes.enable(box)
    with Sshd(box) as far:
        far.configure(roles=["hope"])
        tried = {each["name"]: each for each in checked(box)["far"]}["sandbox"]
        assert "started one" in tried["detail"]

        far.configure(roles=["hope"], path=["~/bin"])
        far.write("bin/bwrap", "#!/bin/sh\necho bubblewrap 0.4.0\n", 0o755)
        assert only_fault(box).startswith("sandbox: bubblewrap 0.4.0 ")

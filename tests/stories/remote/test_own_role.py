"""A role's own limits hold on another machine."""

import pytest

from pdx.config import edits


@pytest.mark.variant
def test_the_gate_there_keeps_a_role_to_its_shell_and_to_reading(box, nearby, puppets):
    file = box.paths.user / "agents.toml"
    harness = {"kind": "command", "argv": ["sh", str(box.paths.user / "puppet.sh")]}
    harness["argv"].append(str(box.root / "puppets"))
    sloth = {"claims": ["audit"], "reads_only": True, "shell": ["git *"], "harness": harness}
    file.write_text(edits.edited(file.read_text(), ["agents", "sloth"], sloth))
    nearby(roles=["sloth"])
    box.open()
    box.add("Look", "--to", "audit", "--in", box.repo())

    run = puppets.next()

    assert box.paths.run_files(run.run).remote.exists()
    assert run.ask_gate("git log")()["permissionDecision"] == "allow"
    assert "not among the commands" in run.ask_gate("ls")()["permissionDecisionReason"]
    assert "may only read" in run.ask_gate("git log > log")()["permissionDecisionReason"]
    run.finish()
    run.wait_until_gone()
    assert box.sql("SELECT capability, status FROM tasks") == [
        {"capability": "audit", "status": "done"}
    ]

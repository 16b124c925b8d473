from tests.support import fagent
from tests.support.fagent import do, on


def test_a_role_from_config_alone_is_launched_for_work_that_toil_queues(box):
    box.write_config("roles/sloth.md", "Audit the dependencies.")
    box.write_config(
        "agents.toml",
        {
            "agents": {
                "sloth": {"claims": ["audit"], "prompt": "roles/sloth.md"},
                "toil": {"enqueues": {"add": ["audit"]}},
            }
        },
    )
    triage = on("triage", do("enqueue", capability="audit"))
    agents = fagent.install(box, triage, roles=("pandora", "toil", "sloth"))
    box.open()
    box.add("Look over the lock file")
    agents.wait_for("complete", role="sloth")

    [run] = box.sql("SELECT id FROM runs WHERE agent_kind = 'sloth'")
    assert "Audit the dependencies." in box.paths.run_files(run["id"]).prompt.read_text()
    assert box.sql("SELECT status FROM tasks WHERE capability = 'audit'") == [{"status": "done"}]
    assert "audit" in box.error("pdx", "add", "Typo", "--to", "audt")["message"]

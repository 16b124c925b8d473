"""Which harness may take work that must stay on local models, and who can let it go."""

import pytest

from pdx.domain.errors import LaunchError, NoClaimableWork
from pdx.harness import choosing
from pdx.store import claims, repair
from pdx.store.records import runs, scopes
from pdx.store.supersede import supersede
from pdx.store.supervision import holdups, pauses
from pdx.supervisor.box import Box
from pdx.supervisor.launch import preparing
from pdx.supervisor.remote.placing import Placer
from pdx.workspace.remote.checks import hosts_for

CLOUD = {"kind": "command", "argv": ["true"]}
BOTH = ["cloud", "laptop"]


def use(scene, *names, is_laptop_local=True):
    harnesses = {"cloud": CLOUD, "laptop": {**CLOUD, "local": is_laptop_local}}
    roles = {role: {"harness": {"use": names}} for role in ("envy", "toil", "war", "doubt")}
    scene.box.write_config("agents.toml", {"harnesses": harnesses, "agents": roles})
    assert scene.config.problem is None


def options(scene, task_id):
    with scene.store.read() as tx:
        task = scene.task(task_id)
        scope, role = scopes.get(tx, task.scope_id), tx.rules.claimants(task.capability)[0]
        agent = scene.config.agent(role.name, scope, scene.box.root)
        return [
            each.name for each in choosing.candidates(tx, scene.config, agent, scope, task_id, {})
        ]


def test_a_local_only_repo_gets_a_local_harness_even_while_that_is_paused(scene):
    use(scene, *BOTH)
    scene.do(pauses.pause, pauses.harness_key("laptop"), "It is down.")
    plan = scene.add("triage", scope_id=scene.vault)
    change, _ = scene.add_landing(scene.vault, "Change it")
    question = scene.add("clarify", by=scene.take("toil", plan, local=True)[0], chain="none")

    assert options(scene, scene.add("triage", scope_id=scene.shop)) == BOTH
    assert [options(scene, each) for each in (plan, change.id, question)] == [["laptop"]] * 3
    assert (
        "belongs to a local-only repo"
        in scene.cli.error("pdx", "task", "allow-cloud", question)["message"]
    )

    use(scene, "cloud")
    with pytest.raises(holdups.Holdup, match=r"`local = true` to `use` under \[agents.war.harness"):
        options(scene, change.id)


def test_no_run_and_no_check_of_a_local_only_repo_is_offered_a_host(scene):
    # It is never reached.
    host = {"kind": "ssh", "target": "127.0.0.1", "roles": ["war", "hope"]}
    landing = {"repos": {str(scene.vault_dir): {"local_only": True}}}
    scene.box.write_config("supervisor.toml", {"landing": landing, "hosts": {"build": host}})

    def offered(repo, directory):
        scope = scene.do(scopes.get, scene.add_landing(repo, "Change it")[0].scope_id)
        with scene.store.read() as tx:
            to_run = Placer(tx, scene.config, {}).offers(tx.rules.roles["war"], scope, "execute")
        return len(to_run), len(hosts_for(scene.paths, directory))

    assert offered(scene.shop, scene.shop_dir) == (1, 1)
    assert offered(scene.vault, scene.vault_dir) == (0, 0)


def test_work_that_began_locally_stays_there_until_the_person_allows_the_cloud(scene):
    scene.mark()
    use(scene, *BOTH)
    change, _ = scene.add_landing(scene.shop, "Change it")
    other = scene.add("execute", scope_id=scene.shop, after=[change.id])
    assert options(scene, change.id) == BOTH

    scene.do(claims.fail, *scene.take("war", change.id, local=True), "Too hard.")
    scene.do(repair.replay_by_person, change.id, "Again.")
    assert options(scene, change.id) == ["laptop"]
    given = {"run_id": "run_pdx_system", "origin": "person", "reason": "Simpler.", "body": "Less."}
    second = scene.do(supersede, task_id=change.id, **given).task.id
    mend = scene.add("execute", scope_id=change.scope_id, after=[second])
    assert [options(scene, each) for each in (second, mend, other)] == [["laptop"]] * 2 + [BOTH]
    with pytest.raises(NoClaimableWork, match="stays on local models"):
        scene.take("war", second, local=False)

    for local in (False, True):
        said = scene.call(scene.agent("pandora", local=local), "pdx", "task", "allow-cloud", second)
        assert "Only a person may" in said
    assert options(scene, second) == ["laptop"]

    assert second in scene.cli.run("pdx", "task", "allow-cloud", second).stdout
    assert [options(scene, each) for each in (second, mend)] == [BOTH] * 2
    scene.take("war", second, local=False)
    assert (
        "Nothing in the chain" in scene.cli.error("pdx", "task", "allow-cloud", second)["message"]
    )


def test_what_a_local_run_queues_stays_local_and_holds_up_nothing_else(scene):
    scene.mark()
    use(scene, *BOTH)
    toil = scene.take("toil", scene.add("triage", scope_id=scene.shop), local=True)
    step = scene.add("execute", by=toil[0], scope_id=scene.shop)
    question = scene.add("escalate", by=toil[0], chain="none")
    scene.do(claims.complete, *toil, {})
    later = scene.add("execute", scope_id=scene.shop)

    assert options(scene, step) == ["laptop"]
    war = scene.agent("war", scene.shop, local=False)
    assert scene.do(claims.claim, war, scene.shop, "execute").id == later
    # To hear a question is not to be handed the work.
    scene.take("pandora", question, local=False)


def test_a_local_pandora_keeps_work_local_only_beside_a_local_only_repo(scene):
    use(scene, *BOTH)
    pandora = scene.agent("pandora", local=True)
    assert options(scene, scene.add("triage", by=pandora, scope_id=scene.shop)) == ["laptop"]

    scene.mark()
    assert options(scene, scene.add("triage", by=pandora, scope_id=scene.shop)) == BOTH


def test_a_moved_run_does_not_take_its_conversation_to_a_harness_that_is_no_longer_local(scene):
    use(scene, "laptop")
    run_id, task_id, _ = scene.take("war", scene.add("execute", scope_id=scene.shop), local=True)
    run, shop = scene.do(runs.get, run_id), scene.do(scopes.get, scene.shop)
    box = Box(scene.paths, scene.store, {}, scene.box.env, {}, {})
    use(scene, "laptop", is_laptop_local=False)

    with pytest.raises(LaunchError, match="no longer marked local"):
        preparing.prepare(box, "war", "hitl", shop, "execute", "run_next", task_id, run)

"""Which harnesses Doubt has when config gives her none, and in which order."""

from pathlib import Path

from pdx.config.load import load
from pdx.domain.records import Scope
from pdx.harness import choosing
from pdx.store import claims
from pdx.store.landing.verifications import Mind
from pdx.store.records import scopes


def test_she_has_all_that_are_installed_or_named_unless_config_says(box):
    for program in ("claude", "pi"):
        (box.root / program).touch(0o755)
    box.write_config("supervisor.toml", {"landing": {"verify": True}})
    own = {"models": {"standard": "big"}, "harnesses": {"small": {"kind": "pi", "model": "tiny"}}}

    def listed(role, **more):
        box.write_config("agents.toml", own | more)
        config = load(box.paths)
        agent = config.agent(role, Scope("global", "global"), Path("/"))
        found = choosing.listed(config, agent, {"PATH": str(box.root)})
        return [(each.name, each.model) for each in found]

    assert listed("war") == [("claude", "big")]
    assert listed("doubt") == [("claude", "big"), ("pi", None), ("small", "tiny")]
    assert listed("doubt", harness={"kind": "claude"}) == [("claude", "big")]


def choices(driver, role, task):
    with driver.store.read() as tx:
        scope = scopes.get(tx, task.scope_id)
        agent = driver.config.agent(role, scope, driver.repo)
        found = choosing.candidates(tx, driver.config, agent, scope, task.id, {"PATH": ""})
    return [each.name for each in found]


def test_a_local_doubt_leaves_cloud_work_to_the_cloud(driver, box):
    program = {"kind": "command", "argv": ["true"]}
    harnesses = {"laptop": program | {"local": True}, "cloud": program}
    war = {"harness": {"use": ["cloud"]}}
    box.write_config("agents.toml", {"harnesses": harnesses, "agents": {"war": war}})
    driver.configure(verify=True, mend=1, repos={"~/vault": {"local_only": True}})
    land = driver.finished()
    driver.land(land)
    hers = driver.ready("verify")
    assert choices(driver, "doubt", hers) == ["cloud", "laptop"]
    driver.configure(verify=True, repos={str(driver.repo): {"local_only": True}})
    assert choices(driver, "doubt", hers) == ["laptop"]

    driver.configure(verify=True, mend=1)
    assert choices(driver, "doubt", hers) == ["laptop", "cloud"]
    run_id = driver.start("doubt", hers.scope_id)
    box.sql("UPDATE runs SET is_local = 1 WHERE id = ?", run_id)
    with driver.store.write() as tx:
        token = claims.claim(tx, run_id, hers.scope_id, "verify").fencing_token
        claims.fail(tx, run_id, hers.id, token, "Half of it")
    driver.land(land)
    assert choices(driver, "war", driver.ready("execute")) == ["cloud"]


def test_a_second_login_to_the_authors_model_is_no_second_opinion():
    author = Mind("claude", "claude", None)
    assert author.is_same(Mind("second-account", "claude", None))
    assert not author.is_same(Mind("claude", "claude", "haiku"))
    assert not author.is_same(Mind("laptop", "claude", None, is_local=True))
    assert not Mind("mine", "command", None).is_same(Mind("yours", "command", None))

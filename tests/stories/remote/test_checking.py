"""A landing whose check runs on a cluster."""

import json


def test_a_check_in_a_pod_that_is_deleted_is_run_again_and_blames_nothing(box, cluster, puppets):
    repo = box.repo()
    check = ["sh", "-c", "touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.1; done; cat a.txt"]
    config = {"hosts": {"pods": cluster.table(roles=["hope"])}, "landing": {"check": check}}
    box.write_config("supervisor.toml", config | {"supervisor": {"backoff_seconds": 0.2}})
    box.open()
    box.add("Work", "--to", "execute", "--in", repo, "--land")
    war = puppets.next()
    war.commit("a.txt")
    war.finish()

    def checking(but=None):
        def running():
            pods = cluster.pods().items()
            return [
                name for name, pod in pods if pod["status"]["phase"] == "Running" and name != but
            ]

        [pod] = cluster.wait(running, "a pod for the check")
        cluster.kubectl(
            "exec", pod, "--", "sh", "-c", "until [ -e /tmp/began ]; do sleep 0.1; done"
        )
        return pod

    cluster.delete_pod(first := checking())
    cluster.kubectl("exec", checking(but=first), "--", "touch", "/tmp/go")

    box.wait(lambda: (repo / "a.txt").exists(), "the landing")
    [land] = box.sql("SELECT id FROM tasks WHERE capability = 'land'")
    box.wait(lambda: box.task(land["id"])["status"] == "done")
    assert box.task(land["id"])["attempts"] == 1
    assert json.loads(box.task(land["id"])["result_json"])["checked"]
    assert box.alerts() == []
    cluster.wait_for_no_pods()

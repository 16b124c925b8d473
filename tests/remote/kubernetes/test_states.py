"""What a busy node says, which the tests' own cluster never does."""

from pdx.remote.kubernetes import states


def waiting(reason, message):
    state = {"waiting": {"reason": reason, "message": message}}
    return {"status": {"containerStatuses": [{"name": "run", "state": state}]}}


def test_a_pull_that_the_node_put_off_is_waited_for_through_its_back_off():
    back_off = waiting("ImagePullBackOff", 'Back-off pulling image "worker:1"')
    put_off = states.delay(waiting("ErrImagePull", "pull QPS exceeded"))
    later = states.delay(back_off, put_off)
    assert (later.is_hopeless, later.why) == (False, "ErrImagePull: pull QPS exceeded")
    assert states.delay(waiting("ErrImagePull", "not found"), later).is_hopeless
    assert states.delay(back_off, states.Delay("Pending")).is_hopeless

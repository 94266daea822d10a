"""The ends of attempts and of applications."""

import pytest

from rig.deployment import host_asks, spread
from rig.ipc import RemoteError, ask
from rig.wait import wait_for_value, wait_until

ON_SC1_A = host_asks(1, "sc1-a", relaxed=False)


def hosts_of(items):
    return {item["node"]["host"] for item in items}


def test_a_new_attempt_gets_a_used_nodes_token_no_later_than_its_grant(deployment):
    first = deployment.open().start_job(max_attempts=2)
    first.allocate(asks=ON_SC1_A)
    first.await_grants(1)

    second = deployment.retry(first)
    second.allocate(asks=ON_SC1_A)
    second.await_grants(1)

    assert "sc1-a" in hosts_of(second.registration["nm_tokens"] + second.heard("nm_tokens"))


def test_a_new_attempt_takes_over_the_unmanaged_am_and_its_old_containers_are_released(deployment):
    first = deployment.open().start_job(max_attempts=2)
    first.obtain(4)

    second = deployment.retry(first)
    second.allocate(asks=[ask(6)])

    assert second.registration["kept"] == []
    assert second.settle(6) == {"sc0": 3, "sc1": 3}
    assert second.heard("completed") == []
    assert deployment.sim.figure("calls")["sc1"]["submitApplication"] == 1
    assert f"uam_taken_over {first.id}: at sc1" in deployment.daemon.log()
    assert f"containers_inherited {first.id}: attempt 2 releases" in deployment.daemon.log()


@pytest.mark.parametrize(
    ("asks", "kept"),
    [([ask(4)], {"sc0": 2, "sc1": 2}), (ON_SC1_A, {"sc1": 1})],
    ids=["some at home", "none at home"],
)
def test_a_new_attempt_keeps_remote_containers_if_the_application_asked(deployment, asks, kept):
    first = deployment.open().start_job(max_attempts=2, keep_containers="true")
    first.allocate(asks=asks)
    first.await_grants(asks[-1]["count"])

    second = deployment.retry(first)

    assert second.settle(sum(kept.values())) == kept
    assert hosts_of(second.registration["kept"]) <= hosts_of(second.registration["nm_tokens"])


def test_a_new_attempt_whose_unmanaged_am_has_died_goes_on_without_it(deployment):
    first = deployment.open().start_job(max_attempts=2, keep_containers="true")
    first.obtain(4)
    deployment.do("kill", "sc1", application=first.id)

    second = deployment.retry(first)
    second.allocate(asks=[ask(4)])

    assert spread(second.registration["kept"]) == {"sc0": 2}
    assert second.settle(6) == {"sc0": 6}
    deployment.daemon.wait_for_log("uam_lost .*sc1 has ended .*goes on without")


def test_a_new_attempt_on_another_node_takes_the_unmanaged_am_over(deployment):
    first = deployment.open().start_job(max_attempts=2)
    first.obtain(4)
    deployment.daemon.kill()
    other = deployment.add_node("other")

    second = deployment.retry(first, other)
    second.allocate(asks=[ask(4)])

    assert second.settle(4) == {"sc0": 2, "sc1": 2}
    assert len(second.at("sc1")["containers"]) == 2
    other.wait_for_log("uam_shared .*sc1")


def test_a_kill_at_home_empties_the_secondary(deployment):
    job = deployment.open().start_job()
    job.obtain(4)

    deployment.do("kill", "sc0", application=job.id)

    with pytest.raises(RemoteError):
        job.beat_until(lambda: False, "a refusal")
    wait_for_value(lambda: job.at("sc1")["containers"], [])
    assert f"application_ended {job.id}" in deployment.daemon.log()


def test_a_hung_ams_attempt_expires_at_home(deployment):
    job = deployment.open(shape={"sc0": {"am_expiry_ms": 6000}}).start_job(max_attempts=2)
    job.allocate(asks=[ask(4)])

    wait_until(lambda: job.at("sc0")["attempt"] == 2, "the attempt to expire")

    assert job.at("sc1")["state"] == "RUNNING"

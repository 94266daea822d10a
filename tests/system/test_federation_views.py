"""The federation as a node without an AM sees it. tests/operator has the same on real Hadoop."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.ctl import ctl
from rig.ipc import ask
from rig.openapi import CheckedAdmin
from rig.wait import wait_for_value, wait_until

JOBS = "/v1/federation/applications"
QUEUES = "/v1/federation/queues"


@pytest.fixture
def idle(deployment):
    return deployment.open().add_node("idle")


@pytest.fixture
def jobs(deployment, idle):
    """One that is spread over sc0 and sc1, and one that has only its AM."""
    spread = deployment.start_job(name="Nightly", user="ana", queue="root.etl.daily")
    spread.allocate(asks=[ask(4)])
    spread.settle(4)
    return spread, deployment.start_job(name="report", user="bo", queue="adhoc")


def run(daemon, *arguments, status=0):
    return ctl("-c", daemon.config, *arguments, status=status)


def listings(deployment):
    return {
        sc: calls.get("getApplications", 0) for sc, calls in deployment.sim.figure("calls").items()
    }


def test_each_job_is_listed_once_with_its_containers_everywhere(idle, jobs):
    answer = CheckedAdmin.of(idle).get(JOBS)

    shown = [
        (
            job["id"],
            job["name"],
            job["home"],
            {p["id"]: p["containers"] for p in job["subclusters"]},
        )
        for job in answer["applications"]
    ]
    assert shown == [
        (jobs[0].id, "Nightly", "sc0", {"sc0": 3, "sc1": 2}),
        (jobs[1].id, "report", "sc0", {"sc0": 1}),
    ]
    assert (answer["total"], answer["orphaned"], answer["unanswered"]) == (2, 0, [])
    row = rf"{jobs[0].id} +ana +root.etl.daily +RUNNING +sc0 +sc0-\w +sc0 3, sc1 2 +5120 +Nightly"
    assert re.search(row, run(idle, "applications", "--all").out)


def test_filters_narrow_the_list(idle, jobs):
    admin = CheckedAdmin.of(idle)
    cases = {
        "queue=etl": [0],
        "queue=root.etl.daily": [0],
        "queue=daily": [0],
        "queue=root.et": [],
        "queue=root.adhoc": [1],
        "queue=root.etl.adhoc": [],
        "queue=root": [0, 1],
        "user=bo": [1],
        "subcluster=SC1": [0],
        "subcluster=sc2": [],
        "name=NIGHT": [0],
        "user=bo&subcluster=sc1": [],
        "user=&limit=1": [0],
    }

    for query, expected in cases.items():
        found = [job["id"] for job in admin.get(f"{JOBS}?{query}")["applications"]]
        assert found == [jobs[n].id for n in expected], query
    assert run(idle, "applications", "--user", "bo", "--json").json()["total"] == 1
    assert "No RM lists" in run(idle, "applications", "--queue", "a&user=bo").out


def test_a_query_that_cannot_be_followed_is_refused(idle):
    admin = CheckedAdmin.of(idle)
    cases = {"owner=bo": 400, "user=a&user=b": 400, "limit=-1": 400, "subcluster=sc9": 404}

    assert {query: admin.request("GET", f"{JOBS}?{query}").status for query in cases} == cases


def test_an_unmanaged_am_is_an_orphan_once_its_home_says_that_the_job_has_ended(
    deployment, idle, jobs
):
    admin = CheckedAdmin.of(idle)
    deployment.daemon.kill()
    deployment.do("stop", "sc0")
    (job,) = admin.get(JOBS)["applications"]
    assert (job["name"], job["home"], job["orphaned"]) == ("Nightly", "sc0", False)

    deployment.do("start", "sc0", recover="true")
    deployment.do("kill", "sc0", application=jobs[0].id)

    wait_for_value(lambda: admin.get(JOBS)["orphaned"], 1)
    assert re.search(f"{jobs[0].id} .* ORPHANED .* sc1 2", run(idle, "applications", "--all").out)


def test_queues_show_use_and_demand_beside_the_weights(deployment, idle, jobs):
    deployment.do("fill", "sc0", "sc1")
    jobs[0].allocate(asks=[ask(6, priority=2)])
    jobs[0].await_pending(sc0=3, sc1=3)
    CheckedAdmin.of(idle).set_policies(
        {"*": {"policy": "home"}, "etl": {"weights": {"sc1": 3, "sc2": 1}}}
    )

    queues = {queue["queue"]: queue for queue in CheckedAdmin.of(idle).get(QUEUES)["queues"]}

    daily = queues["root.etl.daily"]
    assert list(queues) == ["root.adhoc", "root.default", "root.etl.daily"]
    assert (daily["weights"], queues["root.adhoc"]["weights"]) == (
        {"sc0": 0, "sc1": 0.75, "sc2": 0.25},
        None,
    )
    cells = [(c["id"], c["containers"], c["pending_containers"]) for c in daily["subclusters"]]
    assert cells == [("sc0", 3, 3), ("sc1", 2, 3)]
    text = run(idle, "queues").out
    assert re.search(
        r"root.etl.daily +locality-multicast +sc1 +75% +40% +1 +2 +2048 +2 +3 +3072", text
    )
    assert re.search(r"root.etl.daily +locality-multicast +sc2 +25% +0% +-", text)


@pytest.mark.parametrize("fault", ["freeze", "stop"])
def test_an_rm_that_does_not_answer_makes_an_answer_partial(deployment, idle, jobs, fault):
    deployment.do(fault, "sc1")
    commands = (["applications", "--all"], ["queues"], ["explain", jobs[0].id], ["subclusters"])

    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda command: run(idle, *command, status=None), commands))

    assert [output.status for output in outputs] == [1, 1, 3, 0]
    assert all("sc0" in output.out and "sc1" in output.err for output in outputs)
    assert all("partial" in output.err for output in outputs[:3])


def test_a_listing_that_comes_late_serves_the_next_request(deployment, idle, jobs):
    admin = CheckedAdmin.of(idle)
    deployment.do("freeze", "sc1")
    assert [fault["subcluster"] for fault in admin.get(JOBS)["unanswered"]] == ["sc1"]

    deployment.do("thaw", "sc1")
    wait_until(lambda: listings(deployment)["sc1"], "the first call to be served")
    deployment.do("delay", "sc1", ms=60_000)

    assert admin.get(JOBS)["applications"][0]["containers"] == 5


def test_requests_share_a_call_and_nothing_is_asked_without_one(deployment, idle, jobs):
    admin = CheckedAdmin.of(idle)
    assert listings(deployment) == {"sc0": 0, "sc1": 0, "sc2": 0}
    deployment.do("freeze", "sc2")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(admin.get, [JOBS, QUEUES] * 3))
    deployment.do("thaw", "sc2")

    wait_for_value(lambda: listings(deployment)["sc2"], 1)


def test_the_daemon_stops_cleanly_while_requests_wait(deployment, idle, jobs):
    admin = CheckedAdmin.of(idle)
    deployment.do("freeze", "sc2")

    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(admin.get, path) for path in (JOBS, QUEUES, f"{JOBS}/{jobs[0].id}")]
        wait_until(lambda: listings(deployment)["sc0"], "a request to wait")
        idle.stop()

    assert any(request.exception() for request in waiting)


def test_ten_thousand_jobs_are_listed_whole(deployment, idle):
    deployment.sim.command("submit", count=10_000)

    answer = wait_until(
        lambda: run(idle, "applications", "--all", "--json", status=None).json()["applications"],
        "the listing",
    )

    assert len({job["id"] for job in answer}) == 10_000


def test_a_wait_ends_once_the_last_container_has(deployment, idle, jobs):
    run(idle, "drain", "sc1", "--reason", "new disks")
    early = run(idle, "drain", "sc1", "--wait", "--timeout", "1s", status=1)
    assert "new disks" in early.out
    assert re.search(
        f"2 containers, of 1 application.\n.*\n{jobs[0].id} +ana .* Nightly", early.out
    )
    assert "not empty after 1s" in early.err

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, idle, "drain", "sc1", "--wait", "--json")
        there = [c["id"] for c in jobs[0].granted if c["node"]["host"].startswith("sc1")]
        jobs[0].allocate(releases=there)

    remaining = waiting.result().json()["remaining"]
    assert (remaining["containers"], remaining["drain"]["reason"]) == (0, "new disks")


def test_a_wait_does_not_take_a_dead_rm_for_an_empty_one(deployment, idle):
    deployment.do("stop", "sc1")

    output = run(idle, "drain", "sc1", "--timeout", "3s", status=1)

    assert "What remains there is not known" in output.out


def test_a_wait_fails_when_the_drain_ends(idle, jobs):
    output = run(idle, "drain", "sc1", "--duration", "1s", "--wait", status=1)

    assert "the drain of sc1 has ended" in output.err


def test_a_wait_outlives_its_daemon_but_not_its_subcluster(deployment, idle, jobs):
    admin = CheckedAdmin.of(idle)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run, idle, "drain", "sc1", "--timeout", "1m", status=1)
        wait_until(lambda: listings(deployment)["sc1"], "the first look")
        admin.get("/v1/subclusters/sc1/drain")
        idle.stop()
        idle.configure(deployment.sim.members[:1], deployment.sim.local_dirs, {"*": {}})
        idle.start()

    assert 'there is no sub-cluster "sc1"' in waiting.result().err

"""The fill policy takes sub-clusters in the operator's order."""

import json
import signal
import subprocess

import pytest

from rig.admin import Admin
from rig.deployment import spread
from rig.ipc import ask
from rig.paths import program


def fill(*order):
    return {"policy": "fill", "order": list(order)}


def test_the_first_sub_cluster_serves_all_while_it_has_room(deployment):
    job = deployment.open(fill("SC2", "sc0")).start_job()

    job.allocate(asks=[ask(6)])

    assert job.settle(6) == {"sc2": 6}


def test_what_the_first_cannot_hold_goes_to_the_next_and_not_to_one_left_out(deployment):
    job = deployment.open(fill("sc2", "sc1")).start_job()
    deployment.do("fill", "sc2", leave_mb=2048)

    job.allocate(asks=[ask(6)])
    job.beat_until(lambda: spread(job.granted).get("sc2") == 2, "what sc2 can hold")
    # Not before, or a slow machine could move those two as well.
    deployment.daemon.write_settings(rebalance_after="300ms")
    deployment.daemon.send_signal(signal.SIGHUP)

    assert job.settle(6) == {"sc2": 2, "sc1": 4}


def test_demand_past_a_known_headroom_goes_to_the_next_at_once(deployment):
    job = deployment.open(fill("sc2", "sc1")).start_job()
    deployment.do("fill", "sc2", leave_mb=3072)
    job.allocate(asks=[ask(1)])
    job.settle(1)

    job.allocate(asks=[ask(5, 2)])

    assert job.settle(6) == {"sc2": 3, "sc1": 3}


def test_pending_asks_follow_a_change_of_order(deployment):
    job = deployment.open(fill("sc0", "sc1")).start_job()
    deployment.do("fill", "sc0", "sc1")
    job.allocate(asks=[ask(4)])
    job.await_pending(sc0=4)

    Admin.of(deployment.daemon).set_policies({"*": fill("sc1", "sc0")})

    job.await_pending(sc0=0, sc1=4)


def split(policy):
    case = policy | {
        "subclusters": [{"id": "a", "headroom_mb": 4096}, {"id": "b", "headroom_mb": 3072}],
        "nodes": [{"host": "h", "subcluster": "b"}],
        "asks": [
            {"resource_name": "*", "containers": 2, "priority": 1},
            {"resource_name": "h", "containers": 1, "priority": 1},
            {"resource_name": "*", "containers": 3, "priority": 2, "memory_mb": 2048},
        ],
    }
    command = [str(program("amrmproxyctl")), "split", "--json"]
    run = subprocess.run(
        command, input=json.dumps(case), capture_output=True, text=True, check=False
    )
    return json.loads(run.stdout)


@pytest.mark.parametrize(
    ("policy", "counts"),
    [
        ({"policy": "fill"}, {"a0": 1, "b0": 1, "b1": 1, "a2": 2, "b2": 1}),
        (fill("b", "a"), {"b0": 2, "b1": 1, "a2": 2, "b2": 1}),
        (fill("a"), {"a0": 2, "a2": 3}),
    ],
)
def test_split_fills_each_headroom_in_turn(policy, counts):
    rows = split(policy)["split"]
    assert {f"{row['subcluster']}{row['ask']}": row["containers"] for row in rows} == counts


@pytest.mark.parametrize(
    ("order", "message"),
    [([], "must list"), ("a", "must list"), (["a", "A"], "twice"), (["c"], "no sub-cluster")],
)
def test_a_bad_order_is_refused(order, message):
    assert message in split({"policy": "fill", "order": order})["error"]

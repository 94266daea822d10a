"""What the admin API shows and changes. Every reply is checked against docs/openapi.json."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection

import pytest

from rig.ctl import ctl
from rig.ipc import ask
from rig.openapi import CheckedAdmin
from rig.wait import DEADLINE, wait_until


def weighted(**weights):
    return {"*": {"policy": "locality-multicast", "weights": weights}}


@pytest.fixture
def admin(lone):
    lone.start()
    return CheckedAdmin.of(lone)


@pytest.fixture
def waiting(deployment):
    """A job with 2 containers and 4 pending ones in each of sc0 and sc1, and its node's API."""
    job = deployment.open().start_job(name="nightly", user="ada")
    job.allocate(asks=[ask(4)])
    job.await_grants(4)
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(8, 2)])
    job.await_pending(sc0=4, sc1=4)
    return job, CheckedAdmin.of(deployment.daemon)


def test_an_idle_node_is_ready_and_knows_no_health(admin):
    assert admin.request("GET", "/readyz").status == 200
    status = admin.get("/v1/status")
    assert (status["home"], status["applications"], status["hosts"]) == ("sc0", 0, 0)
    assert status["store"]["healthy"] and status["journal"]["healthy"]
    assert [s["health"] for s in admin.subclusters().values()] == ["unknown", "unknown"]
    assert admin.get("/v1/activity")["samples"] == []


def test_it_shows_where_a_job_waits(waiting):
    job, admin = waiting
    (summary,) = admin.get("/v1/applications")["applications"]
    detail = admin.get(f"/v1/applications/{job.id}")
    counts = {
        name: (s["health"], s["applications"], s["pending"], s["containers"])
        for name, s in admin.subclusters().items()
    }

    assert (summary["id"], summary["name"], summary["user"]) == (job.id, "nightly", "ada")
    assert (summary["wanted"], summary["containers"]) == (8, 4)
    assert [(key["priority"], key["wanted"]) for key in detail["keys"]] == [(2, 8)]
    assert counts == {"sc0": ("up", 1, 4, 2), "sc1": ("up", 1, 4, 2), "sc2": ("unknown", 0, 0, 0)}
    assert admin.get("/v1/status")["hosts"] == 9


def test_a_preview_foretells_what_an_edit_then_does(waiting):
    job, admin = waiting
    queues = weighted(sc0=1, sc2=3)
    before = admin.get("/v1/policies")

    preview = admin.call("POST", "/v1/policies/preview", {"queues": queues})

    moves = [(s["pending"], s["pending_after"]) for s in preview["applications"][0]["subclusters"]]
    assert moves == [(4, 2), (4, 0), (0, 6)]
    assert preview["queues"] == {"*": {"sc0": 25, "sc1": 0, "sc2": 75}}
    assert admin.get("/v1/policies") == before

    admin.set_policies(queues)
    job.await_pending(sc0=2, sc1=0, sc2=6)


def test_a_drain_moves_pending_asks_and_reports_what_remains(waiting):
    job, admin = waiting

    drained = admin.drain("SC1", "new switches", duration_seconds=3600)

    assert (drained["id"], drained["active"], drained["containers"]) == ("sc1", False, 2)
    assert drained["drain"]["until"] > drained["drain"]["since"]
    job.await_pending(sc0=8, sc1=0)
    assert admin.undrain("sc1")["drain"] is None
    job.await_pending(sc0=4, sc1=4)


def test_a_drain_lasts_no_less_than_its_duration(deployment):
    admin = CheckedAdmin.of(deployment.open().daemon)
    asked_at = time.time()

    drain = admin.drain("sc1", "disks", duration_seconds=60)["drain"]

    assert datetime.fromisoformat(drain["until"]).timestamp() >= asked_at + 60


@pytest.mark.parametrize("path", ["/v1/subclusters/sc1/drain", "/v1/nodes/sc1-a/drain"])
def test_a_drain_may_be_prolonged_but_not_replaced(deployment, path):
    admin = CheckedAdmin.of(deployment.open().daemon)

    def drain(reason, seconds):
        return admin.request("PUT", path, {"reason": reason, "duration_seconds": seconds})

    assert drain("disks", 3600).status == 200
    assert '"disks"' in drain("switches", 7200).json()["error"]
    assert [drain("disks", s).status for s in (60, 7200, None, 7200)] == [409, 200, 200, 409]
    admin.call("DELETE", path)
    assert drain("switches", 1).status == 200
    wait_until(lambda: drain("fans", 60).status == 200, "the drain to have ended")


def test_capacity_and_headroom_tell_a_full_subcluster_from_an_unknown_one(deployment):
    job = deployment.open().start_job()
    admin = CheckedAdmin.of(deployment.daemon)
    deployment.do("fill", "sc0", "sc1")
    deployment.do("stop", "sc2")
    job.allocate(asks=[ask(4)])

    job.beat_until(lambda: admin.subclusters()["sc1"]["headroom_mb"] == 0, "no headroom")

    full = {"hosts": 3, "memory_mb": 98304, "used_memory_mb": 98304}
    capacity = admin.get("/v1/capacity")["subclusters"]
    assert all(full.items() <= capacity[name].items() for name in ("sc0", "sc1"))
    assert capacity["sc2"] is None


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_a_quiet_job_does_not_hide_what_a_busy_one_finds_of_an_rm(deployment, fault):
    quiet, busy = deployment.open(rm_timeout="1s").start_job(), deployment.start_job()
    admin = CheckedAdmin.of(deployment.daemon)
    for job in (quiet, busy):
        job.allocate(asks=[ask(2)])
        job.settle(2)

    deployment.do(fault, "sc1")

    busy.beat_until(lambda: admin.subclusters()["sc1"]["health"] == "down", "sc1 to be down")
    links = admin.get(f"/v1/applications/{quiet.id}")["subclusters"]
    assert [link["link"] for link in links if link["id"] == "sc1"] == ["ready"]


def test_a_preview_says_whose_hosts_new_tiers_would_have_picked_anew(waiting):
    _, admin = waiting
    body = {"queues": weighted(sc0=1, sc1=1), "tiers": [{"name": "own", "hosts": ["sc1-*"]}]}

    preview = admin.call("POST", "/v1/policies/preview", body)

    assert preview["applications"][0]["picked_anew"]
    assert sum(preview["queues"]["*"].values()) == 100


def test_a_dry_run_says_that_new_tiers_would_have_hosts_picked_anew(deployment, waiting, tmp_path):
    file = tmp_path / "tiered.json"
    tiers = [{"name": "own", "hosts": ["sc1-*"]}]
    file.write_text(json.dumps({"queues": weighted(sc0=1, sc1=1), "tiers": tiers}))

    shown = ctl("-c", deployment.daemon.config, "policy", "import", file, "--dry-run").out

    assert "picked anew for 1 " in shown
    assert "No pending ask" not in shown


def test_the_command_line_shows_use_and_unplaced_asks_and_keeps_a_drain(deployment, waiting):
    job, admin = waiting
    for name in ("sc0", "sc1"):
        admin.drain(name, "disks")
    job.await_pending(sc0=0, sc1=0)
    config = ("-c", deployment.daemon.config)

    assert "98304/98304" in ctl(*config, "subclusters").out
    assert "8 asked nowhere" in ctl(*config, "applications").out
    assert '"disks"' in ctl(*config, "drain", "sc1", status=4).err


def test_activity_counts_each_grant_once_and_ends_with_the_job(deployment, waiting):
    job, admin = waiting

    def samples():
        return admin.get("/v1/activity")["samples"]

    job.beat_until(lambda: any(s["subclusters"]["sc1"]["pending"] == 4 for s in samples()), "one")
    deployment.do("kill", "sc0", application=job.id)
    wait_until(lambda: samples()[-1]["applications"] == 0, "the last sample")

    assert sum(sample["subclusters"]["sc1"]["granted"] for sample in samples()) == 2
    assert sum(sample["allocate_calls"] for sample in samples()) == len(job.replies)


def test_another_node_gets_the_reports_of_the_rms_that_answer(deployment, waiting):
    job, _ = waiting
    admin = CheckedAdmin.of(deployment.add_node("other"))
    assert admin.request("GET", f"/v1/applications/{job.id}").status == 404

    def reports():
        found = admin.get(f"/v1/applications/{job.id}/reports")["reports"]
        return [(report["state"], report["unmanaged"], report["error"]) for report in found]

    everyone = [("RUNNING", False, None), ("RUNNING", True, None), (None, False, None)]
    wait_until(lambda: reports() == everyone, "every RM's report")
    deployment.do("freeze", "sc1")
    assert reports()[1] == (None, False, "the RM did not answer in time")


def test_it_stops_cleanly_while_requests_wait_for_the_rms(deployment):
    admin = CheckedAdmin.of(deployment.open().daemon)
    deployment.do("freeze", "sc1")
    headers = {"Authorization": f"Bearer {admin.token}"}
    with closing(HTTPConnection(admin.address, timeout=DEADLINE)) as patient:
        patient.request("GET", "/v1/applications/application_1_0001/reports", headers=headers)
        assert admin.request("GET", "/healthz").status == 200
        deployment.daemon.stop()


def test_text_that_is_not_utf8_breaks_no_reply(deployment):
    job = deployment.open().start_job(name="caf\udce9")
    admin = CheckedAdmin.of(deployment.daemon)
    assert admin.get(f"/v1/applications/{job.id}")["name"] == "caf?"
    assert '"caf?"' in admin.request("GET", "/v1/applications/caf%E9").json()["error"]
    assert admin.request("DELETE", "/v1/subclusters/caf%E9/drain").status == 404


def test_of_edits_to_one_version_only_one_wins(admin):
    version = admin.get("/v1/policies")["version"]

    def edit(weight):
        body = {"version": version, "queues": weighted(sc0=1, sc1=weight)}
        return admin.request("PUT", "/v1/policies", body)

    with ThreadPoolExecutor(4) as pool:
        winner, *losers = sorted(pool.map(edit, range(4)), key=lambda reply: reply.status)

    assert admin.get("/v1/policies") == winner.json()
    assert [(r.status, r.json()["version"]) for r in losers] == [(409, version + 1)] * 3


def test_a_rollback_makes_a_new_version_of_old_policies(admin):
    first = admin.set_policies(weighted(sc0=0.3, sc1=0.7), comment="first")
    second = admin.set_policies(weighted(sc0=1))["version"]

    def roll_back(version, to):
        return admin.request("POST", "/v1/policies/rollback", {"version": version, "to": to})

    assert roll_back(first["version"], first["version"]).status == 409
    assert roll_back(second, 999).status == 404
    third = roll_back(second, first["version"]).json()
    assert third == {"version": second + 1, "queues": weighted(sc0=0.3, sc1=0.7)}
    history = admin.get("/v1/policies/history")["history"]
    assert [entry["version"] for entry in history[:3]] == [second + 1, second, first["version"]]
    assert (history[2]["source"], history[2]["comment"]) == ("api", "first")


def test_a_faulty_body_changes_nothing_and_says_why(admin):
    before = admin.get("/v1/policies")
    policies, drain = "/v1/policies", "/v1/subclusters/sc1/drain"
    for path, body, status, cause in [
        (policies, b"", 400, "is missing"),
        (policies, b"{", 400, "not valid JSON"),
        (policies, b"[]", 400, "a JSON object"),
        (policies, b'{"queues": {}, "queues": {}}', 400, "duplicate"),
        (policies, b'{"comment": "\xff"}', 400, "body"),
        (policies, b"[" * 100_000, 400, "depth"),
        (policies, b" " * (5 << 20), 413, "up to 4194304 bytes"),
        (policies, {"queues": {}}, 400, '"version" is missing'),
        (policies, before | {"version": "1"}, 400, '"version" must be a whole number'),
        (policies, before | {"coment": ""}, 400, 'unknown field "coment"'),
        (policies, before | {"queues": weighted(sc0=-1)}, 400, "negative"),
        (policies, before | {"queues": weighted(sc9=1)}, 400, "sc9"),
        (drain, {"reason": "x", "duration_seconds": 0}, 400, "1 or more"),
        ("/v1/subclusters/sc9/drain", {"reason": "x"}, 404, "sc9"),
    ]:
        reply = admin.request("PUT", path, body)
        assert reply.status == status, cause
        assert cause in reply.json()["error"]
    assert admin.get("/v1/policies") == before
    assert admin.subclusters()["sc1"]["drain"] is None


def test_a_body_in_chunks_is_read_up_to_the_limit(admin):
    def drain(*chunks):
        with closing(HTTPConnection(admin.address, timeout=DEADLINE)) as connection:
            headers = {"Authorization": f"bearer {admin.token}"}
            connection.request("PUT", "/v1/subclusters/sc1/drain", iter(chunks), headers)
            return connection.getresponse().status

    assert drain(b"{", b" " * 9000, b" " * 9000, b"}") == 413
    assert drain(b'\xef\xbb\xbf{"rea', b'son":\r\n', b'"parts"}') == 200
    assert admin.subclusters()["sc1"]["drain"]["reason"] == "parts"

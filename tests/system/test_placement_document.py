"""Tiers and placement in the policies: they survive every way of reading and editing those."""

import json
import signal

import pytest

from rig.admin import Admin
from rig.ctl import ctl

TIERS = [
    {"name": "permanent", "hosts": ["data-*"], "subclusters": ["sc0"]},
    {"name": "elastic", "hosts": ["vm-*"], "elastic": True},
]
PLACEMENT = {
    "rules": [{"kind": "spread", "scope": "host", "at_most": 2, "priority": 5}],
    "packing": "pack",
    "tiers": ["elastic"],
    "ladder": {"rack": "10s"},
    "gang": {"size": 16, "timeout": "2m", "soft": True},
}
QUEUES = {"etl": {"placement": PLACEMENT}}
DOCUMENT = {"queues": QUEUES, "tiers": TIERS}


@pytest.fixture
def admin(lone):
    lone.start()
    return Admin.of(lone)


def document(admin):
    return {key: value for key, value in admin.get("/v1/policies").items() if key != "version"}


def roll_back(admin, to):
    version = admin.get("/v1/policies")["version"]
    admin.call("POST", "/v1/policies/rollback", {"version": version, "to": to})


def policy(daemon, *arguments, **options):
    return ctl("-c", daemon.config, "policy", *arguments, **options)


def test_tiers_are_written_to_the_file_and_outlive_a_drain_a_reload_and_a_restart(lone, admin):
    saved = admin.set_policies(QUEUES, tiers=TIERS)
    admin.drain("sc1")
    lone.send_signal(signal.SIGHUP)
    lone.wait_for_log(" reloaded ")
    assert admin.get("/v1/policies") == saved
    lone.stop()
    lone.start()

    assert Admin.of(lone).get("/v1/policies") == saved == DOCUMENT | {"version": 2}
    assert json.loads(lone.policy_file.read_text())["tiers"] == TIERS


def test_a_hand_edit_of_the_tiers_alone_is_a_new_version(lone, admin):
    admin.set_policies(QUEUES, tiers=TIERS)

    lone.policy_file.write_text(json.dumps({"queues": QUEUES, "Tiers": TIERS[::-1]}))

    lone.wait_for_log("policies_applied version 3,")
    assert document(admin)["tiers"] == TIERS[::-1]


def test_an_edit_without_tiers_keeps_them_and_an_empty_list_removes_them(admin):
    admin.set_policies({}, tiers=TIERS)

    assert admin.set_policies(QUEUES)["tiers"] == TIERS
    assert admin.set_policies(QUEUES, tiers=None)["tiers"] == TIERS
    assert admin.set_policies({}, tiers=[])["tiers"] == []


def test_a_tier_that_a_queue_uses_cannot_be_removed(admin):
    version = admin.set_policies(QUEUES, tiers=TIERS)["version"]
    edit = {"version": version, "queues": QUEUES, "tiers": TIERS[:1]}

    for method, path in (("PUT", "/v1/policies"), ("POST", "/v1/policies/preview")):
        reply = admin.request(method, path, edit)
        assert reply.status == 400
        assert b"is no tier that may be used here; those are permanent, other" in reply.body
    assert document(admin) == DOCUMENT
    assert "etl" in admin.call("POST", "/v1/policies/preview", {"queues": QUEUES})["queues"]


def test_a_rollback_brings_back_the_tiers_of_its_version_or_their_absence(admin):
    admin.set_policies(QUEUES, tiers=TIERS)
    assert [v.get("tiers") for v in admin.get("/v1/policies/history")["history"]] == [TIERS, None]

    roll_back(admin, 1)
    assert document(admin)["tiers"] == []

    roll_back(admin, 2)
    assert document(admin) == DOCUMENT


def test_amrmproxyctl_sets_shows_and_keeps_tiers(lone, admin):
    policy(lone, "set", "-", text=json.dumps({"queues": {}, "tiers": TIERS}))
    policy(lone, "set", "-", text=json.dumps({"queues": QUEUES}))
    assert document(admin) == DOCUMENT

    policy(lone, "set", "etl", "--policy", "home")
    assert document(admin) == DOCUMENT | {"queues": {"etl": QUEUES["etl"] | {"policy": "home"}}}
    assert ["elastic", "vm-*", "-", "yes"] in map(str.split, policy(lone, "get").out.splitlines())

    edit = policy(lone, "import", "-", text=json.dumps({"queues": {}, "tiers": TIERS[1:]}))
    assert "- permanent" in edit.out
    assert document(admin)["tiers"] == TIERS[1:]
    assert "the tiers" in policy(lone, "history").out.splitlines()[1]
    assert "+ permanent" in policy(lone, "rollback", "2", "--dry-run").out


def test_amrmproxyctl_keeps_and_shows_the_gangs_of_a_queue_and_of_its_choices(lone, admin):
    gangs = {"placement": PLACEMENT, "choices": {"big": {"placement": {"gang": {"size": 64}}}}}
    admin.set_policies({"etl": gangs}, tiers=TIERS)

    policy(lone, "set", "etl", "--weights", "sc0=1")
    policy(lone, "set", "etl;sc0:1;sc0:0.5,sc1:0.5;0")
    policy(lone, "import", "-", text=json.dumps({"queues": {"etl": {"alpha": 0.5}}}))
    policy(lone, "set", "etl.night", "--alpha", "1")
    policy(lone, "set", "-", text=policy(lone, "get", "--json").out)
    for queue in ("etl", "etl.night"):
        assert gangs.items() <= document(admin)["queues"][queue].items()

    shown = policy(lone, "get", "etl").out.splitlines()
    assert "placement={rules=[{kind=spread, scope=host, " in shown[1]
    assert shown[1].endswith("gang={size=16, timeout=2m, soft=yes}}")
    assert shown[2].endswith("placement={gang={size=64}}")

    admin.set_policies({})
    assert "gang={size=16, " in policy(lone, "rollback", "2", "--dry-run").out
    policy(lone, "rollback", "2")
    assert document(admin)["queues"] == {"etl": gangs}

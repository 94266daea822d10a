"""amrmproxyctl against daemons and simulated RMs."""

import json
import re
import shutil
import socket
from dataclasses import replace

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.daemon import Daemon
from rig.ipc import ask
from rig.ports import free_address, split_address

HOME = {"policy": "home"}
PLACEMENT = "a\x1b[2J\x9b1m\u202eb"


def at(daemon, *arguments, **options):
    return ctl("-c", daemon.config, *arguments, **options)


def queues(daemon):
    return Admin.of(daemon).get("/v1/policies")["queues"]


def waiting_job(deployment, **submission):
    """Eight containers are pending, half at sc0 and half at sc1."""
    job = deployment.start_job(**submission)
    deployment.do("fill", "sc0", "sc1", "sc2")
    job.allocate(asks=[ask(8)])
    job.await_pending(sc0=4, sc1=4)
    return job


def findings(daemon, check, status):
    found = at(daemon, "doctor", "--json", status=status).json()["findings"]
    assert all(f["advice"] for f in found if f["result"] != "ok")
    return [(f["result"], f["message"]) for f in found if f["check"] == check]


def test_the_daemon_is_found_by_settings_flags_or_environment(lone):
    assert "cannot reach the daemon" in unreachable(lone)
    lone.start()
    url, token = f"http://{lone.http}/", str(lone.admin_token_file)

    assert re.search(r"Home +sc0", at(lone, "status").out)
    assert ctl("--url", url, "status", "--json", "--token-file", token).json()["home"] == "sc0"
    env = {"AMRMPROXY_URL": url, "AMRMPROXY_TOKEN_FILE": token, "http_proxy": free_address()}
    assert "sc1" in ctl("subclusters", env=env).out


def unreachable(daemon):
    token = daemon.folder / "some.token"
    token.write_text("unknown\n")
    return at(daemon, "status", "--token-file", token, status=3).err


def test_a_wrong_or_read_only_token_is_named_but_not_shown(lone, tmp_path):
    lone.start()
    wrong = tmp_path / "wrong.token"
    wrong.write_text("hunter2\r\n")

    refusal = at(lone, "status", "--token-file", wrong, status=1).err
    reader = lone.state_dir / "read.token"

    assert "refuses the token" in refusal
    assert "hunter2" not in refusal
    assert "read-only" in at(lone, "drain", "sc1", "--token-file", reader, status=1).err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["drain"], "needs SUBCLUSTER"),
        (["drain", "sc1", "--duration", "5"], "30m"),
        (["status", "--dry-run"], "does not take --dry-run"),
        (["policy"], "unknown command"),
        (["policy", "set", "--alpha", "1"], "give one queue"),
        (["policy", "rollback", "last"], "whole number"),
    ],
)
def test_a_misuse_is_explained(lone, arguments, words):
    assert words in at(lone, *arguments, status=2).err


def test_flags_change_only_what_they_name(lone):
    rich = {"weights": {"sc0": 3, "sc1": 1}, "start_at_register": True, "choices": {"near": HOME}}
    lone.write_policies({"root.etl": rich})
    lone.start()

    at(lone, "policy", "set", "etl", "--weights", "sc0=0.3,sc1=0.7")
    at(lone, "policy", "set", "root.etl.night", "--alpha", "0.5", "--small-job-containers", "20")

    edited = rich | {"weights": {"sc0": 0.3, "sc1": 0.7}}
    night = edited | {"alpha": 0.5, "small_job_containers": 20}
    assert queues(lone) == {"root.etl": edited, "root.etl.night": night}
    at(lone, "policy", "set", "etl.night", "--remove")
    assert at(lone, "policy", "get", "root.etl.night", "--json").json() == edited
    assert "sc0=0.3, sc1=0.7" in at(lone, "policy", "get").out


def test_lines_and_imports_keep_other_queues_and_a_set_document_does_not(lone):
    lone.start()

    at(lone, "policy", "set", "root.a;sc0:1;sc1:1;0")
    at(lone, "policy", "import", "-", "--queue", "b", text='{"amrmPolicyWeights": {"sc0": 1}}')
    at(lone, "policy", "import", "-", text=json.dumps({"queues": {"c": HOME}}))

    weights = {queue: policy.get("weights") for queue, policy in queues(lone).items()}
    assert weights == {"*": None, "root.a": {"sc1": 1}, "b": {"sc0": 1}, "c": None}
    at(lone, "policy", "set", "-", text=json.dumps({"queues": {"d": HOME}}))
    assert queues(lone) == {"d": HOME}


def test_a_stale_or_invalid_edit_changes_nothing(lone):
    lone.start()
    stale = at(lone, "policy", "get", "--json")
    at(lone, "policy", "set", "*", "--policy", "reject")

    assert "version" in at(lone, "policy", "set", "-", text=stale.out, status=4).err
    at(lone, "policy", "set", "*", "--alpha=1", "--if-version", stale.json()["version"], status=4)
    assert "sc9" in at(lone, "policy", "set", "*", "--weights", "sc9=1", status=1).err

    assert queues(lone) == {"*": {"policy": "reject"}}


def test_a_version_of_the_history_comes_back(lone):
    lone.start()
    first = at(lone, "policy", "get", "--json").json()["version"]
    at(lone, "policy", "set", "etl", "--policy", "reject", "--comment", "a freeze")
    assert f"this is version {first + 1}" in at(lone, "policy", "set", "etl", "--policy=reject").out
    assert re.search(r"api +etl +a freeze", at(lone, "policy", "history").out)

    assert "- etl" in at(lone, "policy", "rollback", first, "--dry-run").out
    assert "etl" in queues(lone)
    at(lone, "policy", "rollback", first)

    assert queues(lone) == {"*": HOME}


def test_a_dry_run_shows_the_move_that_the_edit_then_makes(deployment):
    job = waiting_job(deployment.open())
    edit = ("policy", "set", "*", "--weights", "sc0=1,sc1=3")

    preview = at(deployment.daemon, *edit, "--dry-run").out

    assert re.search(rf"{job.id} .* sc0 +4 +2 +-2\n{job.id} .* sc1 +4 +6 +\+2\n", preview)
    assert queues(deployment.daemon)["*"]["weights"] == {"sc0": 1, "sc1": 1}
    at(deployment.daemon, *edit)
    job.await_pending(sc0=2, sc1=6)


def test_a_drain_reports_what_remains(deployment):
    job = deployment.open().start_job()
    job.allocate(asks=[ask(4)])
    job.settle(4)

    report = at(deployment.daemon, "drain", "sc1", "--reason", "new disks", "--duration", "2d").out

    assert "from all nodes: 2 containers, of 1 application" in report
    assert re.search(r"sc1 .* until 2\S+Z: new disks", at(deployment.daemon, "subclusters").out)
    assert at(deployment.daemon, "undrain", "sc1", "--json").json()["drain"] is None
    at(deployment.daemon, "drain", "../sc1", status=1)


def test_text_from_others_cannot_steer_the_terminal(deployment):
    job = waiting_job(deployment.open(), name=PLACEMENT)
    Admin.of(deployment.daemon).drain("sc2", PLACEMENT[:1] + PLACEMENT[2:])

    for command in (
        ["applications"],
        ["applications", "--all"],
        ["explain", job.id],
        ["subclusters"],
    ):
        assert "[2J?1m?b" in at(deployment.daemon, *command).out
        for flags in ([], ["--json"]):
            assert at(deployment.daemon, *command, *flags).out.replace("\n", "").isprintable()
    assert "a?[2J" in ctl(PLACEMENT, status=2).err


def test_explain_says_what_is_wanted_and_where_it_waits(deployment):
    job = waiting_job(deployment.open())

    text = at(deployment.daemon, "explain", job.id).out

    assert "wants 8 containers of" in text
    assert re.search(r"Waiting for: .*sc0, sc1", text)
    assert re.search(r"sc1 +4 .* share by weight", text)
    assert "sc0: RUNNING, its home" in text
    assert "no RM says" in at(deployment.daemon, "explain", "application_1_9999", status=1).err


def test_doctor_passes_a_sound_node_and_says_what_it_cannot_know(daemon):
    assert [result for result, _ in findings(daemon, "rm", 0)] == ["ok"] * 3
    assert [result for result, _ in findings(daemon, "epochs", 0)] == ["unknown"]
    assert [result for result, _ in findings(daemon, "calculators", 0)] == ["unknown"]
    for check in ("same_queues", "maxima"):
        assert [result for result, _ in findings(daemon, check, 0)] == ["ok"]


def test_doctor_fails_for_a_daemon_that_is_down_only_if_it_should_be_up(daemon):
    daemon.stop()
    ((result, message),) = findings(daemon, "daemon", 1)
    assert (result, message.endswith("it has run on this node")) == ("failure", True)

    shutil.rmtree(daemon.state_dir)
    assert [result for result, _ in findings(daemon, "daemon", 0)] == ["warning"]
    assert "cannot be known without the daemon" in at(daemon, "doctor").out

    # So does the socket unit hold the port of a service that cannot start.
    with socket.create_server(split_address(daemon.http)):
        assert "its port is open" in findings(daemon, "daemon", 1)[0][1]


def test_doctor_does_not_count_a_node_that_has_left(sim, daemon):
    sim.command("lose-node", host="sc0-c")

    counts = [message.partition("and has ")[2] for _, message in findings(daemon, "rm", 0)]

    assert counts == ["2 nodes", "3 nodes", "3 nodes"]


def test_doctor_finds_each_fault_with_the_daemon_down(sim, tmp_path):
    home, swapped, dead = sim.members
    members = [
        home,
        replace(
            swapped,
            scheduler_address=swapped.client_address,
            client_address=swapped.scheduler_address,
        ),
        replace(dead, client_address=free_address()),
    ]
    hadoop = tmp_path / "hadoop"
    hadoop.mkdir()
    (hadoop / "core-site.xml").write_text("<configuration/>")
    (hadoop / "yarn-site.xml").write_text(
        "<configuration><property><name>yarn.nodemanager.amrmproxy.enabled</name>"
        "<value>true</value></property></configuration>"
    )
    node = Daemon(tmp_path / "node").configure(
        members, [tmp_path / "no-disk"], {"*": {"alpha": 2}}, hadoop_conf_dir=hadoop
    )

    text = at(node, "doctor", status=1).out

    for failure in (
        r"nmPrivate .*no-disk",
        r"store .*policies.json:\d+: .*alpha",
        r"rm .*scheduler port of sc1",
        r"rm .*client port of sc1",
        r"rm .*client port of sc2",
        r"stock_proxy .*\n +Set yarn.nodemanager.amrmproxy.enabled",
    ):
        assert re.search(f"failure +{failure}", text)
    assert "scheduler port of sc2" not in text
    assert not node.state_dir.exists()


def test_doctor_finds_clashing_epochs(deployment):
    job = deployment.open(shape={"sc0": {"epoch": 7}, "sc1": {"epoch": 7}}).start_job()
    job.allocate(asks=[ask(4)])
    job.settle(4)

    found = findings(deployment.daemon, "epochs", 1)

    assert ("failure", "sc0 has epoch 7 and sc1 has 7, so their container ids clash") in found

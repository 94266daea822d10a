"""Sub-clusters that differ in their resource types, opportunistic containers and node labels."""

import re
from collections import Counter

import pytest

from rig.client import Submission
from rig.ctl import ctl
from rig.daemon import NO_STALLS
from rig.driver import JavaError
from rig.federation import Federation
from rig.java import write_site
from rig.master import Ask

pytestmark = pytest.mark.parametrize("cluster", ["unlike"], indirect=True)

GPU, FPGA = "yarn.io/gpu", "yarn.io/fpga"
LABEL, LABELLED_HOST = "fast", "sc2-a"
# Only at home does the second have LABEL as its default.
QUEUES = ["default", "labelled"]
NOTHING = {"sc0": 0, "sc1": 0, "sc2": 0}
OPPORTUNISTIC = Ask(opportunistic=True)
# How many of each type a host has, and one container may. Home has Hadoop's defaults: it knows
# no such type, no opportunistic container and no label.
DEVICES = {"sc1": {GPU: 2}, "sc2": {GPU: 8, FPGA: 4}}


def settings_with(devices, folder):
    settings = {
        "yarn.resource-types": ",".join(devices),
        "yarn.scheduler.capacity.resource-calculator": (
            "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"
        ),
        "yarn.resourcemanager.opportunistic-container-allocation.enabled": True,
        "yarn.nodemanager.opportunistic-containers-max-queue-length": 10,
        "yarn.node-labels.enabled": True,
        "yarn.node-labels.fs-store.root-dir": (folder / "labels").as_uri(),
    }
    for name, count in devices.items():
        settings[f"yarn.resource-types.{name}.maximum-allocation"] = count
        settings[f"yarn.nodemanager.resource-type.{name}"] = count
    for queue, share in {"root": 100, "root.default": 50, "root.labelled": 50}.items():
        settings[f"yarn.scheduler.capacity.{queue}.accessible-node-labels.{LABEL}.capacity"] = share
    return settings


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    federation = Federation(tmp_path_factory.mktemp("unlike"))
    default_label = {"yarn.scheduler.capacity.root.labelled.default-node-label-expression": LABEL}
    federation.configure(QUEUES, default_label)
    for name, devices in DEVICES.items():
        subcluster = federation.subclusters[name]
        subcluster.configure(QUEUES, settings_with(devices, subcluster.folder), False)
    types = {"yarn.resource-types": f"{GPU},{FPGA}"}
    write_site(federation.folder / "driver" / "resource-types.xml", types)
    with federation.running() as cluster:
        federation.subclusters["sc2"].label(cluster.driver, LABELLED_HOST, LABEL)
        yield cluster


@pytest.mark.parametrize("first_host", [None, "sc2-b"], ids=["at-once", "after-sc2"])
@pytest.mark.parametrize(
    ("device", "count", "spread"),
    [(GPU, 1, {"sc1": 2, "sc2": 2}), (GPU, 4, {"sc2": 4}), (FPGA, 1, {"sc2": 4})],
    ids=["both-hold-it", "one-is-too-small", "one-knows-the-type"],
)
def test_ask_for_devices_goes_only_where_the_maximum_holds_it(
    cluster, daemon, start_am, first_host, device, count, spread
):
    am = start_am("default")
    if first_host:
        # The ask then passes on the strength of sc2's maximum, before that of sc1 is known.
        am.obtain(1, Ask(priority=0, hosts=(first_host,), strict=True))

    containers = am.obtain(4, Ask(resources=((device, count),)))

    assert cluster.spread(containers) == spread
    assert [container.resources for container in containers] == [{device: count}] * 4
    assert "rm_refused" not in daemon.log()
    am.heartbeat_until(cluster.pending, NOTHING)


@pytest.mark.parametrize("is_known", [False, True], ids=["at-once", "after-a-grant"])
@pytest.mark.parametrize(("taken", "hosts", "free"), [("sc1", 3, "sc2"), ("sc2", 2, "sc1")])
def test_ask_for_gpus_goes_where_some_are_free_without_a_stall(
    cluster, daemon, start_am, is_known, taken, hosts, free
):
    daemon.write_settings(**NO_STALLS)
    daemon.restart()
    am = start_am("default")
    if is_known:
        am.obtain(1, Ask(priority=0, hosts=(f"{taken}-b",), strict=True))
    # The GPUs of sc2's labelled host stay free, but are not for this ask.
    cluster.occupy(taken, hosts, Ask(resources=((GPU, DEVICES[taken][GPU]),)))

    containers = am.obtain(4, Ask(resources=((GPU, 1),)))

    assert cluster.spread(containers) == {free: 4}
    am.heartbeat_until(cluster.pending, NOTHING)


def test_ask_for_more_devices_than_any_maximum_is_refused_with_the_maxima(cluster, start_am):
    am = start_am("default")
    am.ask(1, Ask(resources=((GPU, 9),)))

    with pytest.raises(JavaError, match=f"InvalidResourceRequest.*{GPU}:2> at sc1.*{GPU}:8"):
        am.heartbeat()

    assert cluster.pending() == NOTHING


def test_opportunistic_asks_are_split_and_run_and_home_grants_guaranteed_ones(
    cluster, start_am, tmp_path
):
    task = tmp_path / "task.sh"
    task.write_text("exit 42\n")
    am = start_am("default")

    containers = am.obtain(6, OPPORTUNISTIC)
    for container in containers:
        am.launch(container, task)

    assert cluster.spread(c for c in containers if c.opportunistic) == {"sc1": 2, "sc2": 2}
    assert cluster.spread(c for c in containers if not c.opportunistic) == {"sc0": 2}
    am.heartbeat_until(lambda: [c.exit_status for c in am.completions], [42] * 6)
    assert len(am.containers) == 6


def test_opportunistic_ask_for_devices_is_not_cut_down_by_a_smaller_rm(cluster, start_am):
    am = start_am("default")
    am.obtain(1, Ask(priority=0, hosts=("sc2-b",), strict=True))

    containers = am.obtain(2, Ask(opportunistic=True, resources=((GPU, 4),)))

    assert [(c.opportunistic, c.resources) for c in containers] == [(True, {GPU: 4})] * 2


def test_both_execution_types_under_one_priority_are_met(cluster, start_am):
    am = start_am("default")

    am.ask(6)
    am.ask(6, OPPORTUNISTIC)

    am.heartbeat_until(lambda: cluster.spread(am.containers), {"sc0": 4, "sc1": 4, "sc2": 4})
    assert Counter(c.opportunistic for c in am.containers) == {True: 4, False: 8}
    am.heartbeat_until(cluster.pending, NOTHING)


def test_promotion_reaches_the_rm_of_the_container(cluster, start_am):
    am = start_am("default")
    (container,) = (c for c in am.obtain(3, OPPORTUNISTIC) if c.host.startswith("sc1"))
    # An RM counts only guaranteed containers.
    assert cluster.live() == {"sc0": 2, "sc1": 0, "sc2": 0}

    am.promote(container)

    am.heartbeat_until(
        lambda: [(c.id, c.opportunistic) for c in am.updated], [(container.id, False)]
    )
    am.heartbeat_until(cluster.live, {"sc0": 2, "sc1": 1, "sc2": 0})
    assert len(am.containers) == 3


def test_labelled_ask_reaches_only_the_subcluster_that_has_the_label(cluster, daemon):
    application = cluster.new_application()
    am = cluster.master(daemon.ipc, application.tokens)
    am.register()

    containers = am.obtain(6, Ask(label=LABEL))

    assert [container.host for container in containers] == [LABELLED_HOST] * 6
    assert "rm_refused" not in daemon.log()
    assert list(cluster.reports(application.id)) == ["sc0", "sc2"]


@pytest.mark.parametrize("placement", ["packing=spread", "gang=3"])
def test_hosts_are_picked_by_the_default_label_of_the_queue_at_home(cluster, daemon, placement):
    application = cluster.new_application(Submission(tags=[f"amrmproxy:{placement}"]))
    # Home has no node on which the AM could start in that queue.
    cluster.clients["sc0"].move(application.id, "labelled")
    am = cluster.master(daemon.ipc, application.tokens)
    am.register()

    containers = am.obtain(3)

    assert [container.host for container in containers] == [LABELLED_HOST] * 3
    assert "rm_refused" not in daemon.log()


def test_label_that_no_subcluster_has_gets_the_rms_own_refusal(cluster, start_am):
    am = start_am("default")
    am.ask(3, Ask(label="absent"))

    with pytest.raises(JavaError, match="InvalidLabelResourceRequestException"):
        am.heartbeat_until(lambda: len(am.containers), 3)

    assert cluster.pending() == NOTHING


def test_doctor_says_how_the_subclusters_differ(cluster, daemon, start_am):
    start_am("default").obtain(3)

    findings = ctl("-c", daemon.config, "doctor", "--json").json()["findings"]

    found = {finding["check"]: (finding["result"], finding["message"]) for finding in findings}
    assert found["calculators"] == ("warning", "sc0: by memory; sc1, sc2: by memory and cores")
    assert found["maxima"][0] == "warning"
    assert re.fullmatch(f"sc0: .*; sc1: .*{GPU}:2.*; sc2: .*{FPGA}:4.*", found["maxima"][1])
    assert found["same_queues"][0] == "ok"

"""AMs that run on a node and do not call its daemon: the log, the metric, and `explain`."""

import re
import socket

from rig.admin import Admin
from rig.ctl import ctl
from rig.ipc import Am, Token
from rig.nm_private import launch, swap
from rig.wait import wait_for_value, wait_until

PAST_THE_GRACE = 600


def silent(daemon):
    return {am["application"] for am in Admin.of(daemon).get("/v1/status")["silent_ams"]}


def explain(daemon, application, status):
    return ctl("-c", daemon.config, "explain", application.id, status=status).err


def test_only_ams_that_never_call_are_reported_and_each_once(sim, daemon):
    old, young, brief, calling, dead, task = (sim.submit() for _ in range(6))
    swap(young.tokens)
    Am(daemon.ipc, Token.read(calling.tokens)).register()
    # An AM elsewhere has passed its token on to its first container in this sub-cluster.
    task.tokens.write_bytes(Token.read(task.tokens).as_file(service=b"10.0.0.1:8030"))
    launch(dead.tokens, PAST_THE_GRACE).write_text(f"{1 << 30}\n")
    for application in (old, calling, task):
        launch(application.tokens, PAST_THE_GRACE)
    launch(young.tokens)
    ending = launch(brief.tokens)

    wait_for_value(lambda: silent(daemon), {old.id, young.id, brief.id})
    ending.unlink()
    wait_for_value(lambda: silent(daemon), {old.id, young.id})
    daemon.wait_for_log(f"{old.id}: its AM has run on this node for 6")
    Am(daemon.ipc, Token.read(young.tokens)).register()
    wait_for_value(lambda: silent(daemon), {old.id})

    events = re.findall(r"am_bypass (\w+): its AM .*?has (run|ended)", daemon.log())
    assert sorted(events) == [(old.id, "run"), (brief.id, "ended")]
    metrics = Admin.of(daemon).metrics()
    for state in ("running", "ended"):
        assert metrics[f'amrmproxy_bypassing_ams_total{{state="{state}"}}'] == 1


def test_explain_names_the_node_of_an_am_that_has_never_called(two_nodes):
    sim, own, other = two_nodes
    application = sim.submit()
    text = explain(other, application, status=1)
    assert "the AM on 127.0.0.2 has not called" in text
    assert "may still be starting" in text

    launch(application.tokens)
    wait_until(lambda: silent(own), "the AM to be noticed")
    for node in (own, other):
        text = explain(node, application, status=1)
        assert re.search(r"has run on 127.0.0.2 since 2\S+, and has never called", text)

    own.stop()
    text = explain(other, application, status=3)
    assert "the daemon on the AM's node, 127.0.0.2, cannot be asked: it is down" in text


def test_explain_on_the_ams_node_says_that_the_daemon_there_is_down(sim, daemon):
    here, elsewhere = sim.submit(), sim.submit()
    launch(here.tokens)
    daemon.stop()

    note = f"the AM runs on this node, {socket.gethostname()}, whose daemon is down"
    assert note in explain(daemon, here, status=3)
    assert "this node" not in explain(daemon, elsewhere, status=3)

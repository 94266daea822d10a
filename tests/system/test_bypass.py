"""AMs that run on a node and do not call its daemon: the log, the metric, and `explain`."""

import re
import socket

from rig.admin import Admin
from rig.ctl import ctl
from rig.daemon import Daemon, Machine
from rig.ipc import Am, Token
from rig.nm_private import launch, swap
from rig.ports import split_address
from rig.sim import Sim
from rig.wait import wait_for_value, wait_until

PAST_THE_GRACE = 600


def silent(daemon):
    return {am["application"] for am in Admin.of(daemon).get("/v1/status")["silent_ams"]}


def explain(daemon, application, *flags, status):
    return ctl("-c", daemon.config, "explain", application.id, *flags, status=status).err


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


def test_explain_names_the_node_of_an_am_that_has_never_called(tmp_path):
    with Sim(tmp_path / "sim", [Machine("localhost", "sc0", "/rack")]) as sim:
        own = Daemon(tmp_path / "own").configure(sim.members, sim.local_dirs)
        other = Daemon(tmp_path / "other").configure(
            sim.members, [tmp_path], read_token_file=own.state_dir / "read.token"
        )
        application = sim.submit()
        port = ("--node-port", split_address(own.http)[1])
        with own, other:
            text = explain(other, application, *port, status=1)
            assert "the AM on localhost has not called" in text
            assert "may still be starting" in text

            launch(application.tokens)
            wait_until(lambda: silent(own), "the AM to be noticed")
            for node in (own, other):
                text = explain(node, application, *port, status=1)
                assert re.search(r"has run on localhost since 2\S+, and has never called", text)

            own.stop()
            text = explain(other, application, *port, status=3)
            assert "the daemon on the AM's node, localhost, is down" in text


def test_explain_on_the_ams_node_says_that_the_daemon_there_is_down(sim, daemon):
    here, elsewhere = sim.submit(), sim.submit()
    launch(here.tokens)
    daemon.stop()

    note = f"the AM runs on this node, {socket.gethostname()}, whose daemon is down"
    assert note in explain(daemon, here, status=3)
    assert "this node" not in explain(daemon, elsewhere, status=3)

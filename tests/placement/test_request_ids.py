"""Which ask a container has met."""

from contextlib import closing

from rig.admin import Admin
from rig.master import Ask, AsyncMaster
from rig.wait import wait_for_value


def test_requests_for_full_hosts_are_met_elsewhere_and_each_grant_has_its_id(site):
    full = {11: "data-1a", 12: "data-2a"}
    for host in full.values():
        site.fill(host)
    daemon = site.start_daemon()
    application = site.submit()

    with closing(AsyncMaster(site.cluster.driver, daemon.ipc, application.tokens)) as am:
        am.register()
        for request_id, host in full.items():
            am.ask(Ask(hosts=(host,), request_id=request_id))
        am.ask(Ask(hosts=("data-1b",), strict=True, request_id=13))
        wait_for_value(lambda: len(am.containers()), 3)
        wait_for_value(site.pending, 0)
        containers = am.containers()
        status = Admin.of(daemon).get(f"/v1/applications/{application.id}")

    hosts = {container.request_id: container.host for container in containers}
    assert sorted(container.request_id for container in containers) == [11, 12, 13]
    assert not {hosts[11], hosts[12]} & set(full.values())
    assert hosts[13] == "data-1b"
    grants = {grant["allocation_request_id"]: grant for grant in status["grants"]}
    assert {request_id: grant["host"] for request_id, grant in grants.items()} == hosts
    assert grants[13]["met"] == "host"
    for request_id, host in full.items():
        asked, got = site.machines[host], site.machines[hosts[request_id]]
        near = "subcluster" if got.subcluster == asked.subcluster else "anywhere"
        assert grants[request_id]["met"] == ("rack" if got.rack == asked.rack else near)

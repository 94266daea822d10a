"""Hadoop's distributed shell, unmodified, with the job settings of docs/jobs.md."""

from collections import Counter
from functools import partial

import pytest

from rig.frameworks import launched, proxy_settings
from rig.java import Settings
from rig.shell import Shell


@pytest.fixture
def site(gateway, daemon) -> Settings:
    return {**gateway.one_rm(), **proxy_settings(daemon.ipc)}


def test_placement_spec_holds_across_subclusters(gateway, site):
    job = Shell(gateway)

    job.start(site, "-placement_spec", "server(7),NOTIN,NODE,server:cache(3),IN,NODE,cache")
    job.wait_for_containers(10)
    job.finish()

    # Seven hosts are in all three sub-clusters. The caches may share theirs with a server.
    assert sorted(Counter(job.hosts().values()).values()) in ([1] * 7 + [3], [1] * 6 + [4])


def test_opportunistic_containers_are_promoted_where_they_run(federation, cluster, gateway, site):
    job = Shell(gateway)
    opportunistic = ["-container_type", "OPPORTUNISTIC", "-promote_opportunistic_after_start"]

    job.start(site, "-num_containers", 3, *opportunistic)
    hosts = job.wait_for_containers(3)
    application_id = gateway.application_id()
    for container in hosts:
        promoted = rf"{container} updated, updateType=PROMOTE_EXECUTION_TYPE.*execType=GUARANTEED"
        gateway.wait_until(partial(launched, federation, application_id, promoted), promoted)
    job.finish()

    owners = {machine.host: machine.subcluster for machine in cluster.machines()}
    assert sorted(owners[host] for host in job.hosts().values()) == ["sc0", "sc1", "sc2"]

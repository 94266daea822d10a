"""Permanent nodes first, and the overflow on few VMs."""

import math

from rig.ctl import ctl
from rig.site import TIERS, VM_SLOTS, hosts_of
from rig.wait import wait_for_value

PACK = {"packing": "pack"}


def obtain_together(tenants, count):
    """The tenants share `count` containers, and all ask at once. Returns what each of them got."""
    had = {tenant.am: len(tenant.am.containers) for tenant in tenants}
    for turn in range(count):
        tenants[turn % len(tenants)].am.ask(1)

    def granted():
        for am in had:
            am.heartbeat()
        return sum(len(am.containers) - before for am, before in had.items())

    wait_for_value(granted, count)
    return {am: am.containers[before:] for am, before in had.items()}


def hosts_used(grants):
    return {container.host for containers in grants.values() for container in containers}


def fill_permanent_nodes(site, daemons, applications):
    tenants = [site.start(daemons[number % len(daemons)]) for number in range(applications)]
    free = site.free_slots()
    grants = obtain_together(tenants, sum(free[host] for host in site.data_nodes))
    assert hosts_used(grants) == set(site.data_nodes)
    return tenants


def test_ten_applications_fill_the_permanent_nodes_and_then_few_vms(site, capsys):
    overflow = 10
    least = math.ceil(overflow / VM_SLOTS)
    daemons = [site.start_daemon(PACK, tiers=TIERS) for _ in range(2)]
    tenants = fill_permanent_nodes(site, daemons, 10)

    grants = obtain_together(tenants, overflow)

    packed = len(hosts_used(grants))
    assert least <= packed <= least + 1

    # The same overflow again, on empty VMs and without packing.
    for am, containers in grants.items():
        am.release(containers)
        am.heartbeat()
    wait_for_value(lambda: {site.free_slots()[vm] for vm in hosts_used(grants)}, {VM_SLOTS})
    for daemon in daemons:
        daemon.write_policies({"*": {}}, tiers=TIERS)
        daemon.wait_for_log("policies_applied")
    unpacked = len(hosts_used(obtain_together(tenants, overflow)))
    with capsys.disabled():
        print(f" [VMs: {packed} with packing, {unpacked} without; the least is {least}] ", end="")


def test_packing_holds_in_front_of_one_plain_rm(plain):
    tenants = fill_permanent_nodes(plain, [plain.start_daemon(PACK, tiers=TIERS)], VM_SLOTS)

    assert len(hosts_used(obtain_together(tenants, VM_SLOTS))) == 1


def test_job_may_choose_vms_and_the_operator_sees_which_stay_empty(site):
    daemon = site.start_daemon(PACK, tiers=TIERS)
    tenant = site.start(daemon, "amrmproxy:tiers=elastic+permanent")

    used = set(hosts_of(tenant.am.obtain(VM_SLOTS)))

    assert len(used) == 1
    empty = ctl("-c", daemon.config, "nodes", "--empty", "--json").json()["nodes"]
    assert {node["host"] for node in empty} == set(site.vms) - used

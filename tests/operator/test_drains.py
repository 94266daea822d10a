"""Drains in ZooKeeper, which operators set through different daemons."""

from rig.admin import Admin


def test_a_drain_does_not_replace_one_that_another_daemon_has_set(start_daemon):
    first, second = Admin.of(start_daemon()), Admin.of(start_daemon())
    first.drain("sc1", "new disks")

    refused = second.request("PUT", "/v1/subclusters/sc1/drain", {"reason": "new switches"})
    kept = second.subclusters()["sc1"]["drain"]["reason"]
    second.undrain("sc1")

    assert (refused.status, kept) == (409, "new disks")

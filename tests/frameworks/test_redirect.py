"""The redirect without the listener. It is here because this home has a pair of RMs."""

from rig.java import write_site
from rig.redirect import Redirect


def test_am_reaches_the_daemon_at_the_address_of_either_rm(cluster, daemon, tmp_path):
    first, second = cluster.members[0].scheduler_address
    redirect = Redirect(tmp_path)
    write_site(tmp_path / "core-site.xml", {})
    write_site(tmp_path / "yarn-site.xml", {"amrmproxy.redirect.file": redirect.file})
    daemon.write_settings(hadoop_conf_dir=tmp_path)
    daemon.restart()
    redirect.start(daemon)
    try:
        for address in (first, second):
            am = cluster.master(address, cluster.new_application().tokens)
            am.register()
            assert cluster.spread(am.obtain(3)) == {"sc0": 1, "sc1": 1, "sc2": 1}
    finally:
        redirect.remove()
        cluster.clear()

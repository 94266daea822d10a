"""amrmproxyctl doctor tells an RM's two ports by their answers."""

from dataclasses import replace

from rig.ctl import ctl
from rig.daemon import Daemon


def test_doctor_accepts_an_rm_unless_its_ports_are_swapped(hadoop, tmp_path):
    home, other, *_ = hadoop.members
    swapped = replace(
        other, scheduler_address=other.client_address, client_address=other.scheduler_address
    )
    node = Daemon(tmp_path).configure([home, swapped], hadoop.local_dirs)

    findings = ctl("-c", node.config, "doctor", "--json", status=1).json()["findings"]

    assert [f["result"] for f in findings if f["check"] == "rm"] == ["ok", "failure", "failure"]

"""The example AM, which needs only curl and jq."""

import re
import subprocess

from rig.paths import ROOT
from rig.wait import DEADLINE


def test_example_am_gets_containers_from_several_subclusters(site):
    daemon, application = site.start_daemon(), site.submit()

    # It wants a host for each container, and no sub-cluster has six.
    command = [ROOT / "examples/am.sh", f"http://{daemon.http}", application.tokens, "6"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=False)

    assert run.returncode == 0, run.stdout + run.stderr
    hosts = re.findall(r"^container_\S+ on (\S+)$", run.stdout, re.MULTILINE)
    assert len(hosts) == len(set(hosts)) == 6
    assert len({site.machines[host].subcluster for host in hosts}) >= 2
    assert site.cluster.reports(application.id)["sc0"].final_status == "SUCCEEDED"

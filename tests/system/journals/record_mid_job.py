"""Records what a daemon has stored when it is killed in mid-job, for test_upgrade.py.

    AMRMPROXY_BIN=BIN PYTHONPATH=tests build/venv/bin/python \\
        tests/system/journals/record_mid_job.py FOLDER

BIN holds the amrmproxy to record, and today's amrmsim. The folder 7cd8a74 is from that commit.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from rig import mid_job
from rig.admin import Admin
from rig.ipc import Am, Token, container_name
from rig.journal import Journal
from rig.wait import wait_until


def main(target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, mid_job.seeded_sim(Path(folder)) as sim:
        daemon = mid_job.new_daemon(Path(folder), sim)
        journal = Journal(daemon.state_dir)
        with daemon:
            am = Am(daemon.ipc, Token.read(sim.submit().tokens))
            mid_job.obtain_containers(am)
            Admin.of(daemon).set_policies(mid_job.EDITED_QUEUES, comment="spare home")
            wait_until(lambda: not journal.commits(), "the commits to reach the database")
            mid_job.leave_asks_waiting(sim, am)
            daemon.kill()
        if not journal.commits():
            sys.exit("the daemon had the time to move its last commits; try again")
        shutil.copytree(
            daemon.state_dir, target / "state", ignore=shutil.ignore_patterns("*.token")
        )
        shutil.copy(daemon.policy_file, target)
        held = [container_name(container["id"]) for container in am.granted]
        job = {"response_id": am.response_id, "containers": held}
        (target / "am.json").write_text(json.dumps(job, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

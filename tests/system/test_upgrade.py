"""Today's daemon on what an earlier one had stored when it was killed in mid-job."""

import json
import shutil
from collections import Counter
from pathlib import Path

from rig import mid_job
from rig.admin import Admin
from rig.ipc import Am, Token, container_name
from rig.journal import Journal
from rig.wait import wait_until

STORED = Path(__file__).parent / "journals" / "7cd8a74"
JOB = json.loads((STORED / "am.json").read_text())


def bring_rms_to_the_recorded_moment(folder, sim, token):
    """They then restart, and so keep the containers but know no ask or response id of this run."""
    with mid_job.new_daemon(folder, sim) as stand_in:
        am = Am(stand_in.ipc, token)
        mid_job.obtain_containers(am)
        stand_in.kill()
    assert [container_name(container["id"]) for container in am.granted] == JOB["containers"]
    for member in sim.members:
        sim.command("restart", subcluster=member.id)
    return [container["id"] for container in am.granted]


def test_a_job_goes_on_from_what_commit_7cd8a74_stored(tmp_path):
    with mid_job.seeded_sim(tmp_path) as sim:
        token = Token.read(sim.submit().tokens)
        held = bring_rms_to_the_recorded_moment(tmp_path / "stand-in", sim, token)
        daemon = mid_job.new_daemon(tmp_path / "upgraded", sim)
        shutil.copytree(STORED, daemon.folder, dirs_exist_ok=True)
        journal = Journal(daemon.state_dir)
        assert journal.commits()[0].base != 0, "the redo log must build on the database"
        daemon.start()
        daemon.kill()  # the upgrade must be safe at once

        with daemon:
            am = Am(daemon.ipc, token)
            am.response_id = JOB["response_id"]
            sim.command("complete", container=JOB["containers"][1], exit_status=42)
            completed = am.allocate(releases=[held[3]])["completed"]

            def all_has_come():
                completed.extend(am.allocate()["completed"])
                return len(am.granted) >= mid_job.WAITING and len(completed) >= 2

            wait_until(all_has_come, "the grants and the completions")
            wait_until(lambda: all_has_come() and not any(sim.figure("pending").values()), "calm")
            assert Counter(c["node"]["host"][:3] for c in am.granted) == {"sc1": 4, "sc2": 2}
            assert sorted(container_name(c["id"]) for c in completed) == JOB["containers"][1::2]
            expected = {"sc0": 2, "sc1": 5, "sc2": 2}  # with the AM's own
            wait_until(
                lambda: all_has_come() and sim.figure("containers") == expected, "no surplus"
            )
            assert (len(am.granted), len(completed)) == (mid_job.WAITING, 2)

            history = Admin.of(daemon).get("/v1/policies/history")["history"]
            assert [(entry["version"], entry["comment"], entry["queues"]) for entry in history] == [
                (2, "spare home", mid_job.EDITED_QUEUES),
                (1, "", mid_job.FIRST_QUEUES),
            ]
            am.finish()
            journal.wait_empty()
            wait_until(lambda: not any(sim.figure("containers").values()), "the job to be gone")

    assert daemon.log().count("application_restored") == 2
    assert "attempt_adopted" not in daemon.log()

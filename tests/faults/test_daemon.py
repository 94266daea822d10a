"""Kills and restarts of the daemon."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rig.daemon import Daemon
from rig.manager import Manager

ROUNDS = 12


def test_job_goes_on_and_hears_of_what_happened_meanwhile(cluster, daemon, job):
    tasks = job.run_everywhere()
    job.am.release([tasks["sc1"]])
    job.ask(9)

    daemon.kill()
    daemon.start()

    job.collect()
    job.am.heartbeat_until(job.completed, [tasks["sc1"].id])
    assert job.is_running(tasks["sc0"])
    job.release(tasks["sc2"])
    job.run_everywhere()
    job.finish(completed=[tasks["sc1"], tasks["sc2"]])


def delete_folder(daemon):
    shutil.rmtree(daemon.state_dir)


def damage_files(daemon):
    for file in daemon.state_dir.glob("journal.db*"):
        file.write_bytes(bytes(byte ^ 0xFF for byte in file.read_bytes()))


@pytest.mark.parametrize("lose", [delete_folder, damage_files])
def test_lost_journal_costs_no_container_and_no_completion(daemon, job, lose):
    tasks = job.run_everywhere()
    ending = job.run_in("sc1")
    job.am.heartbeat()

    daemon.kill()
    lose(daemon)
    job.kill(ending)
    daemon.start()

    job.am.heartbeat_until(job.completed, [ending.id])
    assert "attempt_adopted" in daemon.log()
    job.run_everywhere()
    assert all(map(job.is_running, tasks.values()))
    job.release(tasks["sc0"])
    job.release(tasks["sc2"])
    job.finish(completed=[ending, tasks["sc0"], tasks["sc2"]])


@pytest.mark.parametrize(
    ("end", "holds_ports"), [(Daemon.kill, False), (Daemon.stop, True)], ids=["kill", "systemd"]
)
def test_restarts_at_any_moment_lose_and_repeat_nothing(daemon, job, end, holds_ports):
    job.run_everywhere()
    rng = random.Random(1)
    released = []

    def churn():
        for _ in range(ROUNDS):
            containers = job.obtain(6)
            job.am.release(containers)
            released.extend(containers)

    daemon.stop()
    with closing(Manager(daemon)) as manager, ThreadPoolExecutor() as pool:
        if holds_ports:
            manager.hold(daemon.ipc, daemon.http)
        manager.start()
        work = pool.submit(churn)
        while not work.done():
            end(daemon)
            manager.unheard()
            manager.start()
            time.sleep(rng.uniform(0.1, 1))
        work.result()

        job.am.heartbeat_until(lambda: len(job.completed()), len(released))
        job.finish(completed=released)

"""A gang that holds a part of its containers for as long as a test needs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from typing import Any

from rig.daemon import Daemon
from rig.deployment import Job
from rig.ipc import ask
from rig.openapi import CheckedAdmin
from rig.relay import Relay
from rig.sim import Sim

PATIENT_GANG = "amrmproxy:gang=16:timeout=5m"
HELD = r"12 of 16 held, gives up in \d+ s\."


def gang_of(daemon: Daemon, job: Job) -> Any:
    return CheckedAdmin.of(daemon).get(f"/v1/applications/{job.id}")["gang"]


def await_held(daemon: Daemon, job: Job, count: int) -> None:
    job.beat_until(lambda: (gang_of(daemon, job) or {}).get("held") == count, f"{count} held")


@contextmanager
def hold_12_of_16(sim: Sim, daemon: Daemon) -> Iterator[Job]:
    """For two sub-clusters of one host each. The second lists its room, but grants nothing."""
    home, other = sim.members
    with closing(Relay(str(other.scheduler_address))) as relay:
        relay.frozen = True
        members = [home, replace(other, scheduler_address=relay.address)]
        daemon.write_settings(subclusters=[asdict(member) for member in members])
        application = sim.submit(tags=PATIENT_GANG)
        sim.command("fill", subcluster=home.id, leave_mb=12 * 1024)
        sim.command("fill", subcluster=other.id, leave_mb=4 * 1024)
        daemon.restart()
        job = Job(sim, daemon, application)
        with closing(job.connection):
            job.allocate(asks=[ask(16)])
            await_held(daemon, job, 12)
            yield job

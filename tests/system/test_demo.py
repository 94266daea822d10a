"""`amrmsim demo`, as scripts/demo runs it."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from rig.ipc import Am, Token
from rig.paths import program
from rig.ports import is_listening
from rig.wait import DEADLINE, wait_until


def run_once(amrmsim, folder):
    command = [amrmsim, "demo", "--once", "--dir", folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=False)


def test_the_sample_job_lands_on_its_host_in_its_rack_and_by_weight(tmp_path):
    result = run_once(program("amrmsim"), tmp_path)

    assert result.returncode == 0, result.stderr
    assert re.search(r"host sc1-node2 +2 +2 +0 +2 +0 +sc1-node2", result.stdout)
    assert re.search(r"rack /sc2-rack1 +3 +3 +0 +0 +3 +sc2-node1", result.stdout)
    assert re.search(r"anywhere +20 +20 +10 +6 +4 ", result.stdout)
    assert [file.name for file in tmp_path.iterdir()] == ["amrmproxy.log"]


def test_the_demo_fails_if_its_daemon_does_not_start(tmp_path):
    amrmsim = shutil.copy(program("amrmsim"), tmp_path)
    (tmp_path / "amrmproxy").symlink_to("/bin/false")

    result = run_once(amrmsim, tmp_path)

    assert result.returncode == 1
    assert "amrmproxy ended; its log is" in result.stderr


def test_each_spare_token_runs_an_am(demo):
    _, ready = demo
    assert len(ready["tokens"]) >= 4
    assert Path(ready["config"]).is_file()
    for tokens in ready["tokens"]:
        am = Am(ready["ipc"], Token.read(Path(tokens)))
        am.register()
        assert len(am.obtain(2)) == 2
        am.finish()


def test_an_interrupt_leaves_no_process_and_no_ready_file(demo):
    process, ready = demo

    assert process.stop(signal.SIGINT) == 0

    with pytest.raises(ProcessLookupError):
        os.kill(ready["pid"], 0)
    assert not (process.log_file.parent / "ready.json").exists()


def test_a_killed_demo_takes_its_daemon_along(demo):
    process, ready = demo
    assert is_listening(ready["ipc"])

    process.stop(signal.SIGKILL)

    wait_until(lambda: not is_listening(ready["ipc"]), "the daemon to end")

"""The daemon as a program: its command line, its files, and how it starts and stops."""

import re
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest

from rig.ipc import Connection
from rig.paths import program
from rig.ports import is_listening, split_address
from rig.wait import DEADLINE, wait_until


def amrmproxy(*arguments):
    command = [program("amrmproxy"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_help_and_version_need_no_settings():
    assert "-c, --config FILE" in amrmproxy("--help").stdout
    assert re.fullmatch(r"amrmproxy \d+\.\d+\.\d+\n", amrmproxy("--version").stdout)


@pytest.mark.parametrize("arguments", [[], ["-t"], ["--colour"], ["-c"], ["-c", "a", "b"]])
def test_a_wrong_command_line_points_to_the_help(arguments):
    result = amrmproxy(*arguments)
    assert result.returncode == 2
    assert "--help" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_with_connections_open(lone, number):
    lone.start()
    connections = [Connection(lone.ipc), Connection(lone.http)]
    assert lone.is_healthy()

    assert lone.process.stop(number) == 0

    assert f"stopping on {number.name}" in lone.log()
    assert not is_listening(lone.ipc)
    for connection in connections:
        connection.wait_closed()


def test_the_first_start_makes_private_state_that_later_starts_keep(lone):
    lone.write_settings(state_dir="var/lib/state")
    token_file = lone.folder / "var/lib/state/admin.token"
    lone.start()
    token = token_file.read_text()

    lone.restart()

    assert (mode(token_file.parent), mode(token_file)) == (0o700, 0o600)
    assert re.fullmatch(r"[0-9a-f]{64}\n", token)
    assert token_file.read_text() == token
    assert token.strip() not in lone.log()


@pytest.mark.parametrize(
    ("text", "permissions", "cause"),
    [("secret\n", 0o644, "open to other users"), ("", 0o600, "holds no token")],
)
def test_an_unfit_admin_token_file_stops_the_start(lone, text, permissions, cause):
    lone.state_dir.mkdir()
    lone.admin_token_file.write_text(text)
    lone.admin_token_file.chmod(permissions)
    result = amrmproxy("-c", lone.config)
    assert result.returncode == 1
    assert str(lone.admin_token_file) in result.stderr
    assert cause in result.stderr


def test_it_raises_its_descriptor_limit(lone):
    command = ["prlimit", "--nofile=100:900", program("amrmproxy"), "-c", lone.config]
    lone.process.start(command)
    lone.wait_for_log("up to 900 descriptors")


@pytest.mark.parametrize("setting", ["ipc_listen", "http_listen"])
def test_a_port_in_use_is_named(lone, setting):
    address = lone.ipc if setting == "ipc_listen" else lone.http
    with socket.create_server(split_address(address)):
        result = amrmproxy("-c", lone.config)
    assert result.returncode == 1
    assert re.fullmatch(f"amrmproxy: {setting}: .*{address}.*in use\n", result.stderr)


def test_checking_good_files_touches_nothing(lone):
    with socket.create_server(split_address(lone.ipc)):
        result = amrmproxy("-t", "-c", lone.config)
    assert (result.returncode, result.stdout) == (0, f"{lone.config}: ok\n")
    assert not lone.state_dir.exists()


@pytest.mark.parametrize("flags", [["-t"], []])
@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("amrmproxy.conf", 'home = "sc0";\nipc_listen = ;\n', 2, "syntax"),
        ("amrmproxy.conf", 'home = "sc0";\n\nrm_timeuot = "1s";\n', 3, "rm_timeuot"),
        ("policies.json", '{"queues": {\n"*": {"policy": "lottery"}}}', 2, "lottery"),
    ],
)
def test_a_bad_file_is_refused_with_line_and_cause(lone, flags, name, text, line, cause):
    (lone.folder / name).write_text(text)
    result = amrmproxy(*flags, "-c", lone.config)
    assert result.returncode == 1
    assert re.search(f"{name}:{line}:.*{cause}", result.stderr)


def test_a_missing_settings_file_is_named(tmp_path):
    result = amrmproxy("-c", tmp_path / "absent.conf")
    assert result.returncode == 1
    assert re.search("absent.conf.*No such file", result.stderr)


def test_an_idle_daemon_wakes_only_to_look_at_its_files(lone):
    lone.start()
    status = Path(f"/proc/{lone.process.pid}/status")

    def wakings():
        return int(re.findall(r"^voluntary_ctxt_switches:\s*(\d+)", status.read_text(), re.M)[0])

    def sleeps_between_two_looks_a_second():
        before = wakings()
        time.sleep(2)
        return wakings() - before <= 5

    wait_until(sleeps_between_two_looks_a_second, "the daemon to stop waking up")

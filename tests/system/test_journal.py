"""The journal's files: what is written, and what a full disk or damage costs."""

import re
import resource
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from rig.admin import Admin
from rig.daemon import Daemon, Member
from rig.ipc import Am, RemoteError, Token
from rig.journal import KEY_BITS, RECORD_KINDS, Journal, size_of
from rig.paths import program
from rig.ports import free_address
from rig.sim import default_machines
from rig.wait import DEADLINE, wait_until

FORMAT_1 = Path(__file__).parent / "journals" / "format-1"
PAGE = 4096
LINK = 3
GRANT = 6
BLACKLIST = 9
PASSWORD_FIELD = re.compile(rb"\x12\x14(.{20})", re.DOTALL)


@pytest.fixture
def journal(daemon):
    return Journal(daemon.state_dir)


@pytest.fixture
def new_job(new_am):
    """Gives an AM that holds containers in every sub-cluster."""

    def begin(containers=10):
        am = new_am()
        am.register()
        am.obtain(containers)
        return am

    return begin


def limit_files(daemon: Daemon, size: int) -> None:
    """Fails every write past that size. One page leaves room for the log, but for few commits."""
    assert daemon.process.pid
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def is_remembered(am: Am) -> bool:
    am.reconnect()
    try:
        am.allocate()
    except RemoteError as error:
        if error.name != "ApplicationMasterNotRegisteredException":
            raise
        return False
    return True


def refusal_to_start(daemon: Daemon) -> str:
    command = [program("amrmproxy"), "-c", daemon.config]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=False)
    assert result.returncode == 1
    return result.stderr


def test_only_its_owner_may_read_the_journal(daemon, journal, new_job):
    new_job()
    daemon.stop()
    journal.file.chmod(0o644)
    journal.redo_log.chmod(0o644)
    daemon.start()

    for path in (journal.file, journal.write_ahead_log, journal.redo_log, journal.marks):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_heartbeat_that_changes_nothing_writes_nothing(journal, new_job):
    am = new_job()

    def heartbeats_write_nothing():
        journal.wait_settled()
        before = journal.files()
        for _ in range(50):
            am.allocate()
        return journal.files() == before

    # The first heartbeats after a grant still restate its key.
    wait_until(heartbeats_write_nothing, "50 heartbeats that write nothing")
    before = journal.files()
    am.obtain(1, priority=2)
    assert journal.files() != before


def test_no_token_of_an_ended_application_stays_on_disk(journal, new_job):
    ending, staying = new_job(60), new_job(60)
    journal.wait_settled()
    links = b"".join(row.value for row in journal.rows() if (row.slot, row.kind) == (0, LINK))
    secrets = [ending.token.password, *PASSWORD_FIELD.findall(links)]

    def on_disk(secret):
        return secret in b"".join(journal.files().values())

    assert list(map(on_disk, secrets)) == [True] * 3
    ending.finish()

    wait_until(lambda: not any(map(on_disk, secrets)), "the tokens to go")
    assert on_disk(staying.token.password)


def test_the_loop_leaves_the_database_to_a_thread_when_an_application_ends(
    daemon, journal, new_job
):
    def written_by_the_loop():
        pid = daemon.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/io").read_text().split("wchar:")[1].split()[0])

    ending = new_job()
    for first in range(0, 3000, 200):
        ending.allocate(blacklist={"additions": [f"host-{first + n:0200}" for n in range(200)]})
    journal.wait_settled()
    size = journal.file.stat().st_size
    before = written_by_the_loop()

    ending.finish()
    wait_until(lambda: journal.file.stat().st_size < size / 10, "the records to go")
    journal.wait_settled()

    assert written_by_the_loop() - before < 3 * PAGE


def test_a_second_daemon_on_the_same_folder_is_refused(daemon, new_job):
    am = new_job()
    daemon.write_settings(ipc_listen=free_address(), http_listen=free_address())

    assert "another amrmproxy is using this folder" in refusal_to_start(daemon)
    assert len(am.obtain(1, priority=2)) == 1


def test_a_newer_format_is_refused_and_left_as_it_is(daemon, journal, new_job):
    new_job()
    daemon.stop()
    journal.execute("PRAGMA user_version = 2")
    before = journal.file.read_bytes()

    assert "a newer release wrote it, in format 2" in refusal_to_start(daemon)
    assert journal.file.read_bytes() == before


def test_a_journal_of_format_1_opens_whole(tmp_path):
    daemon = Daemon(tmp_path)
    shutil.copytree(FORMAT_1, daemon.state_dir)
    rows = Journal(daemon.state_dir).rows()
    assert {row.kind for row in rows} == {0} | RECORD_KINDS
    members = [Member(f"sc{i}", free_address(), free_address()) for i in range(3)]

    with daemon.configure(members, [tmp_path], machines=default_machines()):
        reply = Am(daemon.ipc, Token.read(FORMAT_1 / "am.tokens")).allocate(response_id=10**6)

    assert f"from {len(rows) - 1} records" in daemon.log()
    assert [completion["exit_status"] for completion in reply["completed"]] == [42]


def test_a_redo_log_of_format_1_opens_whole(tmp_path):
    daemon = Daemon(tmp_path)
    shutil.copytree(FORMAT_1.with_name("format-1-redo"), daemon.state_dir)
    members = [Member(f"sc{i}", free_address(), free_address()) for i in range(3)]

    with daemon.configure(members, [tmp_path], machines=default_machines()):
        assert "application_restored" in daemon.log()

    assert sum(row.kind == GRANT for row in Journal(daemon.state_dir).rows()) == 6


def test_jobs_go_on_while_the_disk_is_full_and_are_stored_once_it_has_room(daemon, new_job):
    older = new_job()
    limit_files(daemon, PAGE)
    older.obtain(10, priority=2)
    newer = new_job()
    daemon.wait_for_log("error journal_unhealthy")

    limit_files(daemon, resource.RLIM_INFINITY)
    daemon.wait_for_log("info journal_healthy")
    daemon.kill()
    daemon.start()

    for am in (older, newer):
        assert is_remembered(am)
        assert len(am.obtain(10, priority=3)) == 10
    assert daemon.log().count("journal_unhealthy") == 1


def test_only_an_application_that_fell_behind_is_forgotten(daemon, journal, new_job):
    quiet, busy = new_job(), new_job()
    quiet.obtain(1, priority=2)
    daemon.restart()
    busy.reconnect()
    journal.wait_settled()
    limit_files(daemon, PAGE)
    busy.obtain(40, priority=2)

    daemon.kill()
    daemon.start()

    assert is_remembered(quiet)
    assert not is_remembered(busy)
    daemon.wait_for_log("application_dropped .*_0002: its last changes were not stored")
    busy.register()
    busy.response_id = 0
    assert len(busy.obtain(4, priority=3)) == 4


def test_a_forgotten_am_keeps_the_containers_of_its_last_reply(daemon, sim, journal, new_job):
    daemon.write_policies({"*": {"policy": "home"}})
    daemon.write_settings(allocate_budget="30s")
    daemon.restart()
    am = new_job(1)
    daemon.kill()
    journal.file.unlink()
    daemon.start()

    assert not is_remembered(am)
    am.register()
    am.response_id = 0
    am.obtain(1, priority=2)

    assert sim.figure("containers")["sc0"] == 3  # with the AM's own


def test_nothing_is_restored_if_not_even_a_mark_could_be_set(daemon, new_job):
    am = new_job()
    limit_files(daemon, 0)
    am.obtain(10, priority=2)

    daemon.kill()
    daemon.start()

    assert not is_remembered(am)


def test_a_journal_that_has_gone_back_in_time_is_not_believed(daemon, journal, new_job):
    am = new_job()
    journal.wait_settled()
    earlier = journal.file.read_bytes()
    am.obtain(10, priority=2)

    daemon.stop()
    journal.file.write_bytes(earlier)
    daemon.start()

    assert not is_remembered(am)


def kill_with_commits_in_the_redo_log(daemon: Daemon, journal: Journal, am: Am) -> bytes:
    """Tries again if the daemon had the time to begin moving them."""

    def attempt():
        am.obtain(1, priority=2)
        daemon.kill()
        ready = size_of(journal.redo_log) and not size_of(journal.old_redo_log)
        if not (commits := journal.redo_log.read_bytes() if ready else b""):
            daemon.start()
            am.reconnect()
        return commits

    return wait_until(attempt, "commits in the redo log")


def test_a_commit_that_was_cut_off_costs_nothing(daemon, journal, new_job):
    am = new_job()
    commits = kill_with_commits_in_the_redo_log(daemon, journal, am)
    journal.redo_log.write_bytes(commits + commits[:60])
    daemon.start()

    assert is_remembered(am)
    am.obtain(1, priority=3)
    daemon.kill()
    daemon.start()
    assert is_remembered(am)
    assert "journal_damaged" not in daemon.log()


def test_a_damaged_commit_costs_only_those_that_changed_since(daemon, journal, new_job):
    quiet, busy = new_job(), new_job()
    daemon.restart()
    journal.wait_settled()
    busy.reconnect()
    commits = kill_with_commits_in_the_redo_log(daemon, journal, busy)
    journal.redo_log.write_bytes(commits[:-1] + bytes([commits[-1] ^ 1]))
    daemon.start()

    assert [is_remembered(quiet), is_remembered(busy)] == [True, False]


def test_commits_that_were_being_moved_are_restored_with_the_later_ones(daemon, journal, new_job):
    am = new_job()
    commits = kill_with_commits_in_the_redo_log(daemon, journal, am)
    first = int.from_bytes(commits[8:16])
    journal.old_redo_log.write_bytes(commits[:first])
    journal.redo_log.write_bytes(commits[first:])
    daemon.start()
    daemon.restart()

    assert is_remembered(am)


def test_commits_that_were_moved_but_not_removed_do_no_harm(daemon, sim, journal, new_job):
    am = new_job()
    journal.wait_settled()
    commits = kill_with_commits_in_the_redo_log(daemon, journal, am)
    for name in ("sc0", "sc1", "sc2"):
        sim.command("freeze", subcluster=name)
    daemon.start()
    daemon.stop()
    rows = journal.rows()
    journal.redo_log.write_bytes(commits)

    daemon.start()
    daemon.stop()

    assert journal.rows() == rows
    assert daemon.log().count("application_restored") == 2
    assert "journal_damaged" not in daemon.log()


def test_commits_are_not_applied_to_older_records_than_they_build_on(daemon, journal, new_job):
    am = new_job()
    journal.wait_settled()
    earlier = journal.file.read_bytes()
    am.obtain(10, priority=3)
    journal.wait_settled()
    kill_with_commits_in_the_redo_log(daemon, journal, am)
    journal.file.write_bytes(earlier)
    daemon.start()

    assert not is_remembered(am)


def test_a_busy_daemon_keeps_its_redo_log_short_and_loses_nothing(daemon, journal, new_job):
    am = new_job()
    sizes = []
    for first in range(0, 30_000, 200):
        am.allocate(blacklist={"additions": [f"host-{first + n:0200}" for n in range(200)]})
        sizes.append(size_of(journal.redo_log))
        # The log may grow further while a slow disk holds up the moving of the last one.
        wait_until(lambda: not size_of(journal.old_redo_log), "the commits to be moved")
    daemon.kill()
    daemon.start()
    journal.wait_settled()

    assert max(sizes) < 2.1 * 2**20
    assert sum(row.kind == BLACKLIST for row in journal.rows()) == 30_000


SECOND_SLOT = f"id >> {KEY_BITS} = 1"


@pytest.mark.parametrize(
    "damage",
    [
        f"UPDATE records SET value = zeroblob(length(value)) WHERE {SECOND_SLOT} AND kind = 2",
        f"DELETE FROM records WHERE {SECOND_SLOT} AND kind = 6",
        f"DELETE FROM records WHERE {SECOND_SLOT} AND kind = 0",
    ],
    ids=["changed record", "missing records", "missing head"],
)
def test_a_damaged_record_costs_one_application(daemon, journal, new_job, damage):
    ams = [new_job() for _ in range(3)]
    daemon.stop()
    journal.execute(damage)
    damaged = journal.file.read_bytes()

    daemon.start()
    daemon.kill()  # what was salvaged must be safe at once
    daemon.start()

    assert list(map(is_remembered, ams)) == [True, False, True]
    assert daemon.log().count("error journal_damaged") == 1
    assert journal.damaged.read_bytes() == damaged


@pytest.mark.parametrize("truncated", [False, True], ids=["overwritten", "cut off"])
def test_a_lost_page_costs_only_the_applications_on_it(daemon, journal, new_job, truncated):
    ams = [new_job() for _ in range(8)]
    daemon.stop()
    journal.file.write_bytes(
        journal.file.read_bytes()[:-PAGE] + (b"" if truncated else b"x" * PAGE)
    )

    daemon.start()

    assert 1 <= list(map(is_remembered, ams)).count(False) <= 3
    assert "error journal_damaged" in daemon.log()


def test_a_file_that_is_no_journal_is_set_aside_and_only_the_last_is_kept(daemon, journal, new_job):
    for noise in (b"first" * PAGE, b"second" * PAGE):
        daemon.stop()
        journal.file.write_bytes(noise)
        daemon.start()
    am = new_job()
    daemon.restart()

    assert is_remembered(am)
    assert journal.damaged.read_bytes() == noise
    assert not any(b"first" in contents for contents in journal.files().values())


def replace_with_copy(path: Path) -> None:
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").replace(path)


LOSSES = {
    "folder deleted": lambda journal: shutil.rmtree(journal.file.parent),
    "database deleted": lambda journal: journal.file.unlink(),
    "database replaced": lambda journal: replace_with_copy(journal.file),
    "database overwritten": lambda journal: journal.file.write_bytes(b"noise"),
    "write-ahead log deleted": lambda journal: journal.write_ahead_log.unlink(),
    "redo log deleted": lambda journal: journal.redo_log.unlink(),
    "marks deleted": lambda journal: journal.marks.unlink(),
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=list(LOSSES))
def test_files_that_go_under_a_running_daemon_are_written_anew(daemon, journal, new_job, loss):
    am = new_job()
    admin = Admin.of(daemon)
    daemon.restart()
    journal.wait_settled()

    loss(journal)

    daemon.wait_for_log("error journal_unhealthy .*deleted or replaced")
    daemon.wait_for_log("info journal_healthy")
    daemon.kill()
    daemon.start()
    assert is_remembered(am)
    assert admin.get("/v1/status")["journal"]["healthy"]
    assert len(am.obtain(10, priority=2)) == 10


def test_the_daemon_is_not_ready_while_it_cannot_have_its_folder_back(daemon, new_job):
    am = new_job()
    admin = Admin.of(daemon)
    daemon.send_signal(signal.SIGSTOP)
    shutil.rmtree(daemon.state_dir)
    daemon.state_dir.touch()
    daemon.send_signal(signal.SIGCONT)

    assert admin.request("GET", "/readyz").status == 503
    assert admin.metrics()["amrmproxy_journal_healthy"] == 0
    assert len(am.obtain(10, priority=2)) == 10
    assert "journal_healthy" not in daemon.log()

    daemon.state_dir.unlink()
    wait_until(lambda: admin.request("GET", "/readyz").status == 200, "the daemon to be ready")
    assert "another amrmproxy is using this folder" in refusal_to_start(daemon)


def test_a_folder_that_was_moved_away_is_not_believed_when_it_comes_back(daemon, new_job):
    am = new_job()
    aside = daemon.state_dir.rename(daemon.folder / "aside")
    daemon.wait_for_log("info journal_healthy")
    am.obtain(10, priority=2)
    daemon.kill()

    shutil.rmtree(daemon.state_dir)
    aside.rename(daemon.state_dir)
    daemon.start()

    assert not is_remembered(am)

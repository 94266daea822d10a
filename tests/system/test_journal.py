"""The journal's files: what is written, and what a full disk or damage costs."""

import re
import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from rig.admin import Admin
from rig.daemon import Daemon, Member
from rig.ipc import Am, RemoteError, Token, decode
from rig.journal import RECORD_KINDS, Journal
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

    for path in (journal.file, journal.redo_log, journal.marks):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_heartbeat_that_changes_nothing_writes_nothing(journal, new_job):
    am = new_job()

    def heartbeats_write_nothing():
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
    links = b"".join(r.value for r in journal.records() if (r.slot, r.kind) == (0, LINK))
    secrets = [ending.token.password, *PASSWORD_FIELD.findall(links)]

    def on_disk(secret):
        return secret in b"".join(journal.files().values())

    assert list(map(on_disk, secrets)) == [True] * 3
    ending.finish()

    wait_until(lambda: not any(map(on_disk, secrets)), "the tokens to go")
    assert on_disk(staying.token.password)


def test_the_loop_leaves_the_compaction_to_a_thread_when_an_application_ends(
    sim, daemon, journal, new_job
):
    def written_by_the_loop():
        pid = daemon.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/io").read_text().split("wchar:")[1].split()[0])

    ending, staying = new_job(), new_job()
    for first in range(0, 3000, 200):
        staying.allocate(blacklist={"additions": [f"host-{first + n:0200}" for n in range(200)]})
    # What goes to a slow RM counts as written too.
    number = decode("identifier", staying.token.identifier)["attempt"]["application"]
    application = "application_{cluster_timestamp}_{number:04}".format(**number)

    def rms_have_all_names():
        staying.allocate()
        return all(len(rm["blacklist"]) == 3000 for rm in sim.show(application).values())

    wait_until(rms_have_all_names, "the RMs to have the blacklist")
    before = written_by_the_loop()

    ending.finish()
    wait_until(lambda: all(commit.slot == 1 for commit in journal.commits()), "the records to go")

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


def daemon_on_a_copy(stored: Path, folder: Path) -> Daemon:
    """No RM listens."""
    daemon = Daemon(folder)
    shutil.copytree(stored, daemon.state_dir)
    members = [Member(f"sc{i}", free_address(), free_address()) for i in range(3)]
    return daemon.configure(members, [folder], machines=default_machines())


def kinds_in_the_database(journal: Journal) -> list[int]:
    with closing(sqlite3.connect(journal.file)) as database:
        assert database.execute("PRAGMA user_version").fetchall() == [(1,)]
        return [kind for (kind,) in database.execute("SELECT kind FROM records WHERE kind != 0")]


def test_a_database_of_format_1_opens_whole_and_is_left_empty(tmp_path):
    daemon = daemon_on_a_copy(FORMAT_1, tmp_path)
    journal, token = Journal(daemon.state_dir), Token.read(FORMAT_1 / "am.tokens")
    kinds = kinds_in_the_database(journal)
    assert set(kinds) == RECORD_KINDS
    daemon.start()
    daemon.kill()

    with daemon:
        reply = Am(daemon.ipc, token).allocate(response_id=10**6)

    assert daemon.log().count(f"from {len(kinds)} records") == 2
    assert [completion["exit_status"] for completion in reply["completed"]] == [42]
    assert token.password not in journal.file.read_bytes()
    assert kinds_in_the_database(journal) == []


@pytest.mark.parametrize("moving", [False, True], ids=["unmoved", "partly in the old log"])
def test_a_redo_log_of_format_1_opens_whole(tmp_path, moving):
    daemon = daemon_on_a_copy(FORMAT_1.with_name("format-1-redo"), tmp_path)
    journal = Journal(daemon.state_dir)
    if moving:
        log, cut = journal.redo_log.read_bytes(), journal.commits()[2].end
        journal.old_redo_log.write_bytes(log[:cut])
        journal.redo_log.write_bytes(log[cut:])

    with daemon:
        daemon.restart()

    assert len(restored := re.findall("application_restored.*", daemon.log())) == 2
    assert restored[0] == restored[1]
    assert sum(record.kind == GRANT for record in journal.records()) == 6


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE records SET value = zeroblob(length(value)) WHERE kind = 2",
        "DELETE FROM records WHERE kind = 6",
        "DELETE FROM records WHERE kind = 0",
    ],
    ids=["changed record", "missing records", "missing head"],
)
def test_a_damaged_application_in_the_database_is_not_restored(tmp_path, damage):
    daemon = daemon_on_a_copy(FORMAT_1, tmp_path)
    journal = Journal(daemon.state_dir)
    journal.execute(damage)
    damaged = journal.file.read_bytes()

    with daemon:
        assert "application_restored" not in daemon.log()

    assert "error journal_damaged" in daemon.log()
    assert journal.damaged.read_bytes() == damaged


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
    journal.redo_log.unlink()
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
    earlier = journal.redo_log.read_bytes()
    am.obtain(10, priority=2)

    daemon.stop()
    journal.redo_log.write_bytes(earlier)
    daemon.start()

    assert not is_remembered(am)


def test_a_commit_that_was_cut_off_costs_nothing(daemon, journal, new_job):
    am = new_job()
    daemon.kill()
    log, last = journal.redo_log.read_bytes(), journal.commits()[-1]
    revisions = last.revision.to_bytes(8) + (last.revision + 1).to_bytes(8)
    following = log[last.start : last.start + 16] + revisions + log[last.start + 32 : last.end]
    journal.redo_log.write_bytes(log + following[:-1])
    daemon.start()

    assert is_remembered(am)
    am.obtain(1, priority=3)
    daemon.kill()
    daemon.start()
    assert is_remembered(am)
    assert "journal_damaged" not in daemon.log()


@pytest.mark.parametrize("copied", [0.5, 1], ids=["while copying", "before renaming"])
def test_a_kill_during_a_compaction_costs_nothing(daemon, journal, new_job, copied):
    ams = [new_job(), new_job()]
    daemon.stop()
    log = journal.redo_log.read_bytes()
    journal.old_redo_log.write_bytes(log[: int(len(log) * copied)])
    if copied == 1:
        journal.redo_log.unlink()

    daemon.start()
    daemon.kill()
    daemon.start()

    assert all(map(is_remembered, ams))
    assert "journal_damaged" not in daemon.log()


def test_a_busy_daemon_keeps_its_redo_log_short_and_loses_nothing(daemon, journal, new_job):
    def is_short():
        """The log grows on while a compaction runs, and an RM's late reply can start one."""
        with suppress(FileNotFoundError):
            return journal.redo_log.stat().st_size < 2.5 * 2**20

    am = new_job()
    names = [f"host-{n:0200}" for n in range(60_000)]
    for first in range(0, len(names), 200):
        batch = names[first : first + 200]
        am.allocate(blacklist={"additions": batch})
        am.allocate(blacklist={"removals": batch[1:]})
        wait_until(is_short, "the log to be compacted")

    daemon.kill()
    daemon.start()

    assert is_remembered(am)
    stored = b"".join(record.value for record in journal.records() if record.kind == BLACKLIST)
    assert all(name.encode() in stored for name in names[::200])
    assert "journal_" not in daemon.log()


def flipped(log: bytes, at: int) -> bytes:
    return log[:at] + bytes([log[at] ^ 1]) + log[at + 1 :]


DAMAGES = {
    "changed record": lambda log, commit: flipped(log, commit.end - 1),
    "changed header": lambda log, commit: flipped(log, commit.start + 8),
    "overwritten": lambda log, c: log[: c.start] + b"x" * (c.end - c.start) + log[c.end :],
    "missing": lambda log, commit: log[: commit.start] + log[commit.end :],
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=list(DAMAGES))
def test_a_damaged_commit_costs_one_application(daemon, journal, new_job, damage):
    ams = [new_job() for _ in range(3)]
    daemon.kill()
    commit = [commit for commit in journal.commits() if commit.slot == 1][1]
    damaged = damage(journal.redo_log.read_bytes(), commit)
    journal.redo_log.write_bytes(damaged)

    daemon.start()
    daemon.kill()  # what was salvaged must be safe at once
    daemon.start()

    assert list(map(is_remembered, ams)) == [True, False, True]
    assert daemon.log().count("error journal_damaged") == 1
    assert re.search("application_dropped .*_0002", daemon.log())
    assert Path(f"{journal.damaged}-redo").read_bytes() == damaged


def test_a_log_that_has_lost_its_end_costs_only_the_application_there(daemon, journal, new_job):
    ams = [new_job() for _ in range(3)]
    daemon.kill()
    slot = journal.commits()[-1].slot
    journal.redo_log.write_bytes(journal.redo_log.read_bytes()[:-1])

    daemon.start()

    assert list(map(is_remembered, ams)) == [number != slot for number in range(3)]
    assert "error journal_damaged" in daemon.log()


def test_damage_that_a_compaction_meets_costs_nothing(daemon, journal, new_job):
    staying, ending = new_job(), new_job()
    with journal.redo_log.open("r+b") as log:
        log.write(b"x" * 100)

    ending.finish()
    daemon.wait_for_log("error journal_damaged")
    assert Admin.of(daemon).get("/v1/status")["journal"]["healthy"]
    daemon.kill()
    daemon.start()

    assert is_remembered(staying)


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
    "redo log replaced": lambda journal: replace_with_copy(journal.redo_log),
    "redo log overwritten": lambda journal: journal.redo_log.write_bytes(b"noise"),
    "redo log deleted": lambda journal: journal.redo_log.unlink(),
    "marks deleted": lambda journal: journal.marks.unlink(),
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=list(LOSSES))
def test_files_that_go_under_a_running_daemon_are_written_anew(daemon, journal, new_job, loss):
    am = new_job()
    admin = Admin.of(daemon)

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

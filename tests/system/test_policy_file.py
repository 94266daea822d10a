"""The file store: edits by hand and through the daemon, versions and history."""

import fcntl
import json
import os
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rig.admin import Admin
from rig.daemon import Daemon, Machine, Member
from rig.paths import program
from rig.ports import free_address
from rig.wait import wait_for_value, wait_until

HOME = {"*": {"policy": "home"}}
BROADCAST = {"*": {"policy": "broadcast"}}


def weighted(weight):
    return {"*": {"weights": {"sc0": 1, "sc1": weight}}}


def text_of(queues):
    return json.dumps({"queues": queues})


def put(admin, version, queues):
    return admin.request("PUT", "/v1/policies", {"version": version, "queues": queues})


def started(daemon):
    daemon.start()
    return Admin.of(daemon)


def write_in_place(path, text, _):
    path.write_text(text)


def rename_over(path, text, _):
    path.with_name("draft").write_text(text)
    path.with_name("draft").replace(path)


def move_away_and_write(path, text, turn):
    path.rename(path.with_name(f"backup{turn}"))
    path.write_text(text)


def swap_linked_folder(path, text, turn):
    release = path.parent / f"release{turn}"
    release.mkdir()
    (release / path.name).write_text(text)
    path.with_name("next").symlink_to(release.name)
    path.with_name("next").replace(path.with_name("current"))


def replace_folder(path, text, turn):
    path.parent.rename(path.parent.with_name(f"old{turn}"))
    path.parent.mkdir()
    path.write_text(text)


def link_policy_file(daemon):
    """Lays the file out as configuration tools do, behind a link into a linked folder."""
    path = daemon.folder / "conf" / "policies.json"
    path.parent.mkdir()
    swap_linked_folder(path, text_of(HOME), 0)
    path.symlink_to("current/policies.json")
    daemon.write_settings(policy_file=str(path))
    return path


@pytest.mark.parametrize(
    "save",
    [rename_over, move_away_and_write, write_in_place, swap_linked_folder, replace_folder],
)
def test_an_idle_daemon_notices_each_save(lone, save):
    path = link_policy_file(lone)
    lone.start()

    for version in (2, 3):
        save(path, text_of(weighted(version)), version)

        lone.wait_for_log(f"policies_applied version {version},")


def test_a_removed_file_changes_nothing_and_its_return_is_noticed(lone):
    admin = started(lone)

    lone.policy_file.unlink()
    lone.wait_for_log("policy_file_refused .*No such file")
    assert admin.get("/v1/policies") == {"version": 1, "queues": HOME}
    lone.policy_file.write_text(text_of(BROADCAST))

    lone.wait_for_log("policies_applied version 2,")


def test_an_invalid_edit_changes_nothing_says_why_and_is_not_overwritten(lone):
    admin = started(lone)
    bad = '{"queues": {"*": {\n"alfa": 1}}}'

    rename_over(lone.policy_file, bad, 0)

    cause = f'{lone.policy_file}:2: unknown key "alfa"'
    lone.wait_for_log(f"policy_file_refused {cause}")
    health = admin.get("/v1/status")["store"]
    assert not health["healthy"]
    assert cause in health["message"]
    assert admin.get("/v1/policies") == {"version": 1, "queues": HOME}
    assert put(admin, 1, BROADCAST).status == 503
    assert lone.policy_file.read_text() == bad

    lone.write_policies(HOME)
    wait_until(lambda: admin.get("/v1/status")["store"]["healthy"], "the store to be healthy")
    assert admin.get("/v1/policies")["version"] == 1


def test_a_file_as_people_save_it_is_served_in_its_plain_spelling(lone):
    text = '\ufeff# ours\r\n{"Queues": {"A": {"POLICY": "Home", "Weights": {"SC1": 1}}}}\r\n'
    lone.policy_file.write_bytes(text.encode())

    queues = started(lone).get("/v1/policies")["queues"]

    assert queues == {"A": {"policy": "home", "weights": {"sc1": 1}}}


def test_an_edit_keeps_links_mode_owner_and_the_comments_around_it(lone):
    path = link_policy_file(lone)
    path.write_text('// "ours": {\n{"Queues": {} /* , */\n} # end\n')
    path.chmod(0o664)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    admin = started(lone)

    admin.set_policies(weighted(0.3))
    admin.drain("sc1")

    status, text = path.stat(), path.read_text()
    assert path.is_symlink()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o664, *owner)
    assert text.startswith('// "ours": {\n')
    assert text.endswith(" /* , */\n} # end\n")
    assert '"sc1": 0.3\n' in text
    assert sorted(os.listdir(path.resolve().parent)) == [path.name, f"{path.name}.authors"]


def test_an_edit_cannot_overwrite_a_hand_edit_that_came_just_before(lone):
    admin = started(lone)

    lone.write_policies(BROADCAST)
    reply = put(admin, 1, weighted(2))

    assert (reply.status, reply.json()["version"]) == (409, 2)
    assert json.loads(lone.policy_file.read_text()) == {"queues": BROADCAST}


def test_of_two_daemons_that_share_a_file_one_wins_each_race(lone, tmp_path):
    members = [Member(name, free_address(), free_address()) for name in ("sc0", "sc1")]
    other = Daemon(tmp_path / "other").configure(members, [tmp_path / "disk0"], {}, [])
    other.write_settings(policy_file=str(lone.policy_file))
    with other, ThreadPoolExecutor(2) as pool:
        admins = [started(lone), Admin.of(other)]
        for version in range(1, 9):
            edits = [weighted(version), weighted(version + 0.5)]

            statuses = [reply.status for reply in pool.map(put, admins, [version] * 2, edits)]

            assert sorted(statuses) in ([200, 409], [200, 503])
            winner = {"version": version + 1, "queues": edits[statuses.index(200)]}
            assert [admin.get("/v1/policies") for admin in admins] == [winner] * 2


def test_without_a_policy_file_policies_drains_and_history_survive_a_restart(lone):
    lone.write_settings(policy_file=None)
    admin = started(lone)
    admin.set_policies(BROADCAST, comment="for the move")
    admin.drain("sc1", "disks")

    lone.restart()

    assert admin.get("/v1/policies") == {"version": 2, "queues": BROADCAST}
    assert admin.subclusters()["sc1"]["drain"]["reason"] == "disks"
    history = admin.get("/v1/policies/history")["history"]
    assert [(h["version"], h["source"], h["comment"], h["queues"]) for h in history] == [
        (2, "api", "for the move", BROADCAST),
        (1, "file", "", {}),
    ]


def test_an_edit_while_the_daemon_is_down_is_a_new_version(lone):
    admin = started(lone)
    lone.stop()

    lone.write_policies(BROADCAST)
    lone.start()

    assert admin.get("/v1/policies") == {"version": 2, "queues": BROADCAST}


def test_a_damaged_history_does_not_stop_the_daemon(lone):
    admin = started(lone)
    lone.stop()
    (lone.state_dir / "policy-history.json").write_text('{"history": [7]}')

    lone.start()

    assert "history_failed" in lone.log()
    assert admin.get("/v1/policies") == {"version": 1, "queues": HOME}


def test_the_history_is_bounded_and_a_rollback_leaves_drains_alone(lone):
    admin = started(lone)
    for version in range(2, 56):
        admin.set_policies(weighted(version))
    admin.drain("sc1")

    history = admin.get("/v1/policies/history")["history"]
    forgotten = admin.request("POST", "/v1/policies/rollback", {"version": 55, "to": 5})
    rolled = admin.call("POST", "/v1/policies/rollback", {"version": 55, "to": 6})

    assert [entry["version"] for entry in history] == list(range(55, 5, -1))
    assert "no version 5" in forgotten.json()["error"]
    assert rolled == {"version": 56, "queues": weighted(6)}
    assert admin.subclusters()["sc1"]["drain"] is not None


FLAWS = {
    "half-written": lambda path: path.write_bytes(path.read_bytes()[:14]),
    "missing": lambda path: path.unlink(),
    "zeroed": lambda path: path.write_bytes(bytes(100)),
}


def check_files(daemon):
    command = [program("amrmproxy"), "-t", "-c", daemon.config]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "flaw",
    [
        *FLAWS.values(),
        lambda path: path.write_text(""),
        lambda path: path.write_text(text_of({"*": {"weights": {"nowhere": 1}}})),
    ],
    ids=[*FLAWS, "empty", "invalid"],
)
def test_a_restart_beside_a_bad_file_has_the_last_good_policies_and_drains(lone, flaw):
    admin = started(lone)
    admin.set_policies(weighted(3))
    admin.drain("sc1", "disks")
    lone.kill()
    flaw(lone.policy_file)

    lone.start()

    assert admin.get("/v1/policies") == {"version": 2, "queues": weighted(3)}
    assert admin.subclusters()["sc1"]["drain"]["reason"] == "disks"
    assert f"error policy_file_refused {lone.policy_file}" in lone.log()
    assert str(lone.policy_file) in admin.get("/v1/status")["store"]["message"]
    assert admin.metrics()["amrmproxy_store_healthy"] == 0
    assert check_files(lone).returncode == 1

    lone.write_policies(BROADCAST)
    lone.wait_for_log("policy_file_mended")
    assert admin.get("/v1/policies") == {"version": 3, "queues": BROADCAST}


def test_a_history_without_drains_serves_beside_a_bad_file(lone):
    entry = {"version": 7, "time": "", "source": "file", "comment": "", "queues": BROADCAST}
    lone.state_dir.mkdir()
    (lone.state_dir / "policy-history.json").write_text(json.dumps({"history": [entry]}))
    lone.policy_file.write_text("{")

    assert started(lone).get("/v1/policies") == {"version": 7, "queues": BROADCAST}


def test_the_daemons_own_file_is_made_again_with_the_last_good_policies(lone):
    lone.write_settings(policy_file=None)
    admin = started(lone)
    admin.set_policies(BROADCAST)
    admin.drain("sc1", "disks")
    lone.stop()
    (lone.state_dir / "policies.json").unlink()

    lone.start()

    assert admin.get("/v1/policies") == {"version": 2, "queues": BROADCAST}
    assert admin.subclusters()["sc1"]["drain"]["reason"] == "disks"


@pytest.mark.parametrize("flaw", FLAWS.values(), ids=list(FLAWS))
def test_a_restart_beside_a_bad_machine_list_has_the_last_good_one(lone, flaw):
    admin = started(lone)
    lone.write_machines([Machine(f"host-number-{n}", "sc1", "/r") for n in range(3)])
    lone.wait_for_log("machine_list_reloaded")
    lone.kill()
    flaw(lone.machine_list)

    lone.start()

    status = admin.get("/v1/status")
    assert (status["hosts"], status["machine_list"]["healthy"]) == (3, False)
    assert f"error machine_list_refused {lone.machine_list}" in lone.log()
    assert check_files(lone).returncode == 1

    lone.write_machines([])
    wait_until(lambda: admin.get("/v1/status")["machine_list"]["healthy"], "the list to be good")


@pytest.mark.parametrize("policy_file", ["policies.json", None])
def test_an_idle_daemon_writes_a_deleted_state_folder_again(lone, policy_file):
    lone.write_settings(policy_file=policy_file)
    admin = started(lone)
    admin.set_policies(BROADCAST)
    files = sorted(os.listdir(lone.state_dir))

    shutil.rmtree(lone.state_dir)

    wait_for_value(lambda: sorted(path.name for path in lone.state_dir.glob("*")), files)
    lone.kill()
    lone.start()
    assert admin.get("/v1/policies") == {"version": 2, "queues": BROADCAST}


def test_others_are_served_while_an_edit_waits_for_the_lock(lone):
    admin = started(lone)
    with ThreadPoolExecutor(1) as pool, lone.policy_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        edit = pool.submit(put, admin, 1, BROADCAST)
        wait_until(lambda: edit.done() or is_opened_by(lone, file), "a try for the lock")
        assert lone.is_healthy()

        fcntl.flock(file, fcntl.LOCK_UN)

        assert edit.result().status == 200


def is_opened_by(daemon, file):
    folder = Path(f"/proc/{daemon.process.pid}/fd")
    return any(os.path.realpath(link) == file.name for link in folder.iterdir())


def test_an_edit_gives_up_on_a_lock_that_stays(lone):
    admin = started(lone)
    with lone.policy_file.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        reply = put(admin, 1, BROADCAST)

    assert (reply.status, "cannot lock it" in reply.json()["error"]) == (503, True)


def test_an_edit_may_name_only_so_many_queues_but_a_file_may_have_more(lone):
    queues = {f"q{n}": {} for n in range(20_001)}
    lone.write_policies(queues)
    admin = started(lone)

    assert admin.get("/v1/policies")["queues"] == queues
    assert "up to 20000 queues" in put(admin, 1, queues).json()["error"]
    queues.popitem()
    assert put(admin, 1, queues).json()["queues"] == queues

"""An AM whose NodeManager has given it a substitute token."""

import base64
import shutil

import pytest

from rig.ipc import Am, RemoteError, Token
from rig.json_am import JsonAm
from rig.nm_private import swap
from rig.wait import wait_until


def refusal(address, token):
    with pytest.raises(RemoteError) as caught:
        Am(address, token)
    return caught.value.name


def roll_over(sim, am):
    before = am.token
    sim.command("roll-key")
    wait_until(lambda: am.allocate() and am.token != before, "a new token")
    am.obtain(1, priority=9)
    sim.command("activate-key")


def test_the_daemon_takes_only_the_substitute_and_home_only_the_real_token(sim, daemon):
    application = sim.submit()
    real = Token.read(application.tokens)
    substitute = swap(application.tokens)
    assert refusal(daemon.ipc, real) == "SaslException"
    assert refusal(sim.members[0].scheduler_address, substitute) == "SaslException"

    am = Am(daemon.ipc, substitute)
    am.register()

    assert len(am.obtain(10)) == 10
    assert refusal(daemon.ipc, real) == "SaslException"
    am.finish()


def test_the_two_files_may_be_on_different_disks(sim, daemon, tmp_path):
    application = sim.submit()
    substitute = swap(application.tokens, tmp_path / "other")
    daemon.write_settings(local_dirs=[*sim.local_dirs, tmp_path / "other"])
    daemon.restart()

    am = Am(daemon.ipc, substitute)

    am.register()
    assert len(am.obtain(3)) == 3


def test_a_roll_over_gives_the_am_nothing_that_home_accepts(sim, daemon):
    application = sim.submit()
    real = Token.read(application.tokens)
    substitute = swap(application.tokens)
    am = Am(daemon.ipc, substitute)
    am.register()

    roll_over(sim, am)

    assert am.token.password == substitute.password
    assert real.password not in am.token.identifier
    assert refusal(sim.members[0].scheduler_address, am.token) == "SaslException"
    assert len(am.obtain(3)) == 3


@pytest.mark.parametrize("rolls", [0, 2])
@pytest.mark.parametrize("lost", ["nothing", "the journal", "the files"])
def test_it_runs_on_after_a_kill_of_the_daemon(sim, daemon, rolls, lost):
    application = sim.submit()
    am = Am(daemon.ipc, swap(application.tokens))
    am.register()
    am.obtain(3)
    for _ in range(rolls):
        roll_over(sim, am)

    daemon.kill()
    if lost != "nothing":
        shutil.rmtree(daemon.state_dir if lost == "the journal" else application.tokens.parent)
    daemon.start()
    am.reconnect()
    if lost == "the journal":
        am.register()
        am.response_id = 0

    assert len(am.obtain(3, priority=2)) == 3
    roll_over(sim, am)
    assert refusal(sim.members[0].scheduler_address, am.token) == "SaslException"
    am.finish()


def test_an_am_at_the_json_server_can_have_one_too(sim, daemon):
    application = sim.submit()
    real = application.tokens.read_bytes()
    swap(application.tokens)
    am = JsonAm(daemon.http, application.tokens)

    assert am.register()["application"] == application.id
    am.allocate()

    am.client.token = base64.b64encode(real).decode()
    assert am.post("allocate", {"response_id": am.response_id}).status == 401

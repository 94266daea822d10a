"""The redirect: its rules, the script that loads them, and doctor's proof of it."""

import os
import pwd
import re
import signal
import subprocess
from contextlib import closing
from dataclasses import asdict, replace

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.daemon import PATIENT, Daemon, Member
from rig.ipc import Am, RemoteError, Token, decode, encode
from rig.namespace import require_loopback_only
from rig.nm_private import launch, swap
from rig.ports import free_address, free_port, split_address
from rig.redirect import Redirect
from rig.relay import Relay
from rig.sim import Sim
from rig.wait import wait_for_value, wait_until

LISTENER = "yarn.nodemanager.container-state-transition-listener.classes"
LINUX_EXECUTOR = {
    "yarn.nodemanager.container-executor.class": (
        "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"
    )
}
NONSECURE = "yarn.nodemanager.linux-container-executor.nonsecure-mode."
OTHER_TABLE = "table inet other { chain input { type filter hook input priority 0; counter; }; }"


def nft(*arguments, text=None):
    require_loopback_only()
    return subprocess.check_output(["nft", *arguments], input=text, text=True)


@pytest.fixture(autouse=True)
def without_rules():
    nft("flush ruleset")


@pytest.fixture
def sim(tmp_path):
    with Sim(tmp_path / "sim") as sim:
        yield sim


@pytest.fixture
def lone(tmp_path):
    """A daemon that is not yet started, and has no RM that listens."""
    daemon = Daemon(tmp_path).configure([Member("sc0", free_address(), free_address())], [tmp_path])
    yield daemon
    daemon.stop()


@pytest.fixture
def daemon(sim, tmp_path):
    """It calls the RMs at the very addresses that are redirected."""
    daemon = Daemon(tmp_path).configure(
        sim.members,
        sim.local_dirs,
        machines=sim.machines,
        redirect_addresses=["127.0.0.9:8030"],
        hadoop_conf_dir=write_hadoop_conf(tmp_path, "amrmproxy.SubstituteTokenListener"),
        **PATIENT,
    )
    with daemon:
        yield daemon


@pytest.fixture
def redirect(tmp_path):
    redirect = Redirect(tmp_path)
    yield redirect
    redirect.process.stop(signal.SIGKILL)
    redirect.lingering.stop(signal.SIGKILL)


@pytest.fixture
def home(sim):
    return sim.members[0].scheduler_address


def write_hadoop_conf(folder, listeners, others=None):
    properties = {"amrmproxy.redirect.file": Redirect(folder).file, LISTENER: listeners}
    properties |= others or {}
    text = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in properties.items()
    )
    (folder / "core-site.xml").write_text("<configuration/>")
    (folder / "yarn-site.xml").write_text(f"<configuration>{text}</configuration>")
    return folder


def rules(daemon, status=0):
    return ctl("-c", daemon.config, "redirect", "rules", status=status)


def covered(text):
    return set(re.findall(r"^ +(\S+) \. (\d+),$", text, re.MULTILINE))


def reaches_daemon(address):
    try:
        Am(address, Token(b"no", b"token"))
    except (RemoteError, ConnectionError) as refusal:
        return "amrmproxy" in str(refusal)
    raise AssertionError(f"{address} takes any token")


def served(daemon):
    return {item["id"] for item in Admin.of(daemon).get("/v1/applications")["applications"]}


def findings(daemon, check, status):
    found = ctl("-c", daemon.config, "doctor", "--json", status=status).json()["findings"]
    return [(f["result"], f["message"]) for f in found if f["check"] == check]


def roll_over(sim, am):
    before = am.token
    sim.command("roll-key")
    wait_until(lambda: am.allocate() and am.token != before, "a new token")
    sim.command("activate-key")


def token_unlike_its_file(sim):
    """As after a roll-over, home knows it and the AM's tokens file has an older one."""
    tokens = sim.submit().tokens
    token = Token.read(tokens)
    identifier = decode("identifier", token.identifier)
    identifier["key_id"] -= 1
    tokens.write_bytes(Token(encode("identifier", identifier), b"older").as_file())
    return token


def test_the_rules_cover_every_rm_in_both_families_and_the_default_address(lone):
    members = [
        Member("sc0", ["127.0.0.2:8130", "127.0.0.3:8230"], ["127.0.0.2:8032", "127.0.0.3:8032"]),
        Member("sc1", "[::1]:8330", "[::1]:8032"),
    ]
    lone.write_settings(subclusters=list(map(asdict, members)))
    schedulers = ["127.0.0.2:8130", "127.0.0.3:8230", "[::1]:8330"]
    defaults = ["0.0.0.0:8030", "127.0.0.1:8030", "[::1]:8030"]
    lone.start()

    nft("-f", "-", text=rules(lone).out)

    assert [a for a in schedulers + defaults if not reaches_daemon(a)] == []
    assert not any(map(reaches_daemon, ["127.0.0.2:8032", "127.0.0.2:8230", "127.0.0.4:8030"]))


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "127.0.0.5"])
def test_both_families_reach_a_daemon_that_listens_elsewhere(lone, host):
    lone.write_settings(ipc_listen=f"{host}:{free_port()}")
    lone.start()

    nft("-f", "-", text=rules(lone).out)

    assert reaches_daemon("127.0.0.1:8030")
    assert reaches_daemon("[::1]:8030")


def test_it_is_not_switched_on_for_a_daemon_that_ipv4_cannot_reach(lone, redirect):
    lone.write_settings(ipc_listen=f"[::1]:{free_port()}")

    with pytest.raises(RuntimeError, match="calls over IPv4 cannot be led"):
        redirect.start(lone)

    assert not redirect.file.exists()
    assert not redirect.has_table()


def test_an_exempt_user_reaches_the_rm_and_an_unknown_one_holds_nothing_up(daemon, home):
    daemon.write_settings(redirect_exempt_users=["nobody", "no-such-user"])
    output = rules(daemon)
    nft("-f", "-", text=output.out)
    assert 'no user "no-such-user"' in output.err
    assert reaches_daemon(home)

    # The namespace has only one user.
    nobody = pwd.getpwnam("nobody").pw_uid
    nft("-f", "-", text=output.out.replace(f"skuid {nobody} ", f"skuid {os.getuid()} "))

    assert not reaches_daemon(home)


def test_the_listener_is_told_who_is_exempt(daemon, redirect):
    redirect.start(daemon)
    assert redirect.file.read_text().split() == []

    daemon.write_settings(redirect_exempt_users=["nobody", "no-such-user", "daemon"])
    redirect.process.send_signal(signal.SIGHUP)

    wait_for_value(redirect.file.read_text, "nobody\ndaemon\n")


@pytest.mark.parametrize(
    ("user", "site", "is_refused"),
    [
        ("root", {}, True),
        ("nobody", LINUX_EXECUTOR, True),
        ("daemon", LINUX_EXECUTOR, False),
        ("daemon", LINUX_EXECUTOR | {f"{NONSECURE}local-user": "daemon"}, True),
        ("nobody", LINUX_EXECUTOR | {f"{NONSECURE}limit-users": "false"}, False),
    ],
)
def test_a_user_as_whom_every_am_runs_cannot_be_exempt(lone, tmp_path, user, site, is_refused):
    conf = write_hadoop_conf(tmp_path, "", site)
    lone.write_settings(redirect_exempt_users=[user], hadoop_conf_dir=conf)

    output = rules(lone, status=int(is_refused))

    assert ("every AM could be exempt" in output.err, not output.out) == (is_refused, is_refused)


@pytest.mark.parametrize("name", ['x"; flush ruleset; #', "x }\nflush ruleset", "$x", "0 accept"])
def test_no_name_gets_into_the_rules(lone, name):
    plain = rules(lone).out

    for change in ({"redirect_exempt_users": [name]}, {"redirect_addresses": [f"{name}:8030"]}):
        lone.write_settings(**{"redirect_exempt_users": None} | change)
        output = rules(lone, status=None)

        assert output.err
        assert set(output.out.splitlines()) <= set(plain.splitlines())


def test_a_name_that_cannot_be_looked_up_fails_and_leaves_the_other_rules(lone):
    lone.write_settings(redirect_addresses=["rm.invalid:8030", "127.0.0.9:8030"])

    output = rules(lone, status=1)

    assert "cannot look up rm.invalid" in output.err
    assert ("127.0.0.9", "8030") in covered(output.out)


def test_an_am_that_names_its_rm_runs_in_every_subcluster(sim, daemon, redirect, home):
    redirect.start(daemon)
    am = Am(home, swap(sim.submit().tokens))

    am.register()

    assert {c["node"]["host"][:3] for c in am.obtain(9)} == {"sc0", "sc1", "sc2"}


def test_an_am_gains_nothing_by_connecting_as_the_daemon_does(sim, daemon, redirect, home):
    redirect.start(daemon)

    with closing(Relay(home)) as direct:
        assert not reaches_daemon(direct.address)
        with pytest.raises(RemoteError, match="SaslException"):
            Am(direct.address, swap(sim.submit().tokens))


def test_it_follows_the_members_outlasts_a_flush_and_touches_only_its_own_table(
    sim, daemon, redirect, home
):
    nft("-f", "-", text=OTHER_TABLE)
    other = nft("--stateless", "list ruleset")
    redirect.start(daemon)
    leaving, joining = sim.members[2].scheduler_address, free_address()
    assert reaches_daemon(leaving)

    members = [*sim.members[:2], replace(sim.members[2], scheduler_address=joining)]
    daemon.write_settings(subclusters=list(map(asdict, members)))
    redirect.process.send_signal(signal.SIGHUP)
    wait_until(lambda: reaches_daemon(joining), "the new address to be redirected")
    assert not reaches_daemon(leaving)
    assert nft("--stateless", "list table inet other") == other

    nft("-f", "-", text=f"flush ruleset\n{OTHER_TABLE}")
    wait_until(lambda: reaches_daemon(joining), "the rules to be loaded again")

    assert redirect.process.stop() == 0
    assert not redirect.file.exists()
    assert nft("--stateless", "list ruleset") == other
    assert not reaches_daemon(home)


def await_rounds_of_lingering(redirect):
    """Only a round that has found the rules needed loads them again."""
    for _ in range(2):
        wait_until(lambda: "rules are loaded" in redirect.lingering.log(), "the rules to be read")
        nft("flush ruleset")
        wait_until(redirect.has_table, "the rules to be loaded again")


def test_an_am_with_a_substitute_can_connect_after_the_switch_off_until_it_ends(
    sim, daemon, redirect, home
):
    redirect.start(daemon)
    application = sim.submit()
    substitute = swap(application.tokens)

    redirect.switch_off()

    assert not redirect.file.exists()
    pid_file = launch(application.tokens)
    await_rounds_of_lingering(redirect)
    am = Am(home, substitute)
    am.register()
    daemon.restart()
    am.reconnect()
    assert {c["node"]["host"][:3] for c in am.obtain(9)} == {"sc0", "sc1", "sc2"}
    am.finish()
    pid_file.write_text("0\n")
    wait_for_value(lambda: redirect.lingering.pid, None)
    assert not redirect.has_table()


def test_after_the_switch_off_the_daemon_keeps_its_ams_and_takes_only_those_that_name_it(
    sim, daemon, redirect, home
):
    redirect.start(daemon)
    earlier, later, naming, unmanaged = (sim.submit() for _ in range(4))
    old = Am(home, Token.read(earlier.tokens))
    old.register()

    redirect.switch_off()

    await_rounds_of_lingering(redirect)
    daemon.restart()
    old.reconnect()
    assert {c["node"]["host"][:3] for c in old.obtain(9)} == {"sc0", "sc1", "sc2"}
    new = Am(home, Token.read(later.tokens))
    new.register()
    token = Token.read(unmanaged.tokens)
    unmanaged.tokens.unlink()
    Am(home, token).register()
    Am(daemon.ipc, Token.read(naming.tokens)).register()
    assert served(daemon) == {earlier.id, naming.id}

    old.finish()
    wait_for_value(redirect.has_table, False)
    new.reconnect()
    assert {c["node"]["host"][:3] for c in new.obtain(3)} == {"sc0"}


def test_the_rules_linger_as_they_were_if_they_cannot_be_read_again(sim, daemon, redirect):
    redirect.start(daemon)
    before = nft("list ruleset")
    swap(sim.submit().tokens)
    daemon.write_settings(redirect_addresses=["rm.invalid:8030"])

    redirect.switch_off()

    wait_until(lambda: "cannot look up" in redirect.lingering.log(), "the rules to be read")
    nft("flush ruleset")
    wait_for_value(lambda: nft("list ruleset"), before)


@pytest.mark.parametrize("cause", ["stop", "no daemon", "switch-on"])
def test_the_lingering_ends_early(sim, daemon, redirect, cause):
    redirect.start(daemon)
    swap(sim.submit().tokens)
    redirect.switch_off("--patience=1")
    wait_until(lambda: "rules are loaded" in redirect.lingering.log(), "the rules to be read")

    if cause == "stop":
        redirect.lingering.send_signal(signal.SIGTERM)
    elif cause == "no daemon":
        daemon.stop()
    else:
        redirect.start(daemon)
        redirect.process.stop(signal.SIGKILL)

    wait_for_value(lambda: redirect.lingering.pid, None)
    assert redirect.lingering.stop() == 0
    assert redirect.has_table() == (cause == "switch-on")


def test_an_am_from_before_the_switch_on_keeps_its_connection_and_can_make_another(
    sim, daemon, redirect, home
):
    application = sim.submit()
    am = Am(home, Token.read(application.tokens))
    am.register()

    redirect.start(daemon)

    assert len(am.obtain(3)) == 3
    assert served(daemon) == set()
    am.reconnect()
    with pytest.raises(RemoteError, match="ApplicationMasterNotRegistered"):
        am.allocate()
    am.register()
    am.response_id = 0
    assert len(am.obtain(3, priority=2)) == 3
    assert served(daemon) == {application.id}


@pytest.mark.parametrize("listener", ["127.0.0.1", "[::]"])
def test_an_am_whose_token_home_has_rolled_over_runs_on_at_home(
    sim, daemon, redirect, home, listener
):
    daemon.write_settings(ipc_listen=f"{listener}:{split_address(daemon.ipc)[1]}")
    daemon.restart()
    application = sim.submit()
    am = Am(home, Token.read(application.tokens))
    am.register()
    roll_over(sim, am)
    redirect.start(daemon)

    am.reconnect()

    assert {c["node"]["host"][:3] for c in am.obtain(3)} == {"sc0"}
    assert re.search(f"am_relayed .* connected with {home}", daemon.log())
    am.allocate(blacklist={"additions": ["h" * 1000] * 2000})
    roll_over(sim, am)
    with pytest.raises(RemoteError, match="amrmproxy does not know"):
        Am(daemon.ipc, am.token)
    daemon.restart()
    am.reconnect()
    am.finish()
    assert served(daemon) == set()


def test_only_home_judges_such_a_token_and_only_for_an_am_without_a_substitute(
    sim, daemon, redirect, home
):
    application = sim.submit()
    am = Am(home, Token.read(application.tokens))
    am.register()
    roll_over(sim, am)
    redirect.start(daemon)

    with pytest.raises(RemoteError, match="SaslException"):
        Am(home, replace(am.token, password=b"wrong"))
    swap(application.tokens)
    with pytest.raises(RemoteError, match="amrmproxy does not know"):
        am.reconnect()


def test_such_an_am_is_hung_up_on_where_no_rm_listens(sim, daemon, redirect):
    token = token_unlike_its_file(sim)
    redirect.start(daemon)

    with pytest.raises(ConnectionError):
        Am("127.0.0.9:8030", token)

    daemon.wait_for_log("am_relayed")


def test_past_the_limit_of_relays_the_one_that_is_silent_longest_gives_way(
    sim, daemon, redirect, home
):
    redirect.start(daemon)
    tokens = [token_unlike_its_file(sim) for _ in range(17)]
    busy, silent, *others = (Am(home, token) for token in tokens[:16] for _ in range(8))
    busy.register()

    others.append(Am(home, tokens[16]))

    assert silent.connection.wait_closed() == b""
    assert len(busy.obtain(1)) == 1


def test_doctor_proves_the_redirect_and_names_each_address_that_it_misses(daemon, redirect, home):
    ((result, message),) = findings(daemon, "redirect", 0)
    assert (result, message[:9]) == ("warning", "it is off")

    redirect.start(daemon)
    proof = ("ok", "calls to 4 scheduler addresses reach the daemon")
    assert findings(daemon, "redirect", 0) == [proof]
    assert "token_unknown" not in daemon.log() and "connection_refused" not in daemon.log()

    redirect.process.stop(signal.SIGKILL)
    nft("flush ruleset")
    found = findings(daemon, "redirect", 1)
    assert [result for result, _ in found] == ["failure"] * 4
    missed = f"a call to {home} does not reach the daemon: another server answers"
    assert ("failure", missed) in found


def test_doctor_judges_the_swap_by_the_newest_am(sim, daemon, redirect, tmp_path):
    def results(status):
        return [result for result, _ in findings(daemon, "swap", status)]

    redirect.start(daemon)
    launch(sim.submit().tokens, seconds_ago=300)
    assert results(0) == ["unknown"]
    write_hadoop_conf(tmp_path, "some.Other")
    assert results(1) == ["failure"]
    write_hadoop_conf(tmp_path, "some.Other, amrmproxy.SubstituteTokenListener")

    os.utime(redirect.file, (0, redirect.file.stat().st_mtime - 200))
    unswapped, swapped = sim.submit().tokens, sim.submit().tokens
    launch(unswapped, seconds_ago=100)
    message = f"the AM in {unswapped.stem} has its real token"
    assert findings(daemon, "swap", 1) == [("failure", message)]

    daemon.write_settings(redirect_exempt_users=["root"])
    assert results(0) == ["unknown"]
    daemon.write_settings(redirect_exempt_users=None)

    swap(swapped)
    launch(swapped)
    message = f"the AM in {swapped.stem} has a substitute token"
    assert findings(daemon, "swap", 0) == [("ok", message)]

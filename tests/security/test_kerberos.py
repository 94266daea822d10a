"""The daemon between stock clients and Kerberized RMs, with a real KDC."""

import base64
import re
import shutil
import signal
import socket
import subprocess
import time

import pytest

from rig.ctl import ctl
from rig.daemon import Daemon, Member
from rig.driver import JavaError
from rig.ipc import Token
from rig.job import Job
from rig.kdc import REALM
from rig.paths import ROOT, program
from rig.ports import free_address
from rig.wait import wait_until

ONE_EACH = {"sc0": 1, "sc1": 1}


def at(*levels):
    return pytest.mark.parametrize("secured_federation", levels, indirect=True)


def login(kdc, name):
    return {"principal": f"{name}/localhost", "keytab": kdc.keytab(f"{name}/localhost")}


def logins(daemon):
    return daemon.log().count(" kerberos_login ")


def outlive_ticket(daemon, meanwhile=lambda: None):
    """Returns when every ticket that the daemon has had so far is over."""
    life = int(daemon.wait_for_log(r"kerberos_login as \S+, for (\d+) s")[1])
    end = time.monotonic() + life + 1
    wait_until(lambda: meanwhile() or time.monotonic() > end, "the ticket to expire")


def run_job(cluster, daemon):
    job = Job(cluster, daemon, cluster.new_application())
    assert job.spread(job.obtain(2)) == ONE_EACH
    job.finish()


def findings(daemon, check, *operands):
    answer = ctl("-c", daemon.config, "doctor", "--json", *operands, status=None).json()
    return [finding for finding in answer["findings"] if finding["check"] == check]


@at("privacy", "integrity", "authentication")
def test_jobs_run_as_their_user_past_a_tickets_expiry(secured, secured_node, kdc):
    with secured_node() as daemon:
        first = Job(secured, daemon, secured.new_application())
        first.run_everywhere()
        before = logins(daemon)
        outlive_ticket(daemon, first.am.heartbeat)
        # A silent AM would have the daemon call home as its user, and log in for that.
        first.am.heartbeat_until(lambda: logins(daemon) >= before + 2, True)
        second = Job(secured, daemon, secured.new_application())
        assert second.spread(second.obtain(2)) == ONE_EACH

        for job in (first, second):
            reports = secured.reports(job.application.id)
            assert {name: r.user for name, r in reports.items()} == {"sc0": "alice", "sc1": "alice"}
            assert reports["sc1"].unmanaged
        token = Token.read(first.application.tokens)
        explanation = ctl("-c", daemon.config, "explain", first.application.id).out
        second.am.finish()
        first.finish()

    assert "nodes_listed sc1: 1 nodes" in daemon.log()
    assert "kerberos_login_failed" not in daemon.log()
    shown = daemon.process.log_file.read_bytes() + explanation.encode()
    for secret in (token.password, *kdc.keys()):
        for form in (secret, secret.hex().encode(), base64.b64encode(secret)):
            assert form.lower() not in shown.lower()


@at("privacy")
@pytest.mark.parametrize(("name", "rule"), [("stranger", "users"), ("faraway", "hosts")])
def test_refused_impersonation_names_the_setting(secured, secured_node, kdc, name, rule):
    setting = f"hadoop.proxyuser.{name}.{rule}"
    with secured_node(kerberos=login(kdc, name)) as daemon:
        job = Job(secured, daemon, secured.new_application())

        assert job.spread(job.obtain(2)) == {"sc0": 2}

        daemon.wait_for_log(f"rm_call_failed .* at sc1: .*{re.escape(setting)}")
        wait_until(
            lambda: setting in ctl("-c", daemon.config, "explain", job.application.id).out,
            "explain to name the setting",
        )
        assert [setting in f["advice"] for f in findings(daemon, "proxy_user")] == [True, True]


@at("privacy")
def test_doctor_tries_the_login_and_a_named_user_without_the_daemon(secured_node):
    node = secured_node()

    def results(check, *operands):
        return [finding["result"] for finding in findings(node, check, *operands)]

    assert results("kerberos") == ["ok"]
    assert results("proxy_user") == ["unknown"]
    assert results("proxy_user", "alice") == ["ok", "ok"]
    assert results("proxy_user", "bob") == ["failure", "failure"]


@at("privacy")
@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"kerberos": {"rm_principal": "yarn/_HOST"}}, f"is rm/localhost@{REALM}, but"),
        ({"kerberos": {"rm_principal": "rm/elsewhere"}}, "allows only rm/elsewhere"),
        ({"kerberos": {"rm_principal": "rm/_HOST@OTHER.TEST"}}, "allows only rm/_HOST@OTHER"),
        ({"rpc_protection": "authentication, integrity"}, "hadoop.rpc.protection"),
        ({"hadoop_conf_dir": None}, "The RM wants Kerberos"),
    ],
)
def test_rm_that_does_not_fit_the_settings_is_not_used(
    secured_node, monkeypatch, settings, complaint
):
    known_leaks = ROOT / "tests/security/cyrus.supp"
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={known_leaks}:print_suppressions=0")

    found = findings(secured_node(**settings), "rm")

    assert [complaint in f"{f['message']} {f['advice']}" for f in found] == [True, True], found


@at("privacy")
def test_rm_may_be_any_of_several_principals(secured_node):
    node = secured_node(kerberos={"rm_principal": ["yarn/_HOST", "rm/local*"]})

    assert [finding["result"] for finding in findings(node, "rm")] == ["ok", "ok"]


@at("privacy")
def test_am_cannot_choose_a_level_that_the_settings_lack(secured, secured_node):
    with secured_node(rpc_protection="integrity") as daemon:
        am = secured.master(daemon.ipc, secured.new_application().tokens)

        with pytest.raises(JavaError, match="No common protection layer"):
            am.register()


@at("privacy")
def test_running_job_outlasts_the_kdc_and_a_restart_without_it(secured, secured_node, kdc):
    with secured_node() as daemon:
        job = Job(secured, daemon, secured.new_application())
        job.obtain(2)
        try:
            kdc.process.send_signal(signal.SIGSTOP)
            outlive_ticket(daemon, job.am.heartbeat)
            assert job.spread(job.obtain(2)) == ONE_EACH
            kdc.process.stop()
            daemon.restart()
            daemon.wait_for_log("kerberos_login_failed .*Cannot contact any KDC")
            assert job.spread(job.obtain(2)) == ONE_EACH
        finally:
            kdc.process.stop()
            kdc.start()
        job.finish()

        run_job(secured, daemon)


@at("privacy")
def test_lost_journal_costs_a_job_neither_a_container_nor_its_client_key(secured, secured_node):
    with secured_node() as daemon:
        job = Job(secured, daemon, secured.new_application())
        tasks = job.run_everywhere()

        daemon.kill()
        shutil.rmtree(daemon.state_dir)
        daemon.start()

        job.run_everywhere()
        assert "attempt_adopted" in daemon.log()
        assert all(map(job.is_running, tasks.values()))
        # The daemon repeats its answer to the client's own second register, which MapReduce reads.
        assert job.am.register().client_key == job.registration.client_key != "[]"
        job.finish()


@at("privacy")
def test_rotated_keytab_is_taken_up_without_a_restart(secured, secured_node, kdc):
    keytab = kdc.keytab("rotating/localhost")
    new_keytab = keytab.with_suffix(".new")
    with secured_node(kerberos=login(kdc, "rotating")) as daemon:
        daemon.wait_for_log(" kerberos_login ")
        kdc.rekey("rotating/localhost", new_keytab)
        daemon.wait_for_log("kerberos_login_failed .*not the one that the KDC has.* new jobs wait")

        new_keytab.replace(keytab)

        run_job(secured, daemon)


def lone_node(folder, principal, keytab):
    """A daemon whose RM is never called."""
    kerberos = {"principal": principal, "keytab": keytab, "rm_principal": "rm/_HOST"}
    member = Member("sc0", free_address(), free_address())
    return Daemon(folder).configure([member], [folder], kerberos=kerberos)


def run(node, *flags):
    command = [program("amrmproxy"), *flags, "-c", node.config]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize("flags", [(), ("-t",)])
@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("absent.keytab", "not found"),
        ("krb5.conf", "Unsupported key table format"),
        ("alice.keytab", f"but one for alice@{REALM}"),
    ],
)
def test_wrong_keytab_is_refused(kdc, tmp_path, flags, file, cause):
    result = run(lone_node(tmp_path, "nm/localhost", kdc.folder / file), *flags)

    assert result.returncode == 1
    assert f"cannot log in as nm/localhost from the keytab {kdc.folder / file}" in result.stderr
    assert cause in result.stderr
    assert "Sanitizer" not in result.stderr


def test_check_finds_this_hosts_key_and_tells_a_stale_one_from_an_absent_kdc(kdc, tmp_path):
    principal = f"node/{socket.gethostname().lower()}"
    node = lone_node(tmp_path, f"node/_HOST@{REALM}", kdc.add(principal))
    assert run(node, "-t").returncode == 0

    kdc.rekey(principal, tmp_path / "elsewhere.keytab")
    stale = run(node, "-t")
    kdc.process.stop()
    away = run(node, "-t")
    kdc.start()

    assert (stale.returncode, away.returncode) == (1, 0)
    assert "not the one that the KDC has" in stale.stderr
    assert "warning" in away.stderr

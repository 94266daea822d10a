"""amrmproxyctl doctor, on a node that has the redirect and the listener."""

import time

from rig.ctl import ctl
from rig.wait import wait_until


def findings(daemon, check):
    found = ctl("-c", daemon.config, "doctor", "--json", status=None).json()["findings"]
    return [(f["result"], f["message"]) for f in found if f["check"] == check]


def test_doctor_proves_the_redirect_and_misses_its_rules(cluster, daemon, redirect):
    ((result, message),) = findings(daemon, "redirect")
    assert (result, "reach the daemon" in message) == ("ok", True)

    redirect.remove()

    found = findings(daemon, "redirect")
    assert {result for result, _ in found} == {"failure"}
    for address in (*cluster.schedulers.values(), "127.0.0.1:8030"):
        assert any(f"a call to {address} does not reach" in message for _, message in found)


def test_doctor_proves_the_swap_by_a_running_am_and_finds_one_with_its_real_token(
    cluster, daemon, redirect
):
    assert [result for result, _ in findings(daemon, "swap")] == ["unknown"]

    container = cluster.new_lasting_application().tokens.parent.name
    assert findings(daemon, "swap") == [("ok", f"the AM in {container} has a substitute token")]
    cluster.clear()

    # The NodeManager alone misses the switch-on. Launches are timed in whole seconds.
    hidden = redirect.file.rename(redirect.file.with_suffix(".hidden"))
    wait_until(lambda: time.time() > hidden.stat().st_mtime + 1, "the next second")
    container = cluster.new_lasting_application().tokens.parent.name
    hidden.rename(redirect.file)
    assert findings(daemon, "swap") == [("failure", f"the AM in {container} has its real token")]

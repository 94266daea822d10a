"""The examples of the README and the recipes, taken from those pages and run as they stand.

A new example fails here until it has a check, or is listed with what else runs it.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest

from rig import manual
from rig.admin import Admin
from rig.daemon import Daemon, Machine
from rig.json_am import JsonAm
from rig.paths import ROOT, program
from rig.process import Process
from rig.sim import Sim
from rig.wait import DEADLINE, wait_until

RUN_ELSEWHERE = {"scripts/test": ".ci/run"}

# Two racks span the sub-clusters. A host holds four containers, less an AM's.
MACHINES = [
    Machine("data-1", "sc0", "/a"),
    Machine("data-2", "sc0", "/b"),
    Machine("vm-1", "sc0", "/c"),
    Machine("data-3", "sc1", "/a"),
    Machine("vm-2", "sc1", "/c"),
    Machine("vm-3", "sc1", "/c"),
]
RACK_OF = {machine.host: machine.rack for machine in MACHINES}
NODE_MB, CONTAINER_MB = 8192, 2048

SPREAD = "Spread containers, or gather them"
TIERS = "Permanent nodes first, and few VMs"
LADDER = "Strict locality with a way out"
GANG = "Start all workers at once"


def shell(script, folder, **variables):
    """Fails unless every command succeeds, and returns their output."""
    run = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=DEADLINE,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.fixture
def checkout(tmp_path):
    """What the README's commands use. It is built already, so its scripts/setup does nothing."""
    for folder in ("scripts", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "scripts/setup").write_text("#!/bin/sh\n")
    (tmp_path / "build").mkdir()
    for name in ("amrmproxy", "amrmproxyctl", "amrmsim"):
        (tmp_path / "build" / name).symlink_to(program(name))
    return tmp_path


def test_the_readme_starts_a_demo_and_steers_an_am_away_from_a_subcluster(checkout):
    first, second = manual.blocks(manual.README)
    commands = (shlex.split(line, comments=True) for line in first.text.splitlines())
    (start,) = (words for words in commands if shlex.join(words) not in RUN_ELSEWHERE)
    demo = Process(checkout, "demo")
    demo.start(["env", "--chdir", checkout, *start])
    try:
        demo.wait_ready(lambda: "/#token=" in demo.log())
        output = shell(second.text, checkout)
    finally:
        status = demo.stop(signal.SIGINT)

    assert status == 0
    assert "succeeded with 6 of 6 containers" in output
    assert set(re.findall(r"^container_\w+ on (sc\d)", output, re.MULTILINE)) == {"sc0", "sc2"}
    assert re.search(r"^sc1 .*new disks", output, re.MULTILINE)


@pytest.mark.parametrize(("command", "runner"), RUN_ELSEWHERE.items())
def test_a_command_that_is_left_out_here_is_run_elsewhere(command, runner):
    assert re.search(rf"^{command}( \|\||$)", (ROOT / runner).read_text(), re.MULTILINE)


@pytest.mark.parametrize("page", [manual.README, manual.RECIPES], ids=lambda page: page.name)
def test_no_command_stands_outside_the_blocks_that_are_run(page):
    command = re.compile(r"(amrmproxy|amrmproxyctl|amrmsim|make|sudo) |(scripts|build|examples)/\w")
    assert [span for span in manual.spans(page) if command.match(span)] == []


class Site:
    """One job, under a daemon before simulated RMs that have `MACHINES`."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.sim = stack.enter_context(Sim(folder / "sim", MACHINES, NODE_MB))
        self.daemon = Daemon(folder).configure(self.sim.members, self.sim.local_dirs, {}, MACHINES)
        self._stack = stack

    def start(self, policy_file=None, **submission):
        if policy_file is not None:
            self.daemon.policy_file.write_text(policy_file)
        self._stack.enter_context(self.daemon)
        self.application = self.sim.submit(**submission)
        self.am = JsonAm(self.daemon.http, self.application.tokens)
        self.am.register()
        return self

    def obtain(self, count, *, of=None, **request):
        """Asks for `of` containers, and returns the hosts of all once `count` have come."""
        self.am.allocate(add=[{"id": 7, "count": of or count, "memory_mb": CONTAINER_MB} | request])
        return [container["host"] for container in self.am.wait_for("granted", count)]

    def waiting_for(self):
        self.am.allocate()
        keys = Admin.of(self.daemon).get(f"/v1/applications/{self.application.id}")["keys"]
        return " ".join(key["waiting_for"] for key in keys)

    def run(self, script):
        return shell(
            script,
            self.folder,
            PATH=f"{program('amrmproxyctl').parent}:{os.environ['PATH']}",
            AMRMPROXY_URL=f"http://{self.daemon.http}",
            AMRMPROXY_TOKEN_FILE=self.daemon.admin_token_file,
            application=self.application.id,
        )


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


def policy_file_under(heading):
    blocks = manual.blocks(manual.RECIPES)
    (text,) = (b.text for b in blocks if (b.heading, b.language) == (heading, "json"))
    return text


def one_on_each_host(site):
    assert sorted(site.obtain(6, of=7)) == sorted(RACK_OF)
    wait_until(lambda: "spread" in site.waiting_for(), "the seventh to wait for the rule")


def one_in_each_rack(site):
    assert sorted(RACK_OF[host] for host in site.obtain(3, of=4)) == ["/a", "/b", "/c"]
    wait_until(lambda: "spread" in site.waiting_for(), "the fourth to wait for the rule")


def all_in_one_rack(site):
    assert len({RACK_OF[host] for host in site.obtain(6)}) == 1


def one_on_each_host_and_then_any(site):
    assert sorted(site.obtain(7)[:6]) == sorted(RACK_OF)


def data_nodes_and_then_one_vm(site):
    hosts = site.obtain(14)
    vms = [host for host in hosts if host.startswith("vm-")]
    assert 0 < len(vms) <= 3
    assert len(set(vms)) == 1


def vms_first(site):
    assert {host.partition("-")[0] for host in site.obtain(6)} == {"vm"}


def a_lost_host_is_left_for_its_rack(site):
    site.sim.command("lose-node", subcluster="sc1", host="data-3")
    assert site.obtain(1, hosts=["data-3"], strict=True) == ["data-1"]


def ten_in_one_reply(site):
    """No sub-cluster has room for ten of these, and the first six alone would come at once."""
    site.am.allocate(add=[{"id": 1, "count": 6, "memory_mb": 4096}])
    wait_until(lambda: "gang" in site.waiting_for(), "the first six to wait for the rest")
    site.am.allocate(add=[{"id": 2, "count": 4, "memory_mb": 4096}])
    site.am.wait_for("granted", 10)
    assert [len(reply["granted"]) for reply in site.am.replies if reply["granted"]] == [10]


def fewer_than_ten_after_the_timeout(site):
    """A host holds one of these."""
    site.obtain(6, of=10, memory_mb=5120)
    assert "it is soft" in site.daemon.log()


def explain_shows_what_the_gang_waits_for(site, script):
    site.start(policy_file_under(GANG)).obtain(0, of=6)
    assert re.search(r"0 of 10 held.* asks for only 6", site.run(script))


def explain_shows_the_request_and_the_level(site, script):
    site.start().obtain(1, hosts=["vm-2"], strict=True)
    assert re.search(r"^container_\w+ +0 +7 +host +vm-2 ", site.run(script), re.MULTILINE)


def explain_names_the_rule(site, script):
    one_on_each_host(site.start(policy_file_under(SPREAD)))
    assert "spread" in site.run(script)


def a_drained_vm_is_listed_as_empty_and_stays_so(site, script):
    output = site.start(policy_file_under(TIERS)).run(script)
    assert re.search(r"^vm-2 (.*\n)+vm-3 .*scaling in", output, re.MULTILINE)
    assert "data-" not in output
    assert "vm-3" not in site.obtain(18)


def as_policy_file(outcome):
    return lambda site, text: outcome(site.start(text))


BLOCKS = {
    ("Know which ask was met", "sh"): explain_shows_the_request_and_the_level,
    (SPREAD, "json"): as_policy_file(one_on_each_host),
    (SPREAD, "sh"): explain_names_the_rule,
    (TIERS, "json"): as_policy_file(data_nodes_and_then_one_vm),
    (TIERS, "sh"): a_drained_vm_is_listed_as_empty_and_stays_so,
    (LADDER, "json"): as_policy_file(a_lost_host_is_left_for_its_rack),
    (GANG, "json"): as_policy_file(ten_in_one_reply),
    (GANG, "sh"): explain_shows_what_the_gang_waits_for,
}
TAGS = {
    "amrmproxy:spread=host": one_on_each_host,
    "amrmproxy:spread=rack": one_in_each_rack,
    "amrmproxy:gather=rack": all_in_one_rack,
    "amrmproxy:spread=host:prefer=10s": one_on_each_host_and_then_any,
    "amrmproxy:tiers=elastic+permanent": vms_first,
    "amrmproxy:ladder=rack=10s:subcluster=30s:federation=60s": a_lost_host_is_left_for_its_rack,
    "amrmproxy:ladder=rack=1h": a_lost_host_is_left_for_its_rack,
    "amrmproxy:gang=10": ten_in_one_reply,
    "amrmproxy:gang=10:timeout=5s:soft": fewer_than_ten_after_the_timeout,
}


# The placement suite takes the Java, in tests/placement/test_recipes.py.
@pytest.mark.parametrize(
    "block",
    [block for block in manual.blocks(manual.RECIPES) if block.language != "java"],
    ids=lambda block: f"{block.heading} ({block.language})",
)
def test_a_recipes_block_does_what_the_page_says(site, block):
    BLOCKS[block.heading, block.language](site, block.text)


@pytest.mark.parametrize(
    "tag", [span for span in manual.spans(manual.RECIPES) if span.startswith("amrmproxy:")]
)
def test_a_recipes_application_tag_does_what_the_page_says(site, tag):
    tiers = json.loads(policy_file_under(TIERS))["tiers"] if ":tiers=" in tag else []
    TAGS[tag](site.start(json.dumps({"queues": {}, "tiers": tiers}), tags=tag))


def test_the_policy_that_contributors_are_shown_compiles():
    blocks = manual.blocks(ROOT / "docs/contributing.md")
    (source,) = (block.text for block in blocks if block.language == "c")
    flags = "-std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -fsyntax-only"
    shell(f'gcc {flags} -I . -x c - <<<"$source"', ROOT, source=source)

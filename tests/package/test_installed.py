"""The Debian package and the RPM, each installed in a system that has nothing else."""

import re
import zipfile

import pytest

from rig.bare_root import run
from rig.paths import ROOT

JAVA_8_CLASS_VERSION = 52

# It stands in for systemd, which cannot run in a chroot: every unit is enabled and active.
RECORD_SYSTEMCTL = r"""
mkdir -p /run/systemd/system
printf '#!/bin/sh\necho "$*" >>/systemctl.log\necho enabled\n' >/usr/bin/systemctl
chmod +x /usr/bin/systemctl
: >/systemctl.log
trap 'rm -r /run/systemd /usr/bin/systemctl' EXIT
"""

COMPLETE = r"""
set +euo pipefail
COMP_WORDS=({words}) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
source "/usr/share/bash-completion/completions/$COMP_WORDS"
read -r _ _ _ _ function _ < <(complete -p "$COMP_WORDS")
$function "$COMP_WORDS" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
echo "${{COMPREPLY[@]}}"
"""


def unit_changes(root, command):
    """What the command has systemd do to running units, in order."""
    log = root.shell(f"{RECORD_SYSTEMCTL}\n{{ {command}; }} >&/dev/null\ncat /systemctl.log")
    calls = re.findall(r"(\S*(?:start|stop)) (amrmproxy.*)", log)
    return [(verb, unit) for verb, units in calls for unit in units.split()]


def completions(node, line):
    words = " ".join(f"'{word}'" for word in line.split(" "))
    return set(node.shell(COMPLETE.format(words=words)).split())


def test_an_ordinary_user_runs_the_demo_with_no_hadoop_and_no_yarn_user(node):
    node.shell("! id yarn && { id visitor || useradd visitor; }")

    output = node.shell("id -un; amrmsim demo --once", user="visitor")

    assert output.startswith("visitor\n")
    assert re.search(r"anywhere +20 +20 +10 +6 +4 ", output)
    assert node.shell("find /tmp -user visitor") == ""


def test_the_installed_demo_serves_the_web_page_and_answers_amrmproxyctl(node):
    script = """
        cd "$(mktemp -d)"
        amrmsim demo --dir . >/dev/null &
        until [[ -f ready.json ]]; do kill -0 $!; sleep 0.1; done
        field() { grep -oP "\\"$1\\": \\"\\K[^\\"]+" ready.json; }
        curl -fsS --noproxy '*' "$(field http)/" "$(field http)/main.js"
        amrmproxyctl -c "$(field config)" subclusters
        kill $! && wait $!
    """
    output = node.shell(script, user="nobody")

    for name in ("index.html", "main.js"):
        assert (ROOT / "proxy/admin/web" / name).read_text() in output
    assert re.search(r"^sc2 ", output, re.MULTILINE)


def edit_file_of_a_foreign_group(node, mode):
    """As `chown yarn FILE` leaves it. Gives amrmproxyctl's output, then the file's state."""
    return node.shell(f"""
        cd "$(mktemp -d)" && chown nobody .
        setpriv --reuid=nobody --regid=nogroup --clear-groups amrmsim demo --dir . >/dev/null &
        until [[ -f ready.json ]]; do kill -0 $!; sleep 0.1; done
        cd "$(dirname "$(find . -name policies.json)")"
        chgrp root policies.json && chmod {mode} policies.json
        amrmproxyctl -c amrmproxy.conf drain sc1 --reason disks || true
        echo "$(stat -c '%U:%G %a' policies.json), drains: $(grep -c disks policies.json)"
        kill $! && wait $!
    """)


@pytest.mark.parametrize("mode", ["644", "600"])
def test_an_unprivileged_daemon_edits_a_file_whose_group_does_not_matter(node, mode):
    output = edit_file_of_a_foreign_group(node, mode)

    assert output.endswith(f"nobody:nogroup {mode}, drains: 1\n")


@pytest.mark.parametrize("mode", ["664", "640", "604"])
def test_an_unprivileged_daemon_changes_no_groups_rights_to_the_file(node, mode):
    output = edit_file_of_a_foreign_group(node, mode)

    assert "policies.json: cannot keep its group, which has rights of its own" in output
    assert output.endswith(f"nobody:root {mode}, drains: 0\n")


@pytest.mark.parametrize("program", ["amrmproxy", "amrmproxyctl", "amrmsim"])
def test_each_program_has_the_version_of_the_package(node, package, program):
    assert node.shell(f"{program} --version") == f"{program} {package.version}\n"


@pytest.mark.parametrize(
    ("page", "source", "words"),
    [
        ("man8/amrmproxy.8", "operating.md", "Usage: amrmproxy"),
        ("man5/amrmproxy.conf.5", "settings.md", "(Default: 127.0.0.1:8049)"),
        ("man1/amrmproxyctl.1", "amrmproxyctl.md", "Usage: amrmproxyctl"),
        ("man1/amrmsim.1", "simulator.md", "Usage: amrmsim"),
    ],
)
def test_a_man_page_has_the_help_and_each_name_in_the_manual(node, page, source, words):
    file = node.folder / f"usr/share/man/{page}.gz"
    text = run("env", "LC_ALL=C", "man", "--no-hyphenation", "--no-justification", "-l", file)
    names = re.findall(r"`(\w+)`", (ROOT / "docs" / source).read_text())

    assert words in text
    assert names
    assert [name for name in names if name not in text] == []
    assert "](" not in text
    assert re.findall(r"@[A-Z]+@", text) == []


def test_bash_completes_every_command_in_the_table(node):
    sources = "".join(file.read_text() for file in ROOT.glob("proxy/ctl/**/*.c"))
    table = set(re.findall(r'struct command \w+ = \{\s*\.name = "([^"]+)"', sources))

    offered = set()
    for first in completions(node, "amrmproxyctl "):
        seconds = completions(node, f"amrmproxyctl {first} ")
        offered |= {f"{first} {second}" for second in seconds} or {first}

    assert "policy set" in offered
    assert offered == table


def test_bash_completes_the_options_of_the_command_and_leaves_values_to_the_shell(node):
    assert completions(node, "amrmproxyctl --json policy set --we") == {"--weights"}
    assert completions(node, "amrmproxyctl status --we") == set()
    assert completions(node, "amrmproxyctl --config ") == set()
    assert completions(node, "amrmproxy --c") == {"--config"}
    assert completions(node, "amrmsim ") == {"demo", "serve"}
    assert completions(node, "amrmsim demo --o") == {"--once"}


def test_the_packaged_settings_need_only_hadoops_files(node):
    node.shell("mkdir -p /etc/hadoop/conf; echo '<configuration/>' >/etc/hadoop/conf/yarn-site.xml")

    output = node.shell("amrmproxy -t -c /etc/amrmproxy/amrmproxy.conf", user="nobody")

    assert output.endswith(": ok\n")


def test_the_jar_that_the_manual_names_has_the_class_that_it_names_and_brings_no_java(node):
    page = (ROOT / "docs/installing.md").read_text()
    (path,) = set(re.findall(r"/usr/\S+\.jar", page))
    (name,) = re.findall(r"<value>(amrmproxy\.\w+)</value>", page)

    with zipfile.ZipFile(f"{node.folder}{path}") as jar:
        code = jar.read(name.replace(".", "/") + ".class")

    assert int.from_bytes(code[6:8]) == JAVA_8_CLASS_VERSION
    assert node.shell("command -v java || true") == ""


def test_the_redirect_has_its_unit_its_script_and_nft(node):
    unit = node.shell("cat /lib/systemd/system/amrmproxy-redirect.service")
    (script,) = re.findall(r"^ExecStart=(\S+)", unit, re.MULTILINE)

    assert node.shell(f"test -x {script}; command -v nft") == "/usr/sbin/nft\n"


def test_an_upgrade_restarts_the_service_and_keeps_the_socket_the_redirect_and_the_settings(
    node, package
):
    node.shell("echo '# mine' >>/etc/amrmproxy/amrmproxy.conf")

    assert unit_changes(node, package.upgrade) == [("try-restart", "amrmproxy.service")]
    assert "# mine" in node.shell("cat /etc/amrmproxy/amrmproxy.conf")


def test_a_removal_stops_the_redirect_before_the_daemon_and_leaves_no_file(node, package):
    # rpm would keep edited settings, under another name.
    node.shell("sed -i '/^# mine/d' /etc/amrmproxy/amrmproxy.conf")

    changes = unit_changes(node, package.remove)

    assert changes[0] == ("stop", "amrmproxy-redirect.service")
    assert changes[1] == ("stop", "amrmproxy-redirect-linger.service")
    assert sorted(changes[2:]) == [("stop", "amrmproxy.service"), ("stop", "amrmproxy.socket")]
    assert node.shell("find /etc /usr /var -name '*amrm*'") == ""


def test_a_first_installation_starts_and_enables_nothing(node, package):
    node.shell(package.remove)

    assert unit_changes(node, package.install) == []
    assert not re.search(r"\b(enable|preset)\b", node.shell("cat /systemctl.log"))
    assert node.shell("find /etc -type l -name 'amrmproxy*'") == ""

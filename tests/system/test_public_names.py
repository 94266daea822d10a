"""The manual has every public name of the product, and none that is gone.

The names come from the programs where those can list them, and else from their tables in the
source. test_api_access.py and test_json_am.py hold each route to its page and to openapi.json.
"""

import re
import subprocess

import pytest

from rig.admin import Admin
from rig.ctl import ctl
from rig.openapi import OPERATIONS
from rig.paths import ROOT, program
from rig.wait import DEADLINE

FLAG = r"(?<![\w-])--[a-z][a-z-]*"
PAGES = {"amrmproxy": "operating", "amrmproxyctl": "amrmproxyctl", "amrmsim": "simulator"}


def read(*patterns):
    paths = [path for pattern in patterns for path in sorted(ROOT.glob(pattern))]
    return "\n".join(path.read_text() for path in paths)


def manual():
    return read("README.md", "docs/*.md")


def first_column(title, text):
    """The code in the first column of each table that has this title there."""
    tables = re.findall(rf"^\| {title} \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    cells = re.findall(r"^\|([^|]*)", "".join(tables), re.MULTILINE)
    return set(re.findall(r"`([^`]+)`", "".join(cells)))


def command_lines(name):
    """What follows the program's name, wherever the manual shows it being run."""
    start = rf"(?:^ *(?:\$ |sudo (?:-u \S+ )?)?|`)(?:build/)?{name}"
    blocks = re.findall(r"^ *```(?s:.*?)```|^    .*|`[^`\n]+`", manual(), re.MULTILINE)
    return re.findall(rf"{start} +([^`|#\n]+)", "\n".join(blocks), re.MULTILINE)


def run(name, *arguments):
    command = [program(name), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    return result.stdout + result.stderr


def subcommands():
    listing = ctl("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    return set(re.findall(r"^  ([a-z-]+(?: [a-z-]+)?) +[A-Z]", listing, re.MULTILINE))


def flags(name):
    if name == "amrmproxyctl":
        helps = "".join(ctl(*command.split(), "--help").out for command in subcommands())
        return set(re.findall(rf"^  ({FLAG})", helps, re.MULTILINE))
    source = read("proxy/daemon/main.c" if name == "amrmproxy" else "proxy/sim/main.c")
    return {f"--{flag}" for flag in re.findall(r'\{"([a-z-]+)", \w+_argument', source)}


def settings(folder):
    """The daemon lists those of the file, or of a group, when it refuses a stranger there."""

    def listed(**values):
        values = {"home": '"a"', "local_dirs": '"/a"'} | values
        config = folder / "amrmproxy.conf"
        config.write_text("".join(f"{name} = {value};\n" for name, value in values.items()))
        found = re.search("the settings here are (.*)", run("amrmproxy", "-t", "-c", config))
        return set(found[1].split(", ")) if found else set()

    names = listed(stranger=1)
    groups = ("{ stranger = 1; }", "({ stranger = 1; })")
    return names.union(*(listed(**{name: group}) for name in names for group in groups))


def test_the_manual_has_exactly_the_settings(tmp_path):
    names = settings(tmp_path)
    assert {"home", "keytab", "client_address"} <= names
    assert first_column("Setting", read("docs/settings.md")) == names
    assert set(re.findall(r"(\w+) = [\"\[({]", read("etc/amrmproxy.conf"))) <= names


@pytest.mark.parametrize("name", PAGES)
def test_the_manual_has_exactly_the_flags(name):
    known = flags(name)
    assert "--help" in known
    on_page = set(re.findall(FLAG, read(f"docs/{PAGES[name]}.md")))
    assert known - on_page == set()
    assert set(re.findall(FLAG, " ".join(command_lines(name)))) - known == set()
    # The daemon's page also tells of other programs.
    assert name == "amrmproxy" or on_page - known == set()


@pytest.mark.parametrize("name", ["amrmproxy", "amrmsim"])
def test_a_help_that_is_written_by_hand_has_the_programs_flags(name):
    assert set(re.findall(FLAG, run(name, "--help"))) == flags(name)


def test_the_manual_has_exactly_the_subcommands_of_amrmproxyctl():
    known = subcommands()
    rows = first_column("Command", read("docs/amrmproxyctl.md"))
    assert {re.match(r"[a-z-]+(?: [a-z][a-z-]*)?", row)[0] for row in rows} == known
    shown = [line for line in command_lines("amrmproxyctl") if re.match("[a-z]", line)]
    assert shown
    assert [line for line in shown if not line.startswith(tuple(known))] == []


def test_the_manual_has_exactly_the_commands_of_amrmsim():
    table = read("proxy/sim/server/serve.c").split("} commands[] = {")[1].split("};")[0]
    known = set(re.findall(r'"([a-z-]+)"', table))
    assert "submit" in known
    assert first_column("Command", read("docs/simulator.md")) == known


def test_the_manual_has_exactly_the_checks_of_doctor():
    known = set(
        re.findall(
            r'(?:find|add_difference)\(&?doctor, "([^"]+)"', read("proxy/ctl/commands/doctor*.c")
        )
    )
    assert "epochs" in known
    assert first_column("Check", read("docs/amrmproxyctl.md")) == known


def test_the_manual_has_exactly_the_routes():
    named = set(re.findall(r"`(GET|PUT|POST|DELETE) (/[^`\s]+)`", manual()))
    assert named == set(OPERATIONS)


def test_the_manual_has_exactly_the_metrics_and_their_labels(deployment):
    job = deployment.open().start_job()
    job.allocate()
    text = Admin.of(deployment.daemon).request("GET", "/metrics").body.decode()
    known = set(re.findall(r"# TYPE (\w+)", text))
    rows = re.findall(r"^\| `(amrmproxy_\w+)` \|([^|]*)", read("docs/metrics.md"), re.MULTILINE)
    assert {name for name, _ in rows} == known

    def labels(name):
        samples = re.findall(rf"^{name}\{{.*", text, re.MULTILINE)
        return set(re.findall(r'(\w+)="', "".join(samples)))

    assert {name: set(re.findall(r"`(\w+)`", cell)) for name, cell in rows} == {
        name: labels(name) for name in known
    }
    named = re.findall(r"(?<![\w/.-])amrmproxy_[a-z_]+", manual() + read("etc/**/*.yml"))
    assert {re.sub("_(bucket|sum|count)$", "", name) for name in named} == known


def test_the_manual_has_exactly_the_log_events():
    sources = read("proxy/**/*.c")
    # A call's event, or its two events, stand before its format.
    calls = re.findall(r'\b(?:log_event|step_log)\([^";]*((?:"\w+"[\s:,]+)+)', sources)
    known = set(re.findall(r"\w+", " ".join(calls)))
    known |= set(re.findall(r'\.event = "(\w+)"', sources))
    assert {"asks_moved", "store_unhealthy", "token_unknown"} <= known
    assert first_column("Event", manual()) == known


def test_the_manual_has_exactly_the_application_tags():
    table = read("policies/constraints/tags.c").split("} kinds[] = {")[1].split("};")[0]
    known = set(re.findall(r'"(\w+)"', table))
    assert "spread" in known
    assert set(re.findall(r"\bamrmproxy:([a-z]+)", manual())) == known

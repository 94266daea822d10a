"""The Debian package and the RPM as files: what their checkers say, and that they agree."""

import re
import subprocess

import pytest

from rig.bare_root import run
from rig.paths import ROOT


@pytest.fixture
def query(tmp_path):
    """rpm makes a database even to read a file, and it must not be this machine's."""
    return lambda *options: run("rpm", f"--dbpath={tmp_path}", "--query", "--package", *options)


def source_rpm(rpm):
    (file,) = rpm.parent.glob("*.src.rpm")
    return file


def files_of(listing):
    """The mode, the owner and the path of each file in a listing like that of `ls -l`."""
    lines = [line.replace("root/root", "root root").split() for line in listing.splitlines()]
    return {
        (words[0], *(word for word in words if word == "root"), words[-1].removeprefix("."))
        for words in lines
        if not words[0].startswith("d")
    }


def test_lintian_reports_no_error(deb):
    (changes,) = deb.parent.glob("*.changes")
    print(run("lintian", "--fail-on", "error", changes))


def test_rpmlint_reports_nothing(rpm, tmp_path):
    options = ("--strict", "--config", ROOT / "rpm/rpmlint.toml")

    output = run("env", f"HOME={tmp_path}", "rpmlint", *options, rpm, source_rpm(rpm))

    assert "2 packages and 0 specfiles checked; 0 errors, 0 warnings" in output


def test_both_have_the_same_files_with_the_same_modes_and_owners(deb, rpm, query):
    debians = run("dpkg-deb", "--contents", deb).replace(" ./lib/", " ./usr/lib/")

    files = files_of(query("--list", "--verbose", rpm))

    assert ("-rwxr-xr-x", "root", "root", "/usr/bin/amrmproxy") in files
    # An RPM has its changelog in its header, and Debian has common licences in its base system.
    licences = query("--licensefiles", rpm).split()
    assert {file[-1] for file in files ^ files_of(debians)} == {
        "/usr/share/doc/amrmproxy/changelog.gz",
        *licences,
    }


def test_an_upgrade_replaces_the_settings_of_neither(deb, rpm, query):
    flags = query("--queryformat", "[%{FILEFLAGS:fflags} %{FILENAMES}\n]", rpm)

    conffiles = run("dpkg-deb", "--info", deb, "conffiles").split()

    assert conffiles == ["/etc/amrmproxy/amrmproxy.conf"]
    assert re.findall(r"^cn (.*)", flags, re.MULTILINE) == conffiles


def test_the_source_rpm_requires_each_library_that_configure_asks_for(rpm, query, checkout):
    checks = subprocess.check_output(
        ["autoconf", "--trace=PKG_CHECK_MODULES:$2"], cwd=checkout, text=True
    )
    modules = set(re.findall(r"\b[a-z][\w.-]+", checks.replace("m4_normalize", "")))

    required = set(re.findall(r"pkgconfig\((.*)\)", query("--requires", source_rpm(rpm))))

    assert "libuv" in modules
    assert modules - required == set()


def test_both_require_what_no_linker_reveals_and_have_their_own_zookeeper_client(deb, rpm, query):
    rhel_names = {
        "curl": "curl",
        "libmariadb3": "mariadb-connector-c",
        "libsasl2-modules-gssapi-mit": "cyrus-sasl-gssapi",
        "nftables": "nftables",
    }
    control = (ROOT / "debian/control").read_text()
    (by_hand,) = re.findall(r"^Depends: (.*?), \$", control, re.MULTILINE)

    required = query("--requires", rpm)

    assert {rhel_names[name] for name in by_hand.split(", ")} <= set(required.splitlines())
    assert "zookeeper" not in required + run("dpkg-deb", "--field", deb, "Depends")

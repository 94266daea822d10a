"""Installing from source. Nothing is optimised, which makes the builds quick."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest

from rig.bare_root import run

MAKE = ("make", f"-j{os.cpu_count()}")
LEFT_OUT = ("--without-kerberos", "--without-zookeeper", "--without-sql", "--without-systemd")
OPTIONAL_LIBRARIES = {"libkrb5", "libsasl2", "libzookeeper_st", "libsystemd"}


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "prefix"


def configure(source, prefix, *options):
    run("./configure", f"--prefix={prefix}", "--enable-werror", "CFLAGS=-O0", *options, cwd=source)


def install_and_remove_source(source, prefix):
    run(*MAKE, "install", cwd=source)
    shutil.rmtree(source)
    assert re.search(r"anywhere +20 +20 ", run(prefix / "bin/amrmsim", "demo", "--once"))


def optional_libraries(program):
    needed = re.findall(r"NEEDED +(\w+)", run("objdump", "--private-headers", program))
    return OPTIONAL_LIBRARIES & set(needed)


def refusal(prefix, settings):
    """What the daemon says of a node with these settings."""
    config = prefix.parent / "amrmproxy.conf"
    config.write_text(f'home = "sc0"; local_dirs = ["."]; state_dir = "state"; {settings}')
    command = [prefix / "bin/amrmproxy", "-t", "-c", config]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1, result.stdout
    return result.stderr


def files_under(folder):
    return [file for file in folder.rglob("*") if not file.is_dir()]


def test_a_git_clone_installs_runs_without_its_source_and_uninstalls(git_url, source, prefix):
    (source.parent / "given.jar").write_text("any jar")

    def fetch():
        run("git", "clone", git_url, source)
        run("autoreconf", "--install", cwd=source)
        configure(source, prefix, "--with-listener-jar=../given.jar")

    fetch()
    install_and_remove_source(source, prefix)
    assert optional_libraries(prefix / "bin/amrmproxy") == OPTIONAL_LIBRARIES
    sasl = 'zookeeper = { address = "127.0.0.1"; principal = "yarn"; keytab = "yarn.keytab"; };'
    assert "--with-zookeeper-client" in refusal(prefix, sasl)
    assert list(prefix.rglob("amrmproxy.socket"))
    assert (prefix / "share/amrmproxy/amrmproxy-nodemanager.jar").read_text() == "any jar"

    fetch()
    run("make", "uninstall", cwd=source)
    assert files_under(prefix) == []


def test_the_tarball_does_so_too_without_the_optional_libraries(tarball, source, prefix):
    def fetch():
        source.mkdir()
        run("tar", "--strip-components=1", "-xf", tarball, cwd=source)
        # Not every system has lowdown, so the tarball must never call it.
        configure(source, prefix, *LEFT_OUT, "LOWDOWN=/bin/false")

    fetch()
    install_and_remove_source(source, prefix)
    assert optional_libraries(prefix / "bin/amrmproxy") == set()
    assert list(prefix.rglob("*.jar")) == []
    assert "built without ZooKeeper" in refusal(prefix, 'zookeeper = { address = "127.0.0.1:1"; };')
    assert "built without the SQL store" in refusal(prefix, 'sql = { url = "jdbc:mysql:///f"; };')
    assert "built without Kerberos" in refusal(
        prefix,
        'kerberos = { principal = "nm"; keytab = "nm.keytab"; rm_principal = "rm"; };'
        'subclusters = ({ id = "sc0"; scheduler_address = "127.0.0.1:1";'
        ' client_address = "127.0.0.1:2"; });',
    )

    fetch()
    run("make", "uninstall", cwd=source)
    assert files_under(prefix) == []


def test_the_tarball_has_every_file_of_the_repository(checkout, tarball):
    with tarfile.open(tarball) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}

    assert set(run("git", "ls-files", cwd=checkout).splitlines()) - packed == set()


def test_make_distcheck_passes_with_link_time_optimization_as_distributions_use(checkout):
    flags = "DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-flto"

    output = run(*MAKE, "distcheck", flags, cwd=checkout / "build")

    assert "archives ready for distribution" in output

"""Hadoop 3.5 can prove tokens by other SASL mechanisms than the one that the daemon has."""

import os
import subprocess

import pytest

from rig.daemon import Daemon
from rig.java import write_site
from rig.paths import program

KEY = "hadoop.security.sasl.mechanism"
VARIABLE = "HADOOP_SASL_MECHANISM"
CAUSE = '"SCRAM-SHA-256" is not supported; AMs and RMs must prove tokens by DIGEST-MD5'


def run(folder, flags, in_file, **env):
    write_site(folder / "core-site.xml", {KEY: in_file})
    write_site(folder / "yarn-site.xml", {"yarn.nodemanager.local-dirs": folder})
    config = Daemon(folder).configure_from_hadoop(folder).config
    return subprocess.run(
        [program("amrmproxy"), *flags, "-c", config],
        env=os.environ | env,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


@pytest.mark.parametrize("flags", [(), ("-t",)])
def test_other_mechanism_is_refused_with_its_file_and_line(tmp_path, flags):
    result = run(tmp_path, flags, "SCRAM-SHA-256")

    assert result.returncode == 1
    assert f"{tmp_path}/core-site.xml:2: {KEY}: {CAUSE}" in result.stderr.replace('\\"', '"')


def test_digest_md5_is_accepted(tmp_path):
    assert run(tmp_path, ["-t"], "DIGEST-MD5").returncode == 0


def test_variable_overrides_the_file_as_in_hadoop(tmp_path):
    refused = run(tmp_path, ["-t"], "DIGEST-MD5", **{VARIABLE: "SCRAM-SHA-256"})
    accepted = run(tmp_path, ["-t"], "SCRAM-SHA-256", **{VARIABLE: "DIGEST-MD5"})

    assert (refused.returncode, accepted.returncode) == (1, 0)
    assert f"{VARIABLE}: {CAUSE}" in refused.stderr

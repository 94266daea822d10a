"""A booted node that has Hadoop's settings, the user yarn and a simulated RM, as a site's would."""

import json
from collections.abc import Iterator
from contextlib import closing

import pytest

from rig.bare_root import BareRoot, run
from rig.guest import Guest
from rig.java import write_site
from rig.paths import BUILD, ROOT

YARN_SITE = {
    "yarn.resourcemanager.address": "localhost:8032",
    "yarn.resourcemanager.scheduler.address": "localhost:8030",
    "yarn.nodemanager.local-dirs": "/tmp/hadoop-yarn/local",
    "yarn.nodemanager.container-state-transition-listener.classes": (
        "amrmproxy.SubstituteTokenListener"
    ),
}
RM = {
    "id": "sc0",
    "nodes": [{"host": "a", "memory_mb": 1 << 20}],
    "client_address": "127.0.0.1:8032",
    "scheduler_address": "127.0.0.1:8030",
}

# The guest has no mirror, so it gets the package's dependencies beforehand. The simulator is a
# copy, since it has to outlast the package.
PREPARE = f"""
apt-get install -y --no-install-recommends /amrmproxy_0.deb
cp /usr/bin/amrmsim /usr/local/bin/rm-sim
dpkg --purge amrmproxy
useradd --system yarn
mkdir -p /etc/hadoop/conf
echo '{json.dumps({"subclusters": [RM]})}' >/shape.json
"""

START_RM = """
mkfifo -m 666 /run/rm.in /run/rm.out
systemd-run --unit=rm-sim --uid=yarn sh -c \
    'exec rm-sim serve --dir /tmp/hadoop-yarn --shape /shape.json <>/run/rm.in 1<>/run/rm.out'
read -r </run/rm.out
"""


@pytest.fixture(scope="session")
def booted(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guest]:
    """The package's file is in the working folder, and is not installed."""
    run(ROOT / "scripts/package")
    (deb,) = BUILD.glob("package/amrmproxy_*.deb")
    folder = tmp_path_factory.mktemp("guest")
    write_site(folder / "yarn-site.xml", YARN_SITE)
    root = BareRoot(tmp_path_factory.mktemp("root"))
    try:
        root.bootstrap().put(deb, "/amrmproxy_0.deb")
        root.shell(PREPARE)
        root.put(folder / "yarn-site.xml", "/etc/hadoop/conf/")
        with closing(Guest(root, folder)) as guest:
            guest.wait_ready()
            guest.shell(START_RM)
            yield guest
    finally:
        root.remove()

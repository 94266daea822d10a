"""What brings every AM to the daemon: the redirect, and the NodeManager's listener."""

import os
import signal
import subprocess
from pathlib import Path

from rig.daemon import Daemon
from rig.federation import Federation
from rig.java import Settings
from rig.namespace import require_loopback_only
from rig.paths import BUILD, ROOT, program
from rig.process import Process

_LISTENER_JAR = BUILD / "amrmproxy-nodemanager.jar"


class Redirect:
    """All nodes share one network namespace, so all their AMs are led to one daemon."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / "redirect-on"
        self.process = Process(folder, "redirect")

    def start(self, daemon: Daemon) -> None:
        """Returns once the rules are loaded, and the NodeManagers swap tokens."""
        require_loopback_only()
        self.file.unlink(missing_ok=True)
        self.process.start(
            [ROOT / "etc/redirect", f"--config={daemon.config}", f"--file={self.file}"],
            {"PATH": f"{program('amrmproxyctl').parent}:{os.environ['PATH']}"},
        )
        self.process.wait_ready(self.file.exists)

    def lead_to(self, daemon: Daemon) -> None:
        """Leads new connections to another node's daemon. Those that are open stay as they are."""
        self.process.stop(signal.SIGKILL)
        self.start(daemon)

    def stop(self) -> None:
        """Fails on an unclean end."""
        if status := self.process.stop():
            raise AssertionError(f"the redirect ended with {status}:\n{self.process.log_tail()}")

    def remove(self) -> None:
        """Takes the rules away at once, and leaves the file."""
        require_loopback_only()
        self.process.stop(signal.SIGKILL)
        subprocess.run(["nft", "delete", "table", "inet", "amrmproxy"], check=True)

    def has_table(self) -> bool:
        listing = subprocess.check_output(["nft", "list", "tables"], text=True)
        return "table inet amrmproxy" in listing.splitlines()


def install_listener(federation: Federation) -> Settings:
    """Gives the NodeManagers the jar, and returns the settings that they need for it."""
    if not _LISTENER_JAR.exists():
        raise FileNotFoundError(f"{_LISTENER_JAR} is missing: run scripts/build-listener")
    federation.java.plugins.append(_LISTENER_JAR)
    return {
        "yarn.nodemanager.container-state-transition-listener.classes": (
            "amrmproxy.SubstituteTokenListener"
        ),
        "amrmproxy.redirect.file": Redirect(federation.folder).file,
    }

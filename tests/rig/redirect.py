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
        self.lingering = Process(folder, "redirect-linger")
        self._daemon: Daemon | None = None

    def start(self, daemon: Daemon) -> None:
        """Returns once the rules are loaded, and the NodeManagers swap tokens."""
        require_loopback_only()
        self.file.unlink(missing_ok=True)
        self._daemon = daemon
        self._run(self.process)
        self.process.wait_ready(self.file.exists)

    def _run(self, process: Process, *options: str) -> None:
        assert self._daemon
        config = f"--config={self._daemon.config}"
        # Under nohup, the script would inherit a SIGHUP that bash cannot trap.
        process.start(
            [
                "env",
                "--default-signal",
                ROOT / "etc/redirect",
                config,
                f"--file={self.file}",
                *options,
            ],
            {"PATH": f"{program('amrmproxyctl').parent}:{os.environ['PATH']}"},
        )

    def lead_to(self, daemon: Daemon) -> None:
        """Leads new connections to another node's daemon. Those that are open stay as they are."""
        self.process.stop(signal.SIGKILL)
        self.start(daemon)

    def switch_off(self, *options: str) -> None:
        """Does what the units do, so the rules linger for the AMs that need them."""
        _stop_cleanly(self.process)
        self._run(self.lingering, "--linger", *options)

    def stop(self) -> None:
        """Switches it off, and lets no rule linger. Fails on an unclean end."""
        _stop_cleanly(self.process)
        self.lingering.stop(signal.SIGKILL)
        if self.has_table():
            self.remove()

    def remove(self) -> None:
        """Takes the rules away at once, and leaves the file."""
        require_loopback_only()
        self.process.stop(signal.SIGKILL)
        subprocess.run(["nft", "delete", "table", "inet", "amrmproxy"], check=True)

    def has_table(self) -> bool:
        listing = subprocess.check_output(["nft", "list", "tables"], text=True)
        return "table inet amrmproxy" in listing.splitlines()


def _stop_cleanly(process: Process) -> None:
    if status := process.stop():
        raise AssertionError(f"the redirect ended with {status}:\n{process.log_tail()}")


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

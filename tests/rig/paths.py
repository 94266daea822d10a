"""Where the project and its built programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def program(name: str) -> Path:
    """The built program of that name, from $AMRMPROXY_BIN or else from build/."""
    return ROOT / os.environ.get("AMRMPROXY_BIN", BUILD) / name

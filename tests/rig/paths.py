"""Where the project and its built programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def program(name: str) -> Path:
    """The built program of that name, from $AMRMPROXY_BIN or else from build/."""
    return ROOT / os.environ.get("AMRMPROXY_BIN", BUILD) / name


def replace_file(path: Path, text: str) -> None:
    """Writes a file so that whoever watches it never reads half of it."""
    draft = path.with_suffix(".new")
    draft.write_text(text)
    draft.replace(path)

"""What a NodeManager adds to the private folder of a simulated AM, beside its tokens file."""

import os
import secrets
import time
from pathlib import Path

from rig.ipc import Token


def swap(tokens: Path, disk: Path | None = None) -> Token:
    """Does the listener's part, and gives the substitute. `disk` is the real token's local dir."""
    real = Token.read(tokens)
    kept = tokens.with_suffix(".amrmproxy")
    if disk is not None:
        kept = disk / kept.relative_to(tokens.parents[3])
        kept.parent.mkdir(parents=True)
    kept.write_bytes(real.as_file())
    substitute = Token(real.identifier, secrets.token_bytes(32))
    tokens.write_bytes(substitute.as_file())
    return substitute


def launch(tokens: Path, seconds_ago: float = 0) -> Path:
    """Writes the container's pid file, and gives its path. This process stands for the AM."""
    draft = tokens.with_suffix(".draft")
    draft.write_text(f"{os.getpid()}\n")
    moment = time.time() - seconds_ago
    os.utime(draft, (moment, moment))
    return draft.replace(tokens.with_suffix(".pid"))

"""amrmproxyctl, as a person or a script runs it."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rig.paths import program


@dataclass(frozen=True)
class Output:
    status: int
    out: str
    err: str

    def json(self) -> Any:
        return json.loads(self.out)


def ctl(
    *arguments: object, text: str = "", status: int | None = 0, env: Mapping[str, str] | None = None
) -> Output:
    """Fails unless it ends with `status`, where that is given."""
    own = {k: v for k, v in os.environ.items() if not k.startswith("AMRMPROXY_")}
    command = [str(program("amrmproxyctl")), *map(str, arguments)]
    run = subprocess.run(
        command, input=text.encode(), capture_output=True, check=False, env=own | dict(env or {})
    )
    output = Output(run.returncode, run.stdout.decode(), run.stderr.decode(errors="replace"))
    if re.search("Sanitizer|runtime error", output.err) or status not in (None, output.status):
        raise AssertionError(f"{command} ended with {output.status}:\n{output.out}{output.err}")
    return output

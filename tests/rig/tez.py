"""Tez's own ordered word count, on a shared folder in place of HDFS."""

import shlex

from rig.frameworks import Gateway, container_logs, jars
from rig.java import Settings, write_site

TASK_DONE = r"Task completed, taskAttemptId"

# Word n is in each file n times, so there is just one right order.
_WORDS = {f"word{count}": count for count in range(1, 200)}


class OrderedWordCount:
    """No task starts before allow(), or the first container could be reused for them all."""

    def __init__(self, gateway: Gateway, files: int) -> None:
        self.expected = [f"{word}\t{count * files}" for word, count in _WORDS.items()]
        self._gateway = gateway
        self._files = files
        self._input = gateway.folder / "input"
        self._output = gateway.folder / "output"
        self._gate = gateway.folder / "gate"
        self._input.mkdir()
        text = "".join(f"{word}\n" * count for word, count in _WORDS.items())
        for index in range(files):
            (self._input / f"{index}.txt").write_text(text)

    def start(self, options: Settings) -> None:
        """Submits it, with `options` given as -D on the command line."""
        hold = self._gateway.folder / "hold.sh"
        hold.write_text(f"until [ -e {shlex.quote(str(self._gate))} ]; do sleep 0.5; done\n")
        site = {
            "tez.task.launch.env": f"BASH_ENV={hold}",
            "tez.ignore.lib.uris": True,
            "tez.cluster.additional.classpath.prefix": jars("tez"),
            "tez.staging-dir": self._gateway.folder / "staging",
            "tez.am.launch.cmd-opts": "-Xmx384m",
            "tez.task.launch.cmd-opts": "-Xmx256m",
            # The defaults choose another garbage collector than the nodes' environment does.
            "tez.am.launch.cluster-default.cmd-opts": "-server",
            "tez.task.launch.cluster-default.cmd-opts": "-server",
            "tez.runtime.io.sort.mb": 8,
        }
        write_site(self._gateway.conf_dir / "tez-site.xml", site)
        flags = [f"-D{name}={value}" for name, value in options.items()]
        example = ["org.apache.tez.examples.OrderedWordCount", *flags, "-disableSplitGrouping"]
        self._gateway.start("tez", [*example, self._input, self._output, 2])

    def wait_for_containers(self) -> None:
        """Waits until the AM has launched one for each file."""
        federation, application_id = self._gateway.federation, self._gateway.application_id()
        self._gateway.wait_until(
            lambda: (
                sum(map(len, container_logs(federation, application_id).values())) > self._files
            ),
            "the AM and a container for each file",
        )

    def allow(self) -> None:
        self._gate.touch()

    def lines(self) -> list[str]:
        """What the job wrote."""
        parts = self._output.glob("part-*")
        return [line for part in parts for line in part.read_text().splitlines()]

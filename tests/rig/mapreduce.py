"""MapReduce and Hadoop's own word count, on a shared folder in place of HDFS."""

import random
from collections import Counter
from collections.abc import Sequence

from rig.frameworks import Gateway, jars
from rig.java import Settings, write_site

MAP_DONE = r"Task 'attempt_\w+_m_\w+' done"
REDUCE_DONE = r"Task 'attempt_\w+_r_\w+' done"
# So the reduces are asked for only after a fault that strikes the maps.
REDUCES_LAST: Settings = {"mapreduce.job.reduce.slowstart.completedmaps": 1}

_WORDS_PER_FILE = 20_000


def _start(gateway: Gateway, arguments: Sequence[object]) -> None:
    site = {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": f"$HADOOP_CONF_DIR,{jars('mapreduce')}",
        "mapreduce.task.io.sort.mb": 8,
        # On a busy machine it would start more containers than there are tasks.
        "mapreduce.map.speculative": False,
        "mapreduce.reduce.speculative": False,
        "mapreduce.client.completion.pollinterval": 500,
        "yarn.app.mapreduce.am.staging-dir": gateway.folder / "staging",
        "yarn.app.mapreduce.am.resource.mb": 1024,
        "yarn.app.mapreduce.am.command-opts": "-Xmx384m",
    }
    write_site(gateway.conf_dir / "mapred-site.xml", site)
    gateway.start("mapreduce", arguments)


def run_jar(gateway: Gateway, arguments: Sequence[object]) -> None:
    """Starts `hadoop jar` with these arguments."""
    _start(gateway, ["org.apache.hadoop.util.RunJar", *arguments])


class WordCount:
    """A job with one input file for each map."""

    def __init__(self, gateway: Gateway, maps: int, reduces: int) -> None:
        self.expected: Counter[str] = Counter()
        self._gateway = gateway
        self.input = gateway.folder / "input"
        self.output = gateway.folder / "output"
        self.input.mkdir()
        for index in range(maps):
            numbers = random.Random(index).choices(range(1000), k=_WORDS_PER_FILE)
            words = [f"word{number}" for number in numbers]
            (self.input / f"{index}.txt").write_text("\n".join(words))
            self.expected.update(words)
        self._reduces = reduces

    def start(self, options: Settings) -> None:
        """Submits it, with `options` given as -D on the command line."""
        settings = {"mapreduce.job.reduces": self._reduces, **options}
        flags = [f"-D{name}={value}" for name, value in settings.items()]
        main_class = "org.apache.hadoop.examples.WordCount"
        _start(self._gateway, [main_class, *flags, self.input, self.output])

    def counts(self) -> dict[str, int]:
        """What the reduces wrote."""
        parts = self.output.glob("part-r-*")
        rows = (line.split("\t") for part in parts for line in part.read_text().splitlines())
        return {word: int(count) for word, count in rows}

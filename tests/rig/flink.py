"""A Flink job in application mode. Its source is tests/frameworks/flink/Sum.java."""

import shutil

from rig.frameworks import JOB_TIMEOUT, Gateway, jars, job_jar
from rig.java import Settings
from rig.paths import ROOT
from rig.wait import wait_until

_COUNT = 10_000

_SETTINGS: Settings = {
    "jobmanager.memory.process.size": "1g",
    "taskmanager.memory.process.size": "1g",
    "taskmanager.numberOfTaskSlots": 1,
    "env.java.opts.all": " ".join(
        f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.util", "java.net")
    ),
    "yarn.heartbeat.interval": 1,
    # Without high availability, TaskManagers would not find the next attempt.
    "high-availability.type": "zookeeper",
    # The next attempt leads only when the session of the last has expired, by default in a minute.
    "high-availability.zookeeper.client.session-timeout": "10s",
    # By default the next attempt asks for new TaskManagers while the old ones are on their way.
    "resourcemanager.previous-worker.recovery.timeout": "5min",
}


class Sum:
    """Each task takes a TaskManager to itself, and waits there until allow()."""

    def __init__(self, gateway: Gateway, tasks: int) -> None:
        self.expected = sum(range(_COUNT))
        self._gateway = gateway
        self._tasks = tasks
        self._folder = gateway.folder / "job"
        self._folder.mkdir()

    def start(self, zookeeper: str) -> None:
        """Runs `flink run-application`. The client leaves once the AM has registered."""
        folder, conf_dir = self._gateway.folder, self._gateway.conf_dir
        (dist,) = jars("flink").parent.glob("flink-dist-*.jar")
        settings = {
            **_SETTINGS,
            "parallelism.default": self._tasks,
            "yarn.flink-dist-jar": dist,
            "yarn.staging-directory": (folder / "staging").as_uri(),
            "high-availability.storageDir": (folder / "recovery").as_uri(),
            "high-availability.zookeeper.quorum": zookeeper,
            # Hadoop's own jars, which `hadoop classpath` gives on a real node.
            "flink.yarn.application.classpath": f"$HADOOP_CONF_DIR,{jars('flink')}",
        }
        (conf_dir / "flink-conf.yaml").write_text(
            "".join(f"{name}: {value}\n" for name, value in settings.items())
        )
        shutil.copy(ROOT / "tests/hadoop/log4j.properties", conf_dir)
        client = ["org.apache.flink.client.cli.CliFrontend", "run-application"]
        job = ["-t", "yarn-application", "-c", "Sum", job_jar("flink"), self._folder, _COUNT]
        self._gateway.start("flink", [*client, *job], {"FLINK_CONF_DIR": str(conf_dir)})

    def wait_for_starts(self, count: int) -> list[str]:
        """Waits until tasks have started so many times, and gives the container of each start."""

        def starts() -> list[str]:
            return sorted(file.name.split(".")[1] for file in self._folder.glob("start.*"))

        wait_until(lambda: len(starts()) >= count, f"{count} starts of a task", JOB_TIMEOUT)
        return starts()

    def allow(self) -> None:
        (self._folder / "go").touch()

    def total(self) -> int:
        """What the tasks wrote."""
        return sum(int(file.read_text()) for file in self._folder.glob("sum.*"))

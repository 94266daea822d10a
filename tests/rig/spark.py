"""A Spark job with dynamic allocation. Its source is tests/frameworks/spark/Shuffle.java."""

from collections.abc import Sequence

from rig.frameworks import Gateway, jars, job_jar
from rig.java import Settings

TASK_DONE = r"Executor: Finished task"

_COUNT = 10_000
_MODULUS = 100

_SETTINGS: Settings = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.executorIdleTimeout": "5s",
    "spark.locality.wait": "0s",
    "spark.driver.memory": "512m",
    "spark.executor.memory": "512m",
    "spark.ui.enabled": "false",
    "spark.yarn.scheduler.heartbeat.interval-ms": "500ms",
    # On a busy machine, the driver can take longer to start than its AM waits by default.
    "spark.yarn.am.waitTime": "600s",
    "spark.yarn.maxAppAttempts": 1,
}


def spark_submit(gateway: Gateway, arguments: Sequence[object]) -> None:
    """Starts `spark-submit --master yarn` with these arguments."""
    command = [
        # What the spark-submit script adds for Java 17.
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED",
        "--add-opens=java.base/java.util=ALL-UNNAMED",
        "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
        "org.apache.spark.deploy.SparkSubmit",
        "--master=yarn",
        f"--conf=spark.yarn.jars=local:{jars('spark')}",
        f"--conf=spark.yarn.stagingDir={(gateway.folder / 'staging').as_uri()}",
    ]
    gateway.start("spark", [*command, *arguments])


class Shuffle:
    """Each task takes an executor to itself, until the test lets its step go on."""

    def __init__(self, gateway: Gateway, maps: int, reduces: int) -> None:
        self.expected = {key: sum(range(key, _COUNT, _MODULUS)) for key in range(_MODULUS)}
        self._gateway = gateway
        self._tasks = {"map": maps, "reduce": reduces}
        self._folder = gateway.folder / "job"
        self._folder.mkdir()
        self.output = self._folder / "output"

    def start(self, deploy_mode: str, options: Settings) -> None:
        """Runs spark-submit, with `options` given as --conf."""
        arguments = [
            f"--deploy-mode={deploy_mode}",
            "--class=Shuffle",
            *(f"--conf={name}={value}" for name, value in {**_SETTINGS, **options}.items()),
            *(job_jar("spark"), self._folder, _COUNT, _MODULUS, *self._tasks.values()),
        ]
        spark_submit(self._gateway, arguments)

    def wait_for_tasks(self, step: str) -> None:
        """Waits until all tasks of "map" or "reduce" are running at once."""
        self._gateway.wait_until(
            lambda: len(list(self._folder.glob(f"{step}.*"))) == self._tasks[step],
            f"all {step} tasks to run",
        )

    def allow(self, *steps: str) -> None:
        """Lets these go on: "map", "reduce" or "end"."""
        for step in steps:
            (self._folder / step).touch()

    def sums(self) -> dict[int, int]:
        """What the job wrote."""
        parts = self.output.glob("part-*")
        rows = (line.split("\t") for part in parts for line in part.read_text().splitlines())
        return {int(key): int(total) for key, total in rows}

"""Real frameworks: their jars, the nodes that run them, and the machine that submits their jobs."""

import json
import re
import shutil
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from rig.cluster import Cluster
from rig.federation import Federation
from rig.java import Settings, read_site, write_site
from rig.paths import BUILD, ROOT
from rig.process import Process
from rig.wait import wait_until

T = TypeVar("T")

JOB_TIMEOUT = 600

# Every JVM of a job is short-lived, and should start fast.
_JVM_OPTIONS = (
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Djava.net.preferIPv4Stack=true",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
)


def jars(framework: str) -> Path:
    """A class path entry for all of a framework's jars."""
    lib = BUILD / "frameworks" / framework / "lib"
    if not lib.exists():
        raise FileNotFoundError(f"{lib} is missing: run scripts/setup-frameworks")
    return lib / "*"


def job_jar(framework: str) -> Path:
    """The classes of the Java sources in the framework's folder."""
    return jars(framework).parents[1] / "job.jar"


def _java_environment(federation: Federation) -> dict[str, str]:
    options = [*_JVM_OPTIONS, f"-Djdk.net.hosts.file={federation.java.hosts_file}"]
    java_home = Path(shutil.which("java") or "java").resolve().parents[1]
    return {"JAVA_HOME": str(java_home), "JDK_JAVA_OPTIONS": " ".join(options)}


def install_shuffle(federation: Federation) -> None:
    """Gives the NodeManagers MapReduce's shuffle service, each on a free port."""
    federation.java.plugins.append(jars("mapreduce"))
    settings = {"mapreduce.shuffle.port": 0, "mapreduce.shuffle.max.threads": 2}
    for subcluster in federation.subclusters.values():
        # In yarn-site.xml these would lose to MapReduce's defaults, which are loaded later.
        write_site(subcluster.conf_dir / "mapred-site.xml", settings)


def node_settings(federation: Federation) -> Settings:
    """What NodeManagers need to run real jobs. They also need install_shuffle()."""
    environment = {**_java_environment(federation), "HADOOP_CONF_DIR": federation.home.conf_dir}
    return {
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.aux-services.mapreduce_shuffle.class": (
            "org.apache.hadoop.mapred.ShuffleHandler"
        ),
        **{f"yarn.nodemanager.admin-env.{name}": value for name, value in environment.items()},
    }


def resource_profiles(federation: Federation) -> Settings:
    """The shell asks for them, and the Router wraps an RM's refusal in an error that ends it."""
    profiles = federation.folder / "profiles.json"
    profiles.write_text(json.dumps({"default": {"memory-mb": 1024, "vcores": 1}}))
    return {
        "yarn.resourcemanager.resource-profiles.enabled": True,
        "yarn.resourcemanager.resource-profiles.source-file": profiles,
    }


def container_logs(federation: Federation, application_id: str) -> dict[str, list[Path]]:
    """The log folders of the containers that each sub-cluster's nodes have launched."""
    return {
        name: sorted(subcluster.folder.glob(f"*/logs/{application_id}/container_*"))
        for name, subcluster in federation.subclusters.items()
    }


def launched(federation: Federation, application_id: str, log_pattern: str) -> Counter[str]:
    """How many containers in each sub-cluster have logged a match of the regular expression."""
    return Counter(
        name
        for name, folders in container_logs(federation, application_id).items()
        for folder in folders
        if any(re.search(log_pattern, log.read_text(errors="replace")) for log in folder.iterdir())
    )


def proxy_settings(address: str, rm_ids: Sequence[str] = ()) -> Settings:
    """The job settings of docs/jobs.md. With high availability, name the RMs."""
    key = "yarn.resourcemanager.scheduler.address"
    return {
        **dict.fromkeys([key, *(f"{key}.{rm_id}" for rm_id in rm_ids)], address),
        "yarn.resourcemanager.connect.retry-interval.ms": 1000,
    }


class Gateway:
    """Where a user submits one job: a Hadoop configuration folder, and the submitting process."""

    def __init__(self, federation: Federation, folder: Path) -> None:
        self.federation = federation
        self.folder = folder
        self.conf_dir = folder / "conf"
        self.process = Process(folder, "client")
        core = {**federation.java.rack_settings(), "hadoop.tmp.dir": folder / "tmp"}
        write_site(self.conf_dir / "core-site.xml", core)

    def one_rm(self) -> Settings:
        """The yarn-site.xml of a client that takes home's active RM for the only one."""
        suffix = f".rm{self.federation.home.active}"
        pair = self.rm_pair().items()
        return {name.removesuffix(suffix): value for name, value in pair if name.endswith(suffix)}

    def rm_pair(self) -> Settings:
        """The yarn-site.xml of a client that knows both of home's RMs."""
        site = read_site(self.federation.home.conf_dir / "yarn-site.xml")
        wanted = re.compile(r"yarn\.resourcemanager\.(ha\.|(scheduler\.|webapp\.)?address)")
        return {name: value for name, value in site.items() if wanted.match(name)}

    def start(
        self, framework: str, arguments: Sequence[object], env: Mapping[str, str] | None = None
    ) -> None:
        """Runs java with the framework's jars, the configuration folder and these arguments."""
        command = [
            "java",
            "-Xmx512m",
            f"-Dlog4j.configuration={(ROOT / 'tests/hadoop/log4j.properties').as_uri()}",
            f"-Djava.io.tmpdir={self.folder}",
            "-cp",
            f"{self.conf_dir}:{jars(framework)}",
            *map(str, arguments),
        ]
        own = {**_java_environment(self.federation), "HADOOP_CONF_DIR": str(self.conf_dir)}
        self.process.start(command, {**own, **(env or {})})

    def wait_until(self, probe: Callable[[], T | None], what: str) -> T:
        """Waits for something that happens while the client runs, and fails once it has ended."""

        def probe_while_running() -> T | None:
            has_ended = self.process.pid is None
            if not (result := probe()) and has_ended:
                raise AssertionError(f"the client ended before {what}:\n{self.process.log_tail()}")
            return result

        return wait_until(probe_while_running, f"{what}; see {self.process.log_file}", JOB_TIMEOUT)

    def application_ids(self) -> list[str]:
        """What the client has submitted so far."""
        return re.findall(r"Submitted application (application_\w+)", self.process.log())

    def application_id(self) -> str:
        """Waits until the client has submitted its application."""
        return self.wait_until(self.application_ids, "the submission")[0]

    def wait_for_exit(self) -> int | None:
        """The client's exit status."""
        self.wait_until(lambda: self.process.pid is None, "the job's end")
        return self.process.stop()

    def close(self) -> None:
        self.process.stop(signal.SIGKILL)


@contextmanager
def open_gateway(federation: Federation, cluster: Cluster, folder: Path) -> Iterator[Gateway]:
    """Leaves the RMs running and empty, whatever became of the job."""
    with closing(Gateway(federation, folder)) as gateway:
        yield gateway
    federation.start(cluster)
    for application_id in set(re.findall(r"application_\d+_\d+", gateway.process.log())):
        cluster.adopt(application_id)
    cluster.clear()

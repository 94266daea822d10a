"""Real RMs and a real Router on each of Hadoop's stores. The daemon has only their files."""

import pytest

from rig.admin import Admin
from rig.client import Client, Submission
from rig.daemon import PATIENT, Daemon
from rig.job import Job
from rig.mariadb import JDBC_DRIVER, MariaDb
from rig.router import running_router
from rig.stored_federation import StoredFederation
from rig.zookeeper import HadoopPolicy, ZooKeeper


@pytest.fixture(scope="module", params=["zookeeper", "sql"])
def running(request, kdc, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    federation = StoredFederation(folder, size=2)
    if request.param == "sql":
        federation.java.plugins.append(JDBC_DRIVER)
        federation.server = MariaDb(folder / "mariadb")
        with federation.server as server:
            server.create_store("federation")
            server.stop()
    else:
        federation.server = ZooKeeper(folder / "zookeeper", kdc=kdc)
    # Each NodeManager has its own value. The daemon here serves all of home's.
    local_dirs = ",".join(map(str, federation.home.local_dirs))
    federation.configure(["default"], {"yarn.nodemanager.local-dirs": local_dirs})
    with federation.running() as cluster:
        yield federation, cluster


@pytest.fixture
def daemon(running, tmp_path):
    federation, cluster = running
    with Daemon(tmp_path).configure_from_hadoop(federation.home.conf_dir, **PATIENT) as daemon:
        yield daemon
    cluster.clear()


def test_a_job_runs_over_the_rms_that_registered_as_the_policy_and_its_record_say(running, daemon):
    federation, cluster = running
    weights = {"sc0": 0.25, "sc1": 0.75}
    federation.store.set_policy("*", HadoopPolicy(weights, weights))
    assert Admin.of(daemon).get("/v1/policies")["queues"]["*"]["weights"] == weights
    application = cluster.new_application()
    federation.store.add_application(application.id, cluster.home, log_pattern="task-.*")

    job = Job(cluster, daemon, application)

    assert job.spread(job.obtain(4)) == {"sc0": 1, "sc1": 3}
    assert job.am.log_pattern(job.run_in("sc1")) == "task-.*"
    job.finish()


def test_the_router_follows_our_weights_and_our_drain(running, daemon):
    federation, cluster = running
    federation.store.set_policy("*", HadoopPolicy({"sc0": 1}, {"sc0": 1, "sc1": 0}))
    admin = Admin.of(daemon)

    def home():
        application_id = router.submit(Submission())
        cluster.adopt(application_id)
        (found,) = cluster.reports(application_id)
        return found

    # The applications here are unmanaged, and the Router's web proxy throws on their lack of a URL.
    with running_router(federation, {"yarn.router.webapp.proxy.enable": False}) as address:
        router = Client(cluster.driver, [address])
        assert home() == "sc0"
        queues = admin.get("/v1/policies")["queues"]
        admin.set_policies(queues, router={"default": {"weights": {"sc0": 1e-9, "sc1": 1}}})
        assert home() == "sc1"
        admin.drain("sc1", router=True)
        assert home() == "sc0"
        admin.undrain("sc1")
        assert home() == "sc1"

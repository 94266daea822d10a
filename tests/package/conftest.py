"""The sources as a user gets them, the two packages, and a bare system to install them in."""

import platform
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from rig.bare_root import BareRoot, run
from rig.paths import ROOT


@dataclass(frozen=True)
class Package:
    """Its version, and the commands that manage it in the bare system."""

    version: str
    install: str
    upgrade: str
    remove: str


@pytest.fixture(scope="session")
def git_url(tmp_path_factory: pytest.TempPathFactory) -> str:
    """A repository of the working tree, so that what is not yet committed is tested too."""
    repository = tmp_path_factory.mktemp("amrmproxy.git")
    run("git", "init", "--bare", repository)
    git = ("git", f"--git-dir={repository}", f"--work-tree={ROOT}")
    run(*git, "add", "--all", cwd=ROOT)
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, *author, "commit", "--no-verify", "--no-gpg-sign", "--message=The working tree")
    return repository.as_uri()


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Future[BareRoot]]:
    """It mostly waits for the mirror and the disk, so it runs beside the package's build."""
    root = BareRoot(tmp_path_factory.mktemp("root"))
    with ThreadPoolExecutor() as pool:
        yield pool.submit(root.bootstrap)
    root.remove()


@pytest.fixture(scope="session")
def checkout(git_url: str, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A fresh clone, with the source tarball in its build/."""
    folder = tmp_path_factory.mktemp("checkout")
    run("git", "clone", git_url, folder)
    run(folder / "scripts/setup", "deb")
    return folder


@pytest.fixture(scope="session")
def tarball(checkout: Path) -> Path:
    (file,) = checkout.glob("build/amrmproxy-*.tar.gz")
    return file


@pytest.fixture(scope="session")
def deb(checkout: Path) -> Path:
    run(checkout / "scripts/package")
    (file,) = checkout.glob("build/package/amrmproxy_*.deb")
    return file


@pytest.fixture(scope="session")
def rpm(checkout: Path) -> Path:
    run(checkout / "scripts/package", "rpm")
    (file,) = checkout.glob(f"build/package/amrmproxy-*.{platform.machine()}.rpm")
    return file


@pytest.fixture(scope="session")
def bare_root(bootstrap: Future[BareRoot], deb: Path) -> BareRoot:
    """Has the Debian package's file as /amrmproxy.deb, and what that depends on."""
    root = bootstrap.result()
    root.put(deb, "/amrmproxy.deb")
    root.shell("apt-get install -y --no-install-recommends /amrmproxy.deb; dpkg --purge amrmproxy")
    return root


def debian_package(root: BareRoot) -> Package:
    return Package(
        version=root.shell("dpkg-deb --field /amrmproxy.deb Version").strip(),
        install="dpkg --status amrmproxy || dpkg --install /amrmproxy.deb",
        upgrade="dpkg --install /amrmproxy.deb",
        remove="dpkg --purge amrmproxy",
    )


def rpm_package(root: BareRoot, file: Path) -> Package:
    """The libraries came by apt, of which rpm knows nothing."""
    root.put(file, "/amrmproxy.rpm")
    root.shell("apt-get install -y --no-install-recommends rpm")
    return Package(
        version=root.shell("rpm --query --queryformat '%{VERSION}' --package /amrmproxy.rpm"),
        install="rpm --query amrmproxy || rpm --install --nodeps /amrmproxy.rpm",
        upgrade="rpm --reinstall --nodeps /amrmproxy.rpm",
        remove="! rpm --query amrmproxy || rpm --erase amrmproxy",
    )


# The Debian package comes first, so that rpm's own libraries cannot hide one that it forgot.
@pytest.fixture(scope="session", params=["deb", "rpm"])
def package(request: pytest.FixtureRequest, bare_root: BareRoot) -> Iterator[Package]:
    if request.param == "deb":
        chosen = debian_package(bare_root)
    else:
        chosen = rpm_package(bare_root, request.getfixturevalue("rpm"))
    yield chosen
    bare_root.shell(chosen.remove)


@pytest.fixture
def node(bare_root: BareRoot, package: Package) -> BareRoot:
    """The bare system, with the package installed."""
    bare_root.shell(package.install)
    return bare_root

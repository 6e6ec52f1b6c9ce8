import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILD, Profiler, Workspace, need  # noqa: E402
from harness.browser import BROWSERS, start_browser  # noqa: E402
from harness.caps import CAPS  # noqa: E402
from harness.container import Container  # noqa: E402
from harness.daemon import Node, scratch_cgroup  # noqa: E402
from harness.packages import build_packages  # noqa: E402

SAMPLERS = ["perf", "bpf"]


@contextlib.contextmanager
def public_directory():
    """Unlike pytest's own folders, one that the ordinary user can enter."""
    with tempfile.TemporaryDirectory(prefix="hotline-") as path:
        os.chmod(path, 0o755)
        yield Path(path)


@pytest.fixture(scope="session")
def prefix():
    """An installed tree that has been moved since."""
    with public_directory() as path:
        subprocess.run(["cmake", "--install", BUILD, "--prefix", path / "first"],
                       check=True, stdout=subprocess.DEVNULL)
        yield (path / "first").rename(path / "moved")


@pytest.fixture(autouse=True)
def deadline(request):
    """A test that waits for ever fails, and shows where."""
    minutes = 60 if request.node.get_closest_marker("full") else 5
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"not done in {minutes} minutes"))
    signal.alarm(60 * minutes)
    yield
    signal.alarm(0)


@pytest.fixture
def workspace():
    with public_directory() as path:
        yield Workspace(path)


@pytest.fixture
def caps(request):
    return CAPS if request.node.get_closest_marker("limit") else []


@pytest.fixture
def hotline(prefix, workspace, caps):
    """For tests that do not depend on the sampler."""
    with contextlib.closing(Profiler(prefix / "bin" / "hotline", workspace, caps)) as profiler:
        yield profiler


@pytest.fixture(params=SAMPLERS)
def profiler(hotline, request):
    """Runs the test once with each sampler."""
    need(request.param != "bpf" or os.geteuid() == 0, "root, for BPF")
    hotline.sampler = request.param
    return hotline


@pytest.fixture
def user(profiler):
    """Each sampler as it is used: BPF by root, and perf by an ordinary user."""
    if profiler.sampler == "perf":
        profiler.drop_root()
    return profiler


@pytest.fixture
def undisturbed_user(hotline):
    """An ordinary user to whom the machine's other work yields, for what needs a CPU on time."""
    hotline.drop_root()
    hotline.niceness = -15 if os.geteuid() == 0 else None
    return hotline


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with start_browser(request.param) as driver:
        yield driver


@pytest.fixture
def cgroup():
    with scratch_cgroup() as path:
        yield path


@pytest.fixture
def node(prefix, workspace, caps):
    """A PID namespace to run hotlined in."""
    with contextlib.closing(Node(prefix, workspace, caps)) as node:
        yield node


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return build_packages("package", tmp_path_factory.mktemp("package"))[".deb"]


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The files of a release, by their last suffix."""
    return build_packages("release", tmp_path_factory.mktemp("release"))


@pytest.fixture
def container(cgroup, workspace):
    """A booted system with the users alice (1000) and bob."""
    with contextlib.closing(Container(cgroup, workspace)) as container:
        container.run("useradd -m alice; useradd -m bob; echo 127.0.0.1 node >> /etc/hosts; "
                      "rm /usr/sbin/policy-rc.d")
        yield container


@pytest.fixture
def debian(package, container, workspace):
    """That system with the Debian package installed."""
    shutil.copy(package, workspace / "hotline.deb")
    container.run("dpkg -i hotline.deb; systemctl is-active hotlined")
    return container


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI may skip nothing. {report.longrepr[2]}"

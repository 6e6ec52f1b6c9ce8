"""record --memory: the bytes of each line at the peak, against what programs are known to hold."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, conda_program, need, need_root
from harness.daemon import wait_until
from harness.marked_lines import line_number

pytestmark = pytest.mark.full

MB = 1e6
PR_SET_THP_DISABLE = 41
RECORD = ["--memory", "-F", "199", "-o", "out.pb.gz"]


@pytest.fixture(params=["huge pages", "small pages"])
def pages(request):
    """Options that start a program with huge pages wherever malloc can have them, or with none."""
    if request.param == "small pages":
        return {"preexec_fn": lambda: ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)}
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    need(setting.exists() and "[never]" not in setting.read_text(), "transparent huge pages")
    return {"env": {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}}


def marked(workload, mark):
    return line_number(f"memory/{workload}", f"(#|//) line: {mark}$")


def memory_report(run, *profiles):
    return json.loads(run("report", "--memory", "--by", "line", "--json", *profiles).stdout)


def megabytes_at(report, workload, mark):
    """Of the functions on that line, the outermost has the others' memory too."""
    return max((row["total"] for row in report["rows"] if row["file"].endswith(workload)
                and row["line"] == marked(workload, mark)), default=0) / MB


def assert_within_tolerance(report, workload, lines):
    found = {mark: megabytes_at(report, workload, mark) for mark in lines}
    print({mark: (round(found[mark]), round(true)) for mark, true in lines.items()})
    assert found == {mark: pytest.approx(true, rel=0.1, abs=20) for mark, true in lines.items()}


def assert_lines_hold(hotline, workload, stdout):
    truth = json.loads(stdout)
    report = memory_report(hotline.run, "out.pb.gz")
    assert_within_tolerance(report, workload, truth["lines"])
    assert sum(row["own"] for row in report["rows"]) == report["samples"]
    assert report["samples"] / MB == pytest.approx(truth["resident"], rel=0.03)
    return report


@pytest.mark.parametrize("library", ["numpy", "numba"])
def test_python(user, workspace, pages, library):
    command = conda_program("numba"), workspace.copy("memory/holders.py"), library
    assert_lines_hold(user, "holders.py", user.launch(*command, options=RECORD, **pages).stdout)


@pytest.mark.parametrize("processes", [1, 2])
def test_temporaries_get_nothing_of_what_takes_their_place(user, workspace, processes):
    """The processes share a CPU. NumPy asks for huge pages only for the large arrays."""
    script = workspace.copy("memory/holders.py")
    jobs = f'{conda_program("numba")} {script} temporaries & ' * processes + "wait"
    printed = user.launch("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", jobs,
                          options=RECORD).stdout
    truth, _ = json.JSONDecoder().raw_decode(printed)
    assert_within_tolerance(memory_report(user.run, "out.pb.gz"), "holders.py",
                            {mark: processes * each for mark, each in truth["lines"].items()})


def test_julia(user, workspace, pages):
    command = conda_program("julia", "julia"), workspace.copy("memory/holders.jl")
    assert_lines_hold(user, "holders.jl", user.launch(*command, options=RECORD, **pages).stdout)


@pytest.mark.parametrize("arguments", [[], ["fork"]], ids=["alone", "fork"])
def test_c(user, workspace, pages, arguments):
    program = workspace.compile("memory/holders.c", flags=("-O1", "-g", "-fno-builtin"))
    recording = user.launch(program, *arguments, options=RECORD, **pages)
    assert_lines_hold(user, "holders.c", recording.stdout)


@pytest.mark.parametrize("pages", ["huge pages"], indirect=True)
def test_an_array_that_is_filled_while_hotline_has_no_cpu(user, workspace, pages):
    program = workspace.compile("memory/holders.c", flags=("-O1", "-g", "-fno-builtin"))
    recording = user.launch(program, "stall", options=RECORD, **pages)
    assert_lines_hold(user, "holders.c", recording.stdout)


def test_memory_from_before_the_attach_is_a_row_of_its_own(user, workspace):
    program = workspace.compile("memory/holders.c", flags=("-O1", "-g", "-fno-builtin"))
    recording = user.attach(program, "wait", options=RECORD)
    rows = assert_lines_hold(user, "holders.c", recording.stdout)["rows"]
    [early] = [row["own"] for row in rows if row["name"] == "[before recording]"]
    assert early / MB == pytest.approx(200, abs=20)


def test_memray_agrees_on_the_arrays_that_are_filled(hotline, workspace):
    python = conda_program("memory-peers")
    script = workspace.copy("memory/holders.py")
    workspace.run(python, "-m", "memray", "run", "-q", "-o", "memray.bin", script, "numpy")
    theirs = json.loads(workspace.run(python, "-c", """if True:
        import collections, json, memray
        lines = collections.Counter()
        for record in memray.FileReader("memray.bin").get_high_watermark_allocation_records():
            own = [line for _, file, line in record.stack_trace() if file.endswith("holders.py")]
            lines[own[0] if own else 0] += record.size
        print(json.dumps(lines))"""))
    hotline.drop_root()
    hotline.launch(python, script, "numpy", options=RECORD)
    ours = memory_report(hotline.run, "out.pb.gz")
    for mark in "first", "second", "read", "objects", "large turns", "small turns":
        assert megabytes_at(ours, script, mark) == pytest.approx(
            theirs[str(marked(script, mark))] / MB, rel=0.1, abs=20), mark


def test_every_view_names_the_line_that_grows(hotline, workspace):
    hotline.drop_root()
    script = workspace.copy("memory/leak.py")
    place = f"leak.py:{marked(script, 'leak')}"
    hotline.run("record", "--memory", "-o", "short.pb.gz", "--", DEBIAN_PYTHON, script, 10)
    summary = hotline.launch(DEBIAN_PYTHON, script, 50, options=RECORD).stderr
    assert re.search(rf"resident at the peak.*\n.* \d+ MB .*{place}", summary), summary

    findings = json.loads(hotline.run("explain", "--json", "out.pb.gz").stdout)["findings"]
    assert [each["line"] for each in findings if each["kind"] == "memory-growth"] == [
        marked(script, "leak")]
    assert re.search(r"# line: leak +◂ [45]\d\d MB",
                     hotline.run("annotate", "--memory", "out.pb.gz").stdout)
    assert re.search(rf"{place}\) \([45]\d\d(\.\d+)? MB",
                     hotline.run("flamegraph", "--memory", "out.pb.gz").stdout)
    change = json.loads(hotline.run("diff", "--memory", "--by", "line", "--mine", "--json",
                                    "short.pb.gz", "out.pb.gz").stdout)["rows"][0]
    assert change["line"] == marked(script, "leak")
    assert (change["after"] - change["before"]) / MB == pytest.approx(400, rel=0.15)
    early = memory_report(hotline.run, "--to", "2", "out.pb.gz")
    assert 0 < megabytes_at(early, script, "leak") < 220


@contextlib.contextmanager
def memory_limit(megabytes):
    """Yields the list of members of a new cgroup with that limit, below our own."""
    need_root()
    groups = Path("/proc/self/cgroup").read_text()
    if own := re.search(r"^\d+:memory:(.*)", groups, re.M):
        parent, files = "/sys/fs/cgroup/memory" + own[1], ("limit_in_bytes", "swappiness")
    else:
        parent = "/sys/fs/cgroup" + re.search(r"^0::(.*)", groups, re.M)[1]
        files = "max", "swap.max"
    need(os.access(parent, os.W_OK), "a writable memory cgroup")
    folder = Path(tempfile.mkdtemp(prefix="hotline-test-", dir=parent))
    try:
        need((folder / f"memory.{files[0]}").exists(), "the memory controller")
        (folder / f"memory.{files[0]}").write_text(str(int(megabytes * MB)))
        (folder / f"memory.{files[1]}").write_text("0")
        yield folder / "cgroup.procs"
    finally:
        wait_until(lambda: not (folder / "cgroup.procs").read_text(), "an empty cgroup")
        folder.rmdir()


def assert_names_the_leak(report, least_megabytes):
    leak = megabytes_at(report, "leak.py", "leak")
    print(f"{leak:.0f} MB of {report['samples'] / MB:.0f} MB")
    assert least_megabytes < leak < 500
    assert megabytes_at(report, "leak.py", "table") == pytest.approx(60, abs=20)


def test_a_job_that_is_killed_at_its_limit_leaves_the_line(hotline, workspace):
    hotline.drop_root()
    command = DEBIAN_PYTHON, workspace.copy("memory/leak.py"), 1000
    with memory_limit(500) as members:
        recorder = hotline.spawn([hotline.binary, "record", *RECORD, "--", "sh", "-c",
                                  'read go; exec "$@"', "sh", *command])
        members.write_text(str(recorder.pid))
        for child in wait_until(lambda: children_of(recorder.pid), "the command"):
            members.write_text(child)
        recorder.communicate("go\n")
    assert recorder.returncode in (128 + signal.SIGKILL, -signal.SIGKILL)
    assert_names_the_leak(memory_report(hotline.run, "out.pb.gz"), 300)


def children_of(pid):
    """Once one of them is the shell."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    names = [Path(f"/proc/{child}/comm").read_text() for child in children]
    return children if "sh\n" in names else []


def test_a_recorder_that_is_killed_with_its_job_has_saved_the_line(hotline, workspace):
    hotline.drop_root()
    command = DEBIAN_PYTHON, workspace.copy("memory/leak.py"), 1000
    recorder = hotline.spawn([hotline.binary, "record", *RECORD, "--", "sh", "-c",
                              'echo $$; exec "$@"', "sh", *command])
    counts = Path(f"/proc/{int(recorder.stdout.readline())}/statm")
    wait_until(lambda: int(counts.read_text().split()[1]) * os.sysconf("SC_PAGESIZE") > 450 * MB,
               "the job to grow")
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    assert_names_the_leak(memory_report(hotline.run, "out.pb.gz"), 150)


@pytest.mark.parametrize("sampler", ["perf", "bpf"])
def test_the_daemons_last_window_names_the_line_that_got_a_job_killed(node, sampler):
    node.start_daemon("--min-uid", 1000, "--memory", "true", "--sampler", sampler, "--window", 2)
    command = DEBIAN_PYTHON, node.workspace.copy("memory/leak.py"), 1000
    with memory_limit(500) as members:
        job = node.spawn("sh", "-c", 'echo ready; read go; exec "$@"', "sh", *command,
                         user=ORDINARY_USER, env={"SLURM_JOB_ID": "77"}, stderr=subprocess.DEVNULL)
        assert job.stdout.readline() == "ready\n"
        members.write_text(str(job.pid))
        node.ctl("attach", job.inner_pid)
        job.communicate("go\n")
    assert job.returncode == -signal.SIGKILL
    node.ctl("flush")

    folder = node.output / str(ORDINARY_USER) / "job-77"
    windows = sorted(folder.glob("*.pb.gz"))
    assert len(windows) > 1
    # Windows must not add up. The job may have died just after the last one began.
    assert_names_the_leak(memory_report(node.hotline, folder), 300)
    assert_names_the_leak(memory_report(node.hotline, *windows[-2:]), 300)

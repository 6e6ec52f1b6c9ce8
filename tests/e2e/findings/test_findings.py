"""`hotline explain` on real programs: each planted fault is found, and its mended twin is not."""

import json
import os
import shutil

import pytest

from harness import DEBIAN_PYTHON, conda_program, need, program
from harness.marked_lines import line_number

pytestmark = pytest.mark.full
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture
def user(undisturbed_user):
    need(len(os.sched_getaffinity(0)) >= 2, "two CPUs")
    return undisturbed_user


def explain(user, *command, options=(), env=None):
    """Returns the findings, and what the program printed."""
    done = user.run("record", "-o", "out.pb.gz", *options, "--", *command,
                    env={**ONE_THREAD, **(env or {})})
    assert len(done.stderr.splitlines()) <= 20, done.stderr
    print(user.run("explain", "out.pb.gz").stdout)
    return json.loads(user.run("explain", "--json", "out.pb.gz").stdout)["findings"], done.stdout


def assert_found_and_mended(user, command, kind, workload, mark, share_in=float, **settings):
    findings, printed = explain(user, *command, **settings)
    first = findings[0]
    print(f"{kind}: {first['share']:.3f} against {share_in(printed):.3f} by the program's clocks")
    assert (first["kind"], first["file"], first["line"]) == \
        (kind, os.path.basename(workload), line_number(workload, f"line: {mark}$"))
    assert first["share"] == pytest.approx(share_in(printed), abs=0.05)
    if kind == "compile":  # The first run fills the cache.
        explain(user, *command, "mended", **settings)
    assert kind not in [each["kind"] for each in explain(user, *command, "mended", **settings)[0]]


@pytest.mark.parametrize("fault, kind, mark, settings", [
    ("compile", "compile", "compile", {}),
    ("imports", "import", "imports", {}),
    ("garbage", "gc", "garbage", {}),
    ("tiny_calls", "dispatch", "tiny_calls", {}),
    ("loop", "python", "loop", {}),
    ("callback", "python", "callback", {}),
    ("gil", "gil", "loop", {}),
    ("serial_job", "idle-cores", "digest", {"env": {"SLURM_JOB_ID": "7"}}),
    ("one_task", "idle-cores", "digest", {}),
    ("uneven_tasks", "imbalance", "digest", {}),
    ("too_many_workers", "oversubscribed", "digest", {}),
    ("temporaries", "kernel", "temporaries", {"options": ["-F", "999"]}),
    ("files", "sleep", "files", {"options": ["--wall"]}),
])
def test_python(user, fault, kind, mark, settings):
    workload = "findings/planted.py"
    command = [conda_program("numba"), user.workspace.copy(workload), fault]
    assert_found_and_mended(user, command, kind, workload, mark, **settings)


def test_compiling_names_its_function_and_knows_of_a_cache(user):
    command = [conda_program("numba"), user.workspace.copy("findings/planted.py"), "compile"]
    plain, cached = explain(user, *command)[0][0], explain(user, *command, "cached")[0][0]
    assert "compiling spread" in plain["text"] and "Add cache=True" in plain["advice"]
    assert "compiling spread" in cached["text"] and "already" in cached["advice"]


@pytest.mark.parametrize("fault, kind", [("dispatch", "dispatch"), ("garbage", "gc"),
                                         ("compile", "compile")])
def test_julia(user, fault, kind):
    workload = "findings/planted.jl"
    command = [conda_program("julia", "julia"), user.workspace.copy(workload), fault]
    assert_found_and_mended(user, command, kind, workload, fault, options=["-F", 999])


def openmp_program(user):
    return user.workspace.compile("findings/planted.c", flags=("-O2", "-g", "-fopenmp"))


@pytest.mark.parametrize("fault, kind", [("uneven", "imbalance"), ("serial_part", "spin")])
def test_openmp(user, fault, kind):
    assert_found_and_mended(user, [openmp_program(user), fault], kind, "findings/planted.c", "work",
                            env={"OMP_WAIT_POLICY": "active"})


def mpi_command(user, workload):
    if workload.endswith(".py"):
        return [program("mpirun"), "-n", 2, DEBIAN_PYTHON, user.workspace.copy(workload)]
    return [program("mpirun"), "-n", 2, user.workspace.compile(workload, compiler="mpif90")]


def share_in_mpi(printed):
    times = [float(word) for word in printed.split()]
    return sum(times[::2]) / sum(times[1::2])


@pytest.mark.parametrize("workload", ["findings/ranks.f90", "findings/ranks.py"])
def test_the_waiting_of_ranks_is_blamed_on_the_line_of_the_late_one(user, workload):
    assert_found_and_mended(user, mpi_command(user, workload), "imbalance", workload, "work",
                            share_in_mpi)


@pytest.mark.parametrize("name", ["sort", "fft", "ufuncs", "solve", "digest", "threads",
                                  "processes", "julia", "openmp", "mpi"])
def test_a_healthy_program_gets_no_finding(user, name):
    commands = {
        "julia": lambda: [conda_program("julia", "julia"),
                          user.workspace.copy("findings/planted.jl"), "healthy"],
        "openmp": lambda: [openmp_program(user), "uneven", "mended"],
        "mpi": lambda: [*mpi_command(user, "findings/ranks.f90"), "mended"]}
    command = commands[name]() if name in commands else \
        [conda_program("numba"), user.workspace.copy("findings/healthy.py"), name]
    assert explain(user, *command)[0] == []
    assert "No findings: nothing" in user.run("explain", "out.pb.gz").stdout


def test_a_library_that_compiles_says_so_at_once(user):
    script = ("import numpy, pynndescent\n"
              "pynndescent.NNDescent(numpy.random.rand(1000, 64), n_neighbors=30)\n")
    (user.workspace / "index.py").write_text(script)
    said = user.run("record", "--", conda_program("science"), "index.py",
                    env={"NUMBA_CACHE_DIR": "cache"}).stderr
    assert "% compiling" in said.splitlines()[2].split(",")[0], said
    assert "for pynndescent" in said, said


def test_jobs_are_ranked_by_what_they_waste(user, workspace):
    command = [DEBIAN_PYTHON, workspace.copy("findings/planted.py"), "serial_job"]
    for job, words in [("1", ["mended"]), ("2", [])]:
        user.run("record", "-o", "%j.pb.gz", "--", *command, *words, env={"SLURM_JOB_ID": job})
        (workspace / f"node{job}").mkdir()
        shutil.move(workspace / f"{job}.pb.gz", workspace / f"node{job}")
    jobs = json.loads(user.run("explain", "--by", "job", "--json", "node1", "node2").stdout)["jobs"]
    assert [(job["job"], len(job["findings"])) for job in jobs] == [("2", 1), ("1", 0)]
    idle_cores = len(os.sched_getaffinity(0)) - 1
    assert 3600 * jobs[0]["wasted_core_hours"] == pytest.approx(2 * idle_cores, rel=0.2)
    assert "idle-cores at digest" in user.run("explain", "--by", "job", "node1", "node2").stdout

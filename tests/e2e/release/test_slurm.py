"""Jobs under a real Slurm, on a node with the Debian package and its task prolog."""

import json
import shlex
import shutil

import pytest

from harness import ROOT, Stacks
from harness.old_system import old_libraries
from harness.packages import assert_fit_was_profiled

pytestmark = pytest.mark.full

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
MpiDefault=pmix
TaskProlog=/etc/slurm/task-prolog
NodeName=node NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES
"""


@pytest.fixture
def slurm(debian, workspace):
    (workspace / "slurm.conf").write_text(SLURM_CONF)
    # No cgroup is used, but version 2's plugin refuses a host that has both versions.
    (workspace / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    debian.run("mkdir /var/lib/prometheus/node-exporter; systemctl restart hotlined")
    debian.configure_daemon("frequency = 199", "window = 5", "cpu-budget = 100",
                            "metrics-file = /var/lib/prometheus/node-exporter/hotlined.prom")
    # With no address but 127.0.0.1, getaddrinfo() tells Slurm that there is no IPv4.
    debian.run("ip address add 127.0.0.2/8 dev lo; install *.conf /etc/slurm; "
               "install /usr/share/hotline/slurm-task-prolog /etc/slurm/task-prolog; "
               "systemctl start munge slurmctld slurmd")
    debian.wait_for("sinfo | grep idle")
    return debian


def test_the_ranks_of_a_job_show_their_imbalance(slurm, workspace):
    workspace.copy("daemon/ranks.py")

    def share_of_rank_1(profiles):
        report = slurm.output(f"hotline report --by rank --focus '^solve ' --json {profiles}",
                              "alice")
        rows = {row["name"]: row["total"] for row in json.loads(report)["rows"]}
        print(rows)
        return 100 * rows["1"] / (rows["0"] + rows["1"])

    slurm.run("srun -n 2 python3 /mnt/ranks.py; hotline ctl flush", "alice")
    assert share_of_rank_1("/var/lib/hotline/1000/job-1") == pytest.approx(75, abs=5)
    slurm.run("srun -n 2 hotline record -o prof.%j.%r.pb.gz -- python3 /mnt/ranks.py", "alice")
    assert share_of_rank_1("prof.2.0.pb.gz prof.2.1.pb.gz") == pytest.approx(75, abs=5)

    metrics = "/var/lib/prometheus/node-exporter/hotlined.prom"
    slurm.run(f"promtool check metrics < {metrics}")
    slurm.wait_for(f"grep '^hotlined_samples_total [1-9]' {metrics}")


def test_the_prolog_fails_no_job_and_keeps_its_python_path(slurm, workspace):
    shutil.copy(ROOT / "examples/fit.py", workspace.path)
    shutil.copytree(old_libraries(), workspace / "gcc7", symlinks=True)
    # Numba itself needs a newer libstdc++, so the job's Python is started without the old one.
    python = "env -u LD_LIBRARY_PATH python3"
    path = """/my code/it's "new" $HOME `id` \\n:/a  b"""

    def srun(command, python_path=path):
        return slurm.output(f"PYTHONPATH={shlex.quote(python_path)} LD_LIBRARY_PATH=/mnt/gcc7 "
                            f"srun {command}", "alice")

    assert "GLIBCXX" in slurm.run("LD_LIBRARY_PATH=/mnt/gcc7 apt --version", check=False).stderr
    srun(f"{python} /mnt/fit.py")
    assert_fit_was_profiled(slurm.output(
        "hotline ctl flush >&2; hotline convert /var/lib/hotline/1000/job-1 -o -", "alice"))
    assert_fit_was_profiled(srun(f"hotline record --no-runtime-hooks -o - -- {python} /mnt/fit.py"))

    hook = ":/usr/share/hotline/python"
    assert srun("printenv PYTHONPATH") == path + hook
    longest = "/" * (4093 - len("export PYTHONPATH=" + hook))
    assert srun("printenv PYTHONPATH", longest) == longest + hook
    assert srun("printenv PYTHONPATH", longest + "/") == longest + "/"

    slurm.run("dpkg --purge hotline")
    assert srun("printenv PYTHONPATH") == path


def test_a_signal_from_scancel_reaches_the_program_once(slurm, workspace):
    workspace.copy("harm/checkpoint.py")
    # The program counts until its input ends, which is when the file `done` appears.
    slurm.run("(until test -e done; do sleep 0.1; done | "
              "srun -u hotline record -- python3 /mnt/checkpoint.py; echo status $?) >out 2>&1 &",
              "alice")
    slurm.wait_for("grep ready out", "alice")
    slurm.run("scancel --signal USR1 1", "alice")
    slurm.wait_for("grep got out", "alice")
    slurm.run("sleep 2; touch done", "alice")  # Long after Hotline would have passed it on.
    slurm.wait_for("grep status out", "alice")
    assert slurm.output("grep -E '^(total|status)' out", "alice") == "total 1\nstatus 0"


def test_the_tasks_of_an_array_are_labelled_as_squeue_lists_them(slurm, workspace):
    workspace.compile("native/two_callers.c")
    slurm.run("sbatch --wait --array=3,5 --wrap '/mnt/two_callers 4; echo $SLURM_JOB_ID'; "
              "hotline ctl flush", "alice")
    for task in "1_3", "1_5":
        folder = "/var/lib/hotline/1000/job-" + slurm.output(f"tail -1 slurm-{task}.out", "alice")
        report = json.loads(slurm.output(f"hotline report --by job --json {folder}", "alice"))
        assert [row["name"] for row in report["rows"]] == [task]
        assert Stacks.parse(slurm.output(f"cat {folder}/*.folded", "alice")).share("^heavy ") > 50

"""No recording is lost to another rank, a full disk, a deleted folder or a limit."""

import os
import re
import stat
from pathlib import Path

import pytest

from harness import Stacks, every, need_root, program

EXTENSIONS = (".folded", ".pb.gz", ".svg")


@pytest.fixture
def work(workspace):
    return workspace.compile("native/two_callers.c")


@pytest.fixture
def results(hotline, workspace):
    """An empty folder of an ordinary user's."""
    hotline.drop_root()
    assert hotline.spawn(["mkdir", "results"]).wait() == 0
    return workspace / "results"


def ranks_in(hotline, *files):
    folded = hotline.run("convert", "--split", "rank", *files, "-o", "-").stdout
    stacks = Stacks.parse(folded).through("^work ")
    return [rank for rank in range(4) if stacks.through(rf"^\[rank {rank}\]$").total]


def run_ranks(hotline, work, folder, count, *options):
    """Runs them side by side, as MPI does, and returns what they said."""
    ranks = [hotline.spawn([hotline.binary, "record", "-F", "999", *options, "--", work, 0.05,
                            "wait"], env={"PMI_RANK": str(rank)}, cwd=folder)
             for rank in range(count)]
    for rank in ranks:
        assert rank.stdout.readline() == "ready\n"
    for rank in ranks:
        print("go", file=rank.stdin, flush=True)
    said = "".join(rank.communicate()[1] for rank in ranks)
    assert every(rank.returncode == 0 for rank in ranks), said
    return said


def test_default_names_carry_every_rank_but_0(hotline, work, results):
    for _ in range(2):  # The second run replaces the first.
        assert "another process" not in run_ranks(hotline, work, results, 3)
        assert set(os.listdir(results)) == {stem + extension for extension in EXTENSIONS
                                            for stem in ("hotline", "hotline.1", "hotline.2")}
    assert ranks_in(hotline, results / "hotline.pb.gz") == [0]
    assert ranks_in(hotline, results / "hotline.2.pb.gz") == [2]


@pytest.mark.parametrize("has_run_before", [False, True])
def test_ranks_that_clash_on_a_name_keep_all_their_files(hotline, work, results, has_run_before):
    if has_run_before:
        hotline.run("record", "-o", results / "out.pb.gz", "true")
    said = run_ranks(hotline, work, results, 4, "-o", "out.pb.gz")
    assert len(os.listdir(results)) == 4
    assert ranks_in(hotline, *results.iterdir()) == [0, 1, 2, 3]
    moved = re.findall(r"another process wrote out.pb.gz meanwhile, .* in (out\.\d\.pb\.gz)", said)
    assert {"out.pb.gz", *moved} == set(os.listdir(results))
    assert "%r" in said


def test_a_rank_that_has_a_name_to_itself_keeps_it(hotline, results):
    for _ in range(2):
        hotline.run("record", "-o", results / "out.svg", "true", env={"PMI_RANK": "5"})
    assert os.listdir(results) == ["out.svg"]


def test_mpirun(hotline, work, results):
    mpirun = hotline.spawn([program("mpirun"), "--oversubscribe", "-n", 2, hotline.binary, "record",
                            "--", work, 0.2], cwd=results)
    said = mpirun.communicate()[1]
    assert mpirun.returncode == 0, said
    assert ranks_in(hotline, *results.glob("hotline*.pb.gz")) == [0, 1]


def saved_instead(stderr):
    paths = [Path(path) for path in re.findall(r"is saved as (\S+) instead", stderr)]
    assert every(stat.S_IMODE(path.stat().st_mode) == 0o600 for path in paths)
    return paths


def test_a_deleted_folder_sends_the_recording_to_the_working_one(hotline, workspace, work, results):
    done = hotline.run("record", "-o", "results/out.folded", "--", "sh", "-c",
                       f"{work} 0.1; rmdir results", status=1)
    assert "cannot write results/out.folded" in done.stderr
    [saved] = saved_instead(done.stderr)
    assert saved.parent == workspace.path and "work (" in saved.read_text()


def test_a_deleted_working_folder_sends_the_recording_home(hotline, workspace, work, results):
    done = hotline.run("record", "--", "sh", "-c", f"{work} 0.1; rmdir {results}; exit 3",
                       cwd=results, status=3)
    saved = saved_instead(done.stderr)
    assert [path.parent for path in saved] == [workspace.path] * 3
    assert "work" in hotline.run("report", saved[1]).stdout


def on_a_small_disk(hotline, folder, script):
    """Runs a script with `folder` as its working one and its home. `fill` leaves no room there."""
    need_root()
    folder.mkdir()
    prepare = f"mount -t tmpfs -o size=1m none {folder} && cd {folder}"
    shell = hotline.spawn([program("unshare"), "--mount", "sh", "-c", f"{prepare} && {script}"],
                          env={"HOME": str(folder), "TMPDIR": str(folder.parent)})
    return shell.communicate()


FILL = "cat /dev/zero >filler 2>/dev/null"


def test_a_disk_that_fills_up_sends_the_recording_to_another(hotline, workspace, work):
    listing, said = on_a_small_disk(
        hotline, workspace / "disk",
        f"{hotline.binary} record -- sh -c '{work} 0.1 >&2; {FILL}; true'; echo $?; ls -A")
    assert listing == "1\nfiller\n"
    assert "No space left" in said
    saved = saved_instead(said)
    assert [path.parent for path in saved] == [workspace.path] * 3
    assert "work (" in saved[0].read_text()


def test_a_disk_that_is_full_is_refused_before_the_run(hotline, workspace):
    listing, said = on_a_small_disk(hotline, workspace / "disk",
                                    f"{FILL}; {hotline.binary} record echo ran; echo $?; ls -A")
    assert listing == "1\nfiller\n"
    assert "No space left" in said and "Free some space" in said


def with_file_limit(hotline, blocks, *arguments, **options):
    return hotline.spawn(["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh", hotline.binary,
                          *arguments], **options)


def test_under_ulimit_f_what_fits_is_written(hotline, work, results):
    target = hotline.start(work, 600, "wait")
    target.go()
    recorder = with_file_limit(hotline, 32, "record", "-p", target.pid, "-d", 0.5, cwd=results)
    said = recorder.communicate()[1]
    assert recorder.returncode == 1
    assert "cannot write hotline.svg" in said and "ulimit -f" in said
    assert set(os.listdir(results)) == {"hotline.folded", "hotline.pb.gz"}
    assert "work (" in (results / "hotline.folded").read_text()

    converter = with_file_limit(hotline, 32, "convert", "hotline.pb.gz", "-o", "a.svg", cwd=results)
    assert "ulimit -f" in converter.communicate()[1]
    assert len(os.listdir(results)) == 2


def test_a_ulimit_f_of_0_is_refused_before_the_run(hotline, results):
    recorder = with_file_limit(hotline, 0, "record", "echo", "ran", cwd=results)
    printed, said = recorder.communicate()
    assert (recorder.returncode, printed) == (1, "")
    assert "ulimit -f" in said and not os.listdir(results)

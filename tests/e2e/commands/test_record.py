"""`hotline record` as a command: its outputs, its errors, and what it leaves to its target."""

import gzip
import os
import pty
import re
import signal
import socket
import subprocess

import pytest

from harness import ORDINARY_USER, Stacks, Target, every

SPLIT = {(r"^main \(two_callers.c:\d+\)", r"^heavy ", r"^work "): 75, (r"^light ", r"^work "): 25}


@pytest.fixture
def program(workspace):
    return workspace.compile("native/two_callers.c")


def test_launch_gives_the_split_and_a_summary(profiler, program):
    recording = profiler.launch(program, 1.6)
    recording.stacks.assert_split(SPLIT)
    assert recording.stdout == "done\n"
    assert every(frames[0] == "two_callers" for frames, _ in recording.stacks.counts)
    assert f"{recording.stacks.total:,} samples" in recording.stderr
    for word in ("lost", "truncated", "unnamed", "not covered", "in native code", "workload.h:",
                 "out.folded"):
        assert word in recording.stderr
    assert "\x1b" not in recording.stderr


def test_an_ordinary_user_attaches(hotline, program):
    hotline.become(ORDINARY_USER)
    stacks = hotline.attach(program, 1.6, "wait").stacks
    stacks.assert_split(SPLIT)
    assert stacks.truncated_share < 1


def test_attach_takes_several_processes_and_their_existing_children(hotline, program):
    parent = hotline.start("sh", "-c", f"{program} 0.3 wait; true")
    other = hotline.start(program, 0.3, "wait")
    recorder = hotline.begin_attach(f"{parent.pid},{other.pid}", ["-o", "out.pb.gz"])
    parent.go()
    other.go()
    hotline.end_attach(recorder)
    folded = hotline.run("convert", "--split", "pid", "out.pb.gz", "-o", "-").stdout
    assert len({frames[1] for frames, _ in Stacks.parse(folded).through("^work ").counts}) == 2


def test_default_outputs_and_placeholders(hotline, workspace, program):
    hotline.run("record", program, 0.05)
    assert {"hotline.folded", "hotline.pb.gz", "hotline.svg"} <= set(os.listdir(workspace.path))

    done = hotline.run("record", "-o", "%h.%j.%r.%p.%%.folded", "--", "sh", "-c", "echo $$",
                       env={"SLURM_JOB_ID": "77", "PMI_RANK": "3"})
    assert (workspace / f"{socket.gethostname()}.77.3.{done.stdout.strip()}.%.folded").exists()


def test_source_text_is_kept_unless_refused(hotline, workspace, program):
    for options, kept in (([], True), (["--no-source"], False)):
        hotline.launch(program, 0.1, options=["-o", "out.pb.gz", *options])
        assert (b"work(0.03);" in gzip.decompress((workspace / "out.pb.gz").read_bytes())) == kept


def test_the_command_keeps_its_stdin_status_signals_and_limits(hotline):
    script = "cat; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd; exit 7"
    limited = ["sh", "-c", 'ulimit -Sn 500; exec "$@"', "sh"]
    plain = hotline.spawn([*limited, "sh", "-c", script])
    profiled = hotline.spawn([*limited, hotline.binary, "record", "--", "sh", "-c", script])
    assert profiled.communicate("typed\n")[0] == plain.communicate("typed\n")[0]
    assert profiled.returncode == 7
    hotline.run("record", "--", "sh", "-c", "kill -USR1 $$", status=128 + signal.SIGUSR1)


def test_hooks_join_the_environment_unless_refused(hotline):
    show = ["sh", "-c", "echo $PYTHONPATH"]
    ours = {"PYTHONPATH": "/it's mine"}
    hooked = hotline.launch(*show, env=ours).stdout
    assert re.fullmatch(r"/it's mine:/.*/share/hotline/python\n", hooked)
    assert hotline.launch(*show, env=ours, options=["--no-runtime-hooks"]).stdout == "/it's mine\n"

    twice = f'eval "$({hotline.binary} env)"; ' * 2
    assert hotline.spawn(["sh", "-c", twice + show[2]], env=ours).communicate()[0] == hooked


def test_sigterm_reaches_a_launched_command_and_the_profile_is_written(hotline, workspace, program):
    script = f"{program} 0.2 >/dev/null; echo ready; exec sleep 600"
    recorder = hotline.start(hotline.binary, "record", "--", "sh", "-c", script).process
    recorder.terminate()
    assert recorder.wait() == 128 + signal.SIGTERM
    assert "work (" in (workspace / "hotline.folded").read_text()


def test_sigquit_reaches_a_launched_command_and_the_recording_goes_on(hotline, workspace, program):
    script = f"trap 'sleep 1; exec {program} 0.2' QUIT; echo ready; while :; do sleep 0.1; done"
    recorder = hotline.start(hotline.binary, "record", "--", "sh", "-c", script,
                             preexec_fn=lambda: signal.signal(signal.SIGQUIT, signal.SIG_DFL))
    recorder.process.send_signal(signal.SIGQUIT)
    assert recorder.process.wait() == 0
    assert "work (" in (workspace / "hotline.folded").read_text()


def test_duration_writes_the_profile_and_lets_the_command_finish(hotline, workspace):
    recorder = hotline.spawn([hotline.binary, "record", "-d", "0.1", "--", "cat"])
    assert any("waiting for the command" in line for line in recorder.stderr)
    assert (workspace / "hotline.folded").exists()
    assert recorder.communicate("still here")[0] == "still here"
    assert recorder.returncode == 0


def test_a_launched_command_survives_a_killed_profiler(profiler, program):
    target = Target(profiler.spawn([profiler.binary, "record", "--sampler", profiler.sampler,
                                    "--", program, 0.2, "wait"]))
    target.expect("ready")
    target.process.kill()
    target.go()
    target.expect("done")


def test_children_that_outlive_the_command_are_named_and_can_be_followed(profiler, program):
    done = profiler.launch("sh", "-c", f"nohup {program} 600 >/dev/null 2>&1 & echo $!")
    child = int(done.stdout)
    try:
        assert f"children still run: two_callers ({child})" in done.stderr
        assert f"`hotline record -p {child}`" in done.stderr
        assert "-F" not in done.stderr
        recorder = profiler.begin_attach(child, ["-d", "1"])
        assert profiler.end_attach(recorder).stacks.through("^work ").total > 0
    finally:
        os.kill(child, signal.SIGKILL)


def test_children_that_outlive_an_attached_target_are_named(hotline):
    target = hotline.start("sh", "-c", "echo ready; read go; sleep 600 & echo $!")
    recorder = hotline.begin_attach(target.pid)
    target.go()
    child = int(target.process.stdout.readline())
    assert f"`hotline record -p {child}`" in hotline.end_attach(recorder).stderr


def test_children_that_were_waited_for_get_no_note(hotline, program):
    assert "still run" not in hotline.launch("sh", "-c", f"{program} 0.1 & wait").stderr


def test_a_terminal_gets_a_progress_line(hotline, program):
    target = hotline.start(program, 600, "wait")
    ours, theirs = pty.openpty()
    command = [hotline.binary, "record", "-p", target.pid]
    hotline.spawn(command, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    target.go()
    shown = b""
    while not re.search(rb"[\d.]+ s, [1-9][\d,]* samples, 0 lost\r", shown):
        shown += os.read(ours, 1000)  # Fails if hotline ends.
    os.close(ours)


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "nothing to record"),
    (["-p", "1", "true"], 2, "both -p and a command"),
    (["-p", "python"], 2, "not a process id"),
    (["-F", "0", "true"], 2, "--frequency"),
    (["-d", "soon", "true"], 2, "--duration"),
    (["--sampler", "dtrace", "true"], 2, "auto, perf or bpf"),
    (["--frequenzy", "9", "true"], 2, "hotline record --help"),
    (["-o", "%x.svg", "true"], 2, "%p (pid)"),
    (["no-such-program"], 1, "PATH"),
    (["/etc/passwd"], 1, "chmod +x"),
])
def test_bad_input_names_the_fix(hotline, workspace, arguments, status, message):
    assert message in hotline.run("record", *arguments, status=status).stderr
    assert not os.listdir(workspace.path)


@pytest.mark.parametrize("output", ["missing/out.svg", "/proc/out.folded", "out.txt"])
def test_a_bad_output_is_refused_before_the_command_runs(hotline, workspace, output):
    done = hotline.run("record", "-o", output, "--", "touch", "ran", status=None)
    assert done.returncode != 0 and output in done.stderr
    assert not (workspace / "ran").exists()


def test_one_failed_output_does_not_cost_the_others(hotline, workspace, program):
    with open("/dev/full", "w") as full:
        done = hotline.run("record", "-o", "-", "-o", "kept.folded", "--", program, 0.1,
                           stdout=full, stdin=subprocess.DEVNULL, status=1)
    assert "No space left" in done.stderr
    assert "work (" in (workspace / "kept.folded").read_text()

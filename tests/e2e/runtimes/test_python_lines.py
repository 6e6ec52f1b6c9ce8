"""The Python line of a sample is the true one, also for a user whose reads come late."""

import os
import re
import signal

import pytest

from harness import ROOT, conda_program, program
from harness.python import PYTHONS, UNKNOWN, ask, assert_stacks, at, interpreter, names, prepare

FULL = pytest.mark.full


@pytest.fixture(params=PYTHONS)
def python(request):
    return interpreter(request.param)


def occupy_all_cpus(profiler):
    for _ in os.sched_getaffinity(0):
        profiler.spawn([program("sh"), "-c", "while :; do :; done"])


def record_alternation(user, python, kind, call_seconds, shape="own", seconds=2):
    command = prepare(user.workspace, python, "alternate.py")
    user.workspace.copy("python/numba_routines.py")
    return user.attach(*command, kind, call_seconds, seconds, shape, options=["-F", "1999"]).stacks


def shares_of_lines(stacks, lines_of):
    """The percentages of the routines' samples whose innermost Python line is the true one, whose
    lines all are, and that show any other line. `lines_of` gives the true ones, outermost first."""
    total = innermost = whole = wrong = 0
    for which in ("first", "second"):
        true = [at("<module>", "alternate.py", "main(float"), *lines_of(which)]
        for frames, count in stacks.through(f"^{which}_routine ").counts:
            shown = [frame for frame in frames if "(alternate.py" in frame]
            is_true = [any(re.search(line, frame) for line in true) for frame in shown]
            is_marked = "[python?]" in frames
            total += count
            innermost += count * bool(shown and re.search(true[-1], shown[-1]))
            whole += count * (all(is_true) and len(shown) == len(true) and not is_marked)
            wrong += count * (not all(is_true) or (len(shown) != len(true) and not is_marked))
    assert total > 2000, stacks
    shares = [100 * count / total for count in (innermost, whole, wrong)]
    print("of {} samples, {:.2f}% true, {:.2f}% whole and {:.2f}% wrong".format(total, *shares))
    return shares


def own_lines(which):
    return [at("main", "alternate.py", f"# own {which}"),
            at(f"calls_{which}", "alternate.py", f"    {which}(count)")]


def shared_lines(which):
    return [at("main", "alternate.py", f"apply({which}"),
            at("apply", "alternate.py", "routine(count)")]


def assert_true_lines(user, python, kind, call_seconds, is_busy):
    if is_busy:
        occupy_all_cpus(user)
    stacks = record_alternation(user, python, kind, call_seconds)
    innermost, whole, wrong = shares_of_lines(stacks, own_lines)
    assert innermost >= (99.5 if user.sampler == "bpf" else 95), stacks
    assert whole >= 90 and wrong <= 0.1, stacks


QUICK_CALLS = [(2e-6, True), (2e-2, False)]
CALLS = [pytest.param(seconds, is_busy, marks=() if (seconds, is_busy) in QUICK_CALLS else FULL)
         for seconds in (2e-6, 5e-5, 1e-3, 2e-2) for is_busy in (False, True)]


@pytest.mark.parametrize("call_seconds, is_busy", CALLS)
def test_native_calls_have_their_true_line(user, python, call_seconds, is_busy):
    assert_true_lines(user, python, "c", call_seconds, is_busy)


@pytest.mark.parametrize("call_seconds, is_busy", CALLS)
@pytest.mark.parametrize("name", [pytest.param("debian", marks=FULL), "numba"])
def test_numba_calls_have_their_true_line(user, name, call_seconds, is_busy):
    assert_true_lines(user, interpreter(name), "numba", call_seconds, is_busy)


@pytest.mark.parametrize("call_seconds", [5e-6, *(pytest.param(seconds, marks=FULL)
                                                  for seconds in (5e-5, 1e-3, 2e-2))])
def test_a_helper_of_two_lines_is_not_put_under_the_wrong_one(user, python, call_seconds):
    # Until the reads have found both lines, a handful of samples can go to the first.
    stacks = record_alternation(user, python, "c", call_seconds, "shared", seconds=5)
    innermost, whole, wrong = shares_of_lines(stacks, shared_lines)
    assert innermost >= 95 and wrong <= 0.1, stacks
    assert whole >= 90 or (user.sampler == "perf" and call_seconds < 2e-2), stacks


def test_long_calls_keep_their_callers_though_they_are_read_less_often(user, python):
    stacks = record_alternation(user, python, "c", 0.5, "shared", seconds=2)
    innermost, whole, wrong = shares_of_lines(stacks, shared_lines)
    # A read is trusted for the samples of its last millisecond, which are three at most. The line
    # changes three times in 4,000 samples.
    assert innermost >= 95 and whole >= 90 and wrong <= 0.25, stacks


def test_samples_that_waited_for_their_read_get_no_caller_of_the_next_phase(hotline, python):
    hotline.drop_root()
    target = hotline.start(python, hotline.workspace.copy("python/two_phases.py"))
    recorder = hotline.begin_attach(target.pid)
    target.go()
    target.expect("ready")
    recorder.send_signal(signal.SIGSTOP)
    target.go()
    target.expect("ready")
    recorder.send_signal(signal.SIGCONT)
    stacks = hotline.end_attach(recorder).stacks
    stacks.assert_never("^second ", at("helper", "two_phases.py", "# for first"))
    for phase in "first", "second":
        own = stacks.through(at("helper", "two_phases.py", f"# for {phase}"))
        assert own.share(f"^{phase} ") > 50, own


def test_frames_that_change_during_the_read_are_not_mixed(user, python):
    stacks = user.launch(python, user.workspace.copy("python/tiny_calls.py"),
                         options=["-F", "2999"]).stacks
    for side, other in [("left", "right"), ("right", "left")]:
        line = at("<module>", "tiny_calls.py", f"  {side}(number)")
        assert stacks.share(line, f"^{side} ", f"^{side}_helper ") > 5, stacks
        assert stacks.share(f"{line}|^{side} ", f"^{other}") <= 0.1, stacks


def test_generators_are_under_their_callers(user, python):
    programs = ROOT / "tests" / "accuracy" / "programs"
    script = user.workspace.copy(programs / "generators.py", programs / "timers.py")
    # A free-threaded Python puts each new generator at another address, so late reads seldom find a
    # short one. Learning its caller takes some hundreds of samples.
    is_free_threaded = ask(python, "sysconfig.get_config_var('Py_GIL_DISABLED')") == "1"
    seconds = 24 if is_free_threaded and user.sampler == "perf" else 3
    stacks = user.launch(python, script, options=["-F", "2999"],
                         env={"ACCURACY_SECONDS": str(seconds)}).stacks
    # A late read all but never finds two such generators linked at once.
    ones = stacks.through("^ones ")
    between = "^relay " if user.sampler == "bpf" else f"^relay |{UNKNOWN}"
    assert ones.total > 30 and ones.share("^<module> ", "^delegate ", between, "^ones ") > 90, ones
    assert_stacks(stacks, "^three ", "<module> run exhaust three")
    assert_stacks(stacks, "<genexpr> ", "<module> run expression <genexpr>")
    roots = {names(frames)[0] for frames, _ in stacks.counts}
    assert roots.isdisjoint({"ones", "relay", "three", "<genexpr>"})


def test_a_cancelled_task_is_under_its_event_loop(user, python):
    stacks = user.launch(python, user.workspace.copy("python/cancelled_task.py")).stacks
    # Python 3.9 links only the innermost two coroutines to each other.
    outermost = UNKNOWN if ask(python, "sys.version_info < (3, 10)") == "True" else "^pipeline "
    cleaning = stacks.through("^clean_up ")
    assert cleaning.total > 300, stacks
    assert cleaning.share("^<module> ", r"\b_run ", outermost, "^stage ", "^reader ") > 90, cleaning
    event_loop = r"\b_run |\(_asyncio|^<module> "
    cleaning.assert_never("^(pipeline|stage) ", event_loop)


@pytest.mark.parametrize("name", ["numba", *(pytest.param(f"python3.{minor}", marks=FULL)
                                             for minor in (13, 14, 15))])
def test_code_from_cpythons_jit_has_its_python_line(user, name):
    command = prepare(user.workspace, conda_program(name), "hot_loops.py")
    recording = user.launch(*command, env={"PYTHON_JIT": "1"}, options=["--internals"])
    assert recording.stacks.share(r"^\[compiled bytecode\]") > 50, recording.stacks
    stacks = user.launch(*command, env={"PYTHON_JIT": "1"}).stacks
    assert stacks.share("^<module> ", "^arithmetic ") > 25 and stacks.share("anonymous") < 2, stacks
    for which, other in [("first", "second"), ("second", "first")]:
        routine = stacks.through(f"^{which}_routine ")
        assert routine.share(at("calls", "hot_loops.py", f"  {which}(")) > 90, routine
        stacks.assert_never(at("calls", "hot_loops.py", f"  {other}("), f"^{which}_routine ")


def test_a_greenlet_is_whole_from_its_entry(user):
    stacks = user.launch(*prepare(user.workspace, conda_program("numba"), "greenlets.py")).stacks
    for entry, leaf in [("parse", "spin"), ("order", "without_gil")]:
        found = stacks.through(f"^{leaf} ")
        whole = found.where(lambda frames: names(frames)[:2] == [entry, leaf])
        assert found.total > 300 and whole.total > 0.95 * found.total, stacks
    assert stacks.truncated_share < 1, stacks


@pytest.mark.parametrize("lifetime", [1e-4, 1e-3])
def test_short_lived_code_is_named(user, python, lifetime):
    """Or it is marked, if it was freed before the read. Its time never passes for its caller's."""
    recording = user.attach(python, user.workspace.copy("python/short_lived_code.py"), lifetime)
    stacks = recording.stacks
    stacks.assert_never("^evaluate ", "<executed>")
    stacks.assert_never("^execute ", "<evaluated>")
    true_samples = [stacks.total * float(share) for share in recording.stdout.split()]
    due = dict(zip(["evaluate", "execute"], true_samples))
    named = {caller: stacks.through(f"^{caller} ", rf"\(<{caller}d>:\d\)").total for caller in due}
    kept = stacks.through(f"<evaluated>|<executed>|{UNKNOWN}").total
    print(f"due: {due}; named: {named}; named or marked: {kept}")
    assert kept > 0.85 * sum(true_samples), stacks
    for caller in due:
        if user.sampler == "bpf":
            assert named[caller] == pytest.approx(due[caller], rel=0.2), stacks
        elif lifetime == 1e-3:  # Many times as long as a read is late.
            assert named[caller] > 0.5 * due[caller], stacks
    if user.sampler == "bpf":
        assert stacks.share(UNKNOWN) < 2, stacks


def test_the_summary_counts_unknown_callers_and_says_why(user):
    command = prepare(user.workspace, interpreter("debian"), "shapes.py")
    recording = user.attach(*command, "past_the_limit")
    reported = float(re.search(r"([\d.]+)% \[python\?\]", recording.stderr)[1])
    assert reported > 90 and reported == pytest.approx(recording.stacks.share(UNKNOWN), abs=1)
    assert "[python?], because the stack was more than 1,000 Python frames" in recording.stderr

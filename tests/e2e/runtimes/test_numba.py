"""Numba's functions by name with no settings, and by line with the hook in tools/python."""

import functools
import json
import re

import pytest

from harness import DEBIAN_PYTHON, ORDINARY_USER, conda_program, every
from harness.marked_lines import frame_at

LINES_HINT = "Numba code has no line numbers"
# A forked worker starts where `multiprocessing` takes over from the fork.
THREAD_ENTRY = r"^(_start|clone3?|__clone3?|BaseProcess\._bootstrap) "
QUIET = {"OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}


@pytest.fixture(params=["conda", "debian"])
def python(request):
    return conda_program("numba") if request.param == "conda" else DEBIAN_PYTHON


# For the slower tests: `tools/dev test` runs them on one Numba, `test-full` on both.
debian_when_full = pytest.mark.parametrize(
    "python", ["conda", pytest.param("debian", marks=pytest.mark.full)], indirect=True)


@pytest.mark.parametrize("user, where", [
    (None, "alone"),
    (ORDINARY_USER, "pool"),
    pytest.param(None, "pool", marks=pytest.mark.full),
    pytest.param(ORDINARY_USER, "alone", marks=pytest.mark.full),
])
def test_callers_of_library_code_with_no_settings(hotline, python, user, where):
    if user:
        hotline.become(user)
    # Debian's Numba inlines np.sum, and without lines nothing shows of an inlined function.
    routine, library = ("sort", r"\(numba\.misc\.quicksort\)") if python == DEBIAN_PYTHON else \
        ("sum", r"\(numba\.np\.arraymath\)")
    script = hotline.workspace.copy("numba/numba_callers.py")
    stacks = hotline.attach(python, script, routine, where, options=["--internals"],
                            env=QUIET).stacks

    stacks.assert_split({(r"^heavy \(__main__\)_\[j\]$", library): 75,
                         (r"^light \(__main__\)_\[j\]$", library): 25})
    stacks = stacks.where(lambda frames: frames[-1] != "[kernel]")  # Those are not unwound.
    whole = stacks.where(lambda frames: re.search(THREAD_ENTRY, frames[1]))
    print(f"{whole.total} of {stacks.total} stacks reach the thread's entry point")
    assert whole.total >= 0.99 * stacks.total, stacks
    heavy = stacks.through("^heavy ")
    assert heavy.share(r"[(\[]_dispatcher\.", "^cpython::heavy ", "^heavy ") > 95, heavy
    mine = hotline.run("convert", "--mine", "out.folded", "-o", "-").stdout
    assert "heavy (__main__)" in mine and not re.search(library, mine)


def test_two_loops_attached_after_warm_up(profiler):
    script = profiler.workspace.copy("numba/numba_callers.py")
    recording = profiler.attach(conda_program("numba"), script, "loop", env=QUIET)
    recording.stacks.assert_split({r"^heavy \(__main__\)": 75, r"^light \(__main__\)": 25})
    assert LINES_HINT in recording.stderr
    # The Python line calls the function with no wrapper or dispatcher in between.
    callers = {frames[-2] for frames, _ in recording.stacks.ending_in("^heavy ").counts}
    assert any(caller.startswith("run (numba_callers.py:") for caller in callers)
    assert every(caller.startswith(("run (", "[python?]")) for caller in callers), callers


def assert_lines_of_sum(recording):
    at = functools.partial(frame_at, workload="numba/numba_lines.py")
    library = r"\(site-packages/numba/np/arraymath\.py:\d+\)_\[j\]$"
    recording.stacks.assert_split({
        (at("run", mark="calls score"), at("score", mark="large"), library): 60,
        (at("run", mark="calls norm"), at("norm", mark="medium"), library): 30,
        (at("run", mark="calls score"), at("score", mark="small"), library): 10,
    })
    assert LINES_HINT not in recording.stderr


def test_each_line_has_its_share_of_library_time(profiler, python):
    script = profiler.workspace.copy("numba/numba_lines.py")
    assert_lines_of_sum(profiler.launch(python, script, env=QUIET))


def test_hotline_env_gives_lines_to_a_job_attached_to_later(hotline):
    script = hotline.workspace.copy("numba/numba_lines.py")
    job = ["sh", "-c", 'eval "$("$0" env)" && exec "$@"', hotline.binary]
    assert_lines_of_sum(hotline.attach(*job, conda_program("numba"), script, "wait", env=QUIET))


def kernel_frame(name, mark):
    return frame_at(name, "numba/numba_kernels.py", mark)


# For each kernel, the frames of its hottest line.
KERNEL_FRAMES = {
    "over_helpers": [kernel_frame("over_helpers", "calls damp"), kernel_frame("damp", "damp")],
    "over_threads": [kernel_frame("over_threads", "prange")],
    "parallel_sum": [kernel_frame("parallel_sum", "parallel sum"), r"numba/parfors/parfor\.py:"],
    "blend": [kernel_frame("blend", "vectorize")],
    "smooth": [kernel_frame("smooth", "guvectorize")],
    "Tank.fill": [kernel_frame("Tank.fill", "jitclass")],
    "roots": [kernel_frame("roots", "generator")],
    "over_inlined": [kernel_frame("over_inlined", "calls churn"),
                     frame_at("churn", "numba/numba_helpers.py", "churn")],
    "over_arrays": [kernel_frame("over_arrays", "array expression")],
}


def assert_no_generated_names(stacks):
    generated = r"0x[0-9a-f]{6}|_ZN|__numba_|gufunc|cpython::|<string>|<dynamic>|_3c"
    jit_frames = {frame for frame in stacks.frames if frame.endswith("_[j]")}
    assert jit_frames and {frame for frame in jit_frames if re.search(generated, frame)} <= \
        {"Tank.<method> (<dynamic>)_[j]"}


@debian_when_full
def test_the_hook_adds_lines_and_changes_no_result(hotline, python):
    script = hotline.workspace.copy("numba/numba_kernels.py", "numba/numba_helpers.py")
    plain = hotline.launch(python, script, 0.1, options=["--no-runtime-hooks"], env=QUIET)
    hooked = hotline.launch(python, script, 0.2, env=QUIET)

    digests = [{name: kernel["digest"] for name, kernel in json.loads(run.stdout).items()}
               for run in (plain, hooked)]
    assert digests[0] == digests[1] and len(digests[0]) == len(KERNEL_FRAMES)

    for name, frames in KERNEL_FRAMES.items():
        inside = hooked.stacks.through(rf"^{name} \(.*_\[j\]$")
        assert inside.total >= 100, f"{name}\n{hooked.stacks}"
        assert inside.share(*frames) >= 15, f"{name}\n{inside}"
    assert hooked.stacks.through(kernel_frame("blend", "vectorize"),
                                 kernel_frame("damp", "damp")).total > 0
    for name, dispatcher in [("blend", "_multiarray_umath"), ("over_threads", "libtbb|libgomp")]:
        inside = hooked.stacks.through(f"^{name} ")
        assert inside.share(dispatcher, f"^{name} ") == 0, inside
    assert "patches.py" not in hotline.run("convert", "--mine", "out.folded", "-o", "-").stdout
    assert "line numbers" not in hooked.stderr

    # Without lines, a loop is still named after its kernel, and a prange body after its function.
    for name in ("over_threads", "blend", "smooth", "roots"):
        assert plain.stacks.ending_in(rf"^{name} \(__main__\)_\[j\]$").total > 0, plain.stacks
    assert_no_generated_names(plain.stacks)
    assert_no_generated_names(hooked.stacks)


@debian_when_full
def test_the_hook_keeps_a_cache_beside_the_users(hotline, python):
    script = hotline.workspace.copy("numba/numba_cached.py")

    def plain_run():
        return hotline.spawn([python, script]).communicate()[0].split()

    def cache_files():
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns)
                for path in (hotline.workspace / "__pycache__").glob("*.nb[ic]")}

    state, result = plain_run()
    users = cache_files()
    assert state == "miss" and len(users) == 2
    for expected in ("miss", "hit"):
        recording = hotline.launch(python, script)
        assert recording.stdout.split() == [expected, result]
        line = frame_at("remainders", f"numba/{script}", "cached")
        assert recording.stacks.through(line).total > 50
    assert cache_files().items() > users.items()
    assert plain_run() == ["hit", result]


@debian_when_full
def test_a_cached_parallel_loop_is_not_named_after_its_caller(hotline, python):
    script = hotline.workspace.copy("numba/numba_cached_loop.py")
    hotline.launch(python, script, "alone", env=QUIET)
    stacks = hotline.launch(python, script, "called", env=QUIET).stacks
    assert stacks.through(r"^kernel \(numba_cached_loop.py:14\)").total > 200, stacks
    stacks.assert_absent(r"^driver \(numba_cached_loop.py:1[34]\)", beside="^driver ")


@pytest.mark.full
def test_numbas_own_debug_info_is_left_on_and_used(hotline, python):
    script = hotline.workspace.copy("numba/numba_kernels.py", "numba/numba_helpers.py")
    stacks = hotline.launch(python, script, 0.3, "prange", "vectorize",
                            env={**QUIET, "NUMBA_DEBUGINFO": "1"}).stacks
    assert stacks.through(kernel_frame("over_threads", "prange"), r"^damp ").total > 0, stacks
    assert stacks.through(kernel_frame("blend", "vectorize")).total > 0, stacks
    assert_no_generated_names(stacks)

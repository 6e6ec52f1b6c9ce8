"""Julia's JIT code and images, by their authors' names and lines."""

import re

import pytest

from harness import ORDINARY_USER, Stacks, conda_program
from harness.marked_lines import line_number


def at(function, comment):
    """The frame of a function at the workload's line that has this comment."""
    number = line_number("julia/sums.jl", f"# {comment}$")
    return rf"^{function} \(sums\.jl:{number}\)_\[j\]$"


@pytest.fixture
def julia(workspace):
    return [conda_program("julia", "julia"), "--threads=2", workspace.copy("julia/sums.jl")]


def assert_sums_are_split(stacks):
    library = r"^sum \(julia/base/reducedim\.jl:\d+\)", r"^mapreduce_impl \(julia/base/reduce\.jl:"
    stacks.assert_split({(at("two_sums", "three quarters"), *library): 75,
                         (at("two_sums", "one quarter"), *library): 25})
    sums = stacks.through("^two_sums ", "^sum ")
    unburied = sums.where(lambda frames: frames[1].startswith("top-level scope (sums.jl:"))
    assert unburied.total > 0.98 * sums.total, sums


def test_launched_sum_from_two_lines(profiler, julia):
    assert_sums_are_split(profiler.launch(*julia, "two_sums").stacks)


def test_attached_sum_from_two_lines(profiler, julia):
    assert_sums_are_split(profiler.attach(*julia, "two_sums", "wait").stacks)


def test_internals_keeps_start_up_and_wrappers(hotline, julia):
    stacks = hotline.attach(*julia, "sorted", "wait", options=["--internals"]).stacks
    assert stacks.through("^jfptr__start ", r"^exec_options \(julia/base/client\.jl:\d+\)$",
                          "^jl_toplevel_eval_flex ", "^sorted ").total > 100


def test_threads_tasks_images_the_collector_and_the_compiler(hotline, julia):
    """All of it is compiled after attaching, so the registry is followed as it grows."""
    works = "two_sums,threaded,spawned,sorted,collected,compiled"
    stacks = hotline.attach(*julia, works, "wait").stacks

    loop = at("relax!", "loop under macros")
    relaxing = stacks.through(loop)
    threaded = relaxing.through(at(r"threaded\.<anonymous>", "threaded loop"), loop)
    spawned = relaxing.through(at(r"spawned\.<anonymous>", "task"), loop)
    assert threaded.total > 100 and spawned.total > 100, relaxing

    # Each task starts with its own code, which calls relax! in one frame.
    def is_direct(frames):
        task = frames[frames.index("[meanwhile]") + 1 if "[meanwhile]" in frames else 1:]
        return ("sums.jl" in task[0] and task[1].startswith("relax! ")
                and "relax!" not in "".join(task[2:]))
    direct = relaxing.where(is_direct)
    assert direct.total > 0.98 * relaxing.total, relaxing

    assert stacks.through(at("sorted", "system image"), r"\(julia/base/.*\.jl:\d+\)$").total > 50
    assert stacks.through(at("collected", "collection"), r"^\[gc\]$").total > 50
    assert stacks.through(at("compiled", "compilation"), "jl_compile_method_internal").total > 50
    # A stack that has nothing but Julia's own machinery shows that machinery.
    stacks.through(r"\.jl:\d+\)").assert_absent(r"^(jfptr_|#|julia_.*_\d+\b)", beside=loop)


STATEMENTS = ["plain", "assigned", "timed", "elapsed", "assigned_elapsed", "own_macro",
              "timed_loop", "inbounds_loop", "loop", "after_macro", "evaluated", "included",
              "in_module", "timed_in_module"]


def assert_statements_have_their_lines(stacks, functions=STATEMENTS):
    for function in functions:
        number = line_number("julia/top_level.jl", f"# {function}$")
        calls = stacks.through(rf"^{function} \(top_level\.jl:")
        callers = {frames[1] for frames, _ in calls.counts}
        assert callers == {f"top-level scope (top_level.jl:{number})_[j]"}, calls
        assert calls.total > 15, calls


def test_top_level_statements_have_their_true_lines(user, workspace):
    script = workspace.copy("julia/top_level.jl")
    stacks = user.launch(conda_program("julia", "julia"), script).stacks
    assert_statements_have_their_lines(stacks)
    assert stacks.share(r"^top-level scope \(text:3\)", "^included ") == stacks.share("^included ")
    assert stacks.share(r"^top-level scope \(top_level", "^jl_compile_method_internal ") > 0
    annotated = user.run("annotate", "--mine", "out.folded").stdout
    assert re.search(r"% +\d+ │ plain\(\)", annotated)


def test_a_statement_is_found_beyond_the_copy_of_a_deep_stack(hotline, workspace):
    hotline.sampler = "perf"
    hotline.drop_root()
    script = workspace.copy("julia/deep_statements.jl")
    stacks = hotline.launch(conda_program("julia", "julia"), script).stacks
    for function in ("early", "late"):
        number = line_number("julia/deep_statements.jl", f"# {function}$")
        calls = stacks.through(f"^{function} ", "^bottom ")
        assert calls.total > 50, stacks
        assert calls.share(rf"^top-level scope \(deep_statements\.jl:{number}\)") > 90, calls


def test_top_level_statements_after_attaching(hotline, workspace):
    script = workspace.copy("julia/top_level.jl")
    hotline.become(ORDINARY_USER)
    recording = hotline.attach(conda_program("julia", "julia"), script, "wait")
    assert_statements_have_their_lines(recording.stacks)


@pytest.mark.full
def test_compiled_statements_have_their_true_lines_in_julia_1_10(profiler, workspace):
    script = workspace.copy("julia/top_level.jl")
    stacks = profiler.launch(conda_program("julia1.10", "julia"), script).stacks
    assert_statements_have_their_lines(stacks, [
        "timed", "elapsed", "own_macro", "timed_loop", "inbounds_loop", "loop", "after_macro",
        "timed_in_module"])


def test_none_of_julias_own_code_is_mine(hotline, workspace):
    (workspace / "report.jl").write_text(
        'using Printf, Dates\n@printf("%s", now())\n@time show(sort(string.(rand(10^5)))[1])\n')
    hotline.launch(conda_program("julia", "julia"), "report.jl", options=["-o", "out.pb.gz"])
    mine = Stacks.parse(hotline.run("convert", "--mine", "out.pb.gz", "-o", "-").stdout)
    assert mine.frames - {"julia", "[filtered]"} == \
        {f"top-level scope (report.jl:{line})_[j]" for line in (1, 2, 3)}

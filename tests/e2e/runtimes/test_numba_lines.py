"""Numba's lines survive LLVM's optimiser, and the code stays the same."""

import ast
import collections
import re
import signal
import subprocess

import pytest

from harness import DEBIAN_PYTHON, Stacks, conda_program, program
from harness.marked_lines import line_number
from harness.workspace import WORKLOADS

CORPUS = WORKLOADS / "numba_idioms"
FAMILIES = ["scalars", "arrays", "parallel", "ufuncs", "containers"]
RATE = ["-F", "4999"]
# Calls, and floating-point arithmetic on x86-64 and on AArch64.
WORK = r"call|blr?$|v?(add|sub|mul|div|sqrt|fn?m(add|sub)\d+)[sp][sd]$|f(add|sub|mul|div|sqrt|ml)"
# A pool thread that spins between regions would count as work.
QUIET = {"OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2", "NUMBA_THREADING_LAYER": "omp",
         "OMP_WAIT_POLICY": "passive"}

full = pytest.mark.full


@pytest.fixture(params=["conda", pytest.param("debian", marks=full)])
def python(request):
    return conda_program("numba") if request.param == "conda" else DEBIAN_PYTHON


@pytest.fixture
def hooked(prefix, workspace):
    """The environment of a program with the hook. The corpus is in the workspace."""
    workspace.copy(*CORPUS.glob("*.py"))
    return {**QUIET, "PYTHONPATH": str(prefix / "share" / "hotline" / "python")}


def run(hotline, *command, env):
    child = hotline.spawn(command, env=env, stdin=subprocess.DEVNULL)
    stdout, stderr = child.communicate()
    assert child.returncode == 0 and "hotline" not in stderr, stderr
    return stdout


def true_lines(family):
    """For each idiom, the number of its line that ends in `# work`."""
    source = (CORPUS / f"{family}.py").read_text(encoding="utf-8")
    marked = [number for number, line in enumerate(source.splitlines(), 1)
              if line.endswith("# work")]
    return {node.name: number for node in ast.parse(source).body for number in marked
            if isinstance(node, ast.FunctionDef) and node.lineno <= number <= node.end_lineno}


def lines_of(function, frames):
    """From the root, the lines of this function's compiled frames. One without a line gives 0."""
    found = (re.fullmatch(rf"{function} \(.*?(?::(\d+))?\)_\[j\]", frame) for frame in frames)
    return [int(match[1] or 0) for match in found if match]


def on_line(stacks, function, line):
    """A prange body has a frame below that of its loop, and the innermost one counts."""
    return stacks.where(lambda frames: lines_of(function, frames)[-1:] == [line])


def record_idioms(user, python, env, family, names):
    """Yields each idiom's name and a recording of it alone, with no frame hidden."""
    if cached := [name for name in names if "cached" in name]:
        run(user, python, "corpus.py", 0, family, *cached, env=env)
    target = user.start(python, "corpus.py", 0.5, family, *names, env=env)
    for index, name in enumerate(names):
        if index > 0:
            target.go()
            target.expect(f"ready {name}\n")
        attached = user.begin_attach(target.pid, [*RATE, "--internals"])
        target.go()
        target.expect("done")
        attached.send_signal(signal.SIGINT)
        yield name, user.end_attach(attached).stacks


def test_the_corpus_has_forty_idioms():
    assert sum(len(true_lines(family)) for family in FAMILIES) >= 40


SOME_SCALARS = pytest.param("scalars", ["hoisted_call", "fast_math", "helper"], id="some-scalars")
SOME_PARALLEL = pytest.param("parallel", ["parallel_stencil"], id="some-parallel")
WHOLE_FAMILIES = [pytest.param(family, list(true_lines(family)), id=family, marks=full)
                  for family in FAMILIES]


@pytest.mark.parametrize("family, names", [SOME_SCALARS, SOME_PARALLEL, *WHOLE_FAMILIES])
def test_an_idioms_time_is_on_its_true_line(user, python, hooked, family, names):
    lines, failures = true_lines(family), []
    for name, stacks in record_idioms(user, python, hooked, family, names):
        # The rest is the cost of a call from Python, and of the pool's threads going to sleep.
        compiled = stacks.through(r"^(?!cpython::).*_\[j\]$")
        # Time in the kernel gets its stacks only some 50 ms after the attach.
        with_stack = stacks.where(lambda frames: frames[1:] != ["[kernel]"])
        assert compiled.total >= max(1500, 0.9 * with_stack.total), f"{name}\n{stacks}"
        share = 100 * on_line(compiled, name, lines[name]).total / compiled.total
        print(f"{name}: {share:.1f}% of {compiled.total} samples")
        if share < 98:
            ends = Stacks([(frames[-3:], count) for frames, count in compiled.counts])
            failures.append(f"{name}: {share:.1f}% on line {lines[name]}\n{ends}")
    assert not failures, "\n".join(failures)


def instructions_in(workspace, folder):
    """How often each instruction occurs in the folder's object files."""
    objects = sorted((workspace / folder).iterdir())
    listing = workspace.run(program("objdump"), "-d", "--no-show-raw-insn", *objects)
    return collections.Counter(re.findall(r"^ +[0-9a-f]+:\t(\S+)", listing, re.MULTILINE))


@pytest.mark.parametrize("family, names", [SOME_SCALARS, *WHOLE_FAMILIES])
def test_the_hook_changes_no_result_and_no_arithmetic(hotline, python, hooked, family, names):
    def outputs(folder, env):
        env = {**env, "PYTHONHASHSEED": "0"}  # The order of Numba's sets shows in its code.
        digests = run(hotline, python, "outputs.py", folder, family, *names, env=env)
        return digests.splitlines(), instructions_in(hotline.workspace, folder)

    def work(code):
        return {name: count for name, count in code.items() if re.match(WORK, name)}

    plain_digests, plain_code = outputs("plain", QUIET)
    digests, code = outputs("hooked", hooked)
    assert digests == plain_digests and len(digests) == len(names)
    assert work(code) == work(plain_code) and work(code)
    # LLVM may choose other registers and loop counters for a module that it has read from text.
    print(f"{code.total()} instructions with the hook, {plain_code.total()} without")
    assert code.total() == pytest.approx(plain_code.total(), rel=0.05)


def test_a_moved_call_keeps_its_line_and_a_merged_one_has_none(user, python, hooked):
    stacks = user.attach(python, "moved_calls.py", options=RATE, env=hooked).stacks

    def calls_of(kernel, function):
        """The stacks in which the kernel has called that function of the C library."""
        callee = rf"^_*(ieee754_)?{function}(_\w+|f64|f32x)? \(libm"
        return stacks.where(lambda frames: any(
            lines_of(kernel, [caller]) and re.search(callee, frame)
            for caller, frame in zip(frames, frames[1:])))

    for kernel, function in [("model", "log"), ("model", "cos"), ("model", "tanh"),
                             ("model", "exp"), ("entropy", "log1p")]:
        line = line_number(CORPUS / "moved_calls.py", f"# line: {function}$")
        calls = calls_of(kernel, function)
        assert on_line(calls, kernel, line).total == calls.total > 20, f"{function}\n{stacks}"
    entropy = stacks.through(r"^entropy .*_\[j\]$")
    # Around so short a call, about 12% of the samples land on spills, which have no line.
    assert on_line(entropy, "entropy", 0).total <= 0.2 * entropy.total, entropy

    merged = calls_of("either", "asinh")
    assert on_line(merged, "either", 0).total == merged.total > 500, stacks


@pytest.mark.parametrize("cache", ["compiled", pytest.param("cached", marks=full)])
def test_a_prange_body_is_under_the_line_of_its_loop(user, python, hooked, cache):
    if cache == "cached":
        run(user, python, "two_loops.py", "triangles", env=hooked)
    stacks = user.attach(python, "two_loops.py", "triangles", options=RATE, env=hooked).stacks
    for which in ("first", "second"):
        loop, body = (line_number(CORPUS / "two_loops.py", f"# line: {which} {part}$")
                      for part in ("loop", "body"))
        # A worker's stack starts at the body where its launcher is not known.
        launched = on_line(stacks, "triangles", body).where(
            lambda frames: len(lines_of("triangles", frames)) > 1)
        under_loop = launched.where(lambda frames: lines_of("triangles", frames) == [loop, body])
        assert under_loop.total == launched.total > 100, stacks


@full
def test_a_loop_fused_from_two_lines_is_under_neither(user, python, hooked):
    stacks = user.attach(python, "two_loops.py", "fused", options=RATE, env=hooked).stacks
    for mark in ("sines", "tangents"):
        line = line_number(CORPUS / "two_loops.py", f"# line: {mark}$")
        launched = on_line(stacks, "fused", line).where(
            lambda frames: len(lines_of("fused", frames)) > 1)
        under_none = launched.where(lambda frames: lines_of("fused", frames) == [0, line])
        assert under_none.total == launched.total > 100, stacks

"""Which loops are vector loops, against the compilers' own word, and what `explain` makes of it."""

import json
import re

import pytest

from harness import DEBIAN_PYTHON, conda_program, program

DEFINITION = re.compile(r"^\s*(?:KERNEL\(|subroutine |def |@noinline function |program |int )(\w+)")
# What a finding says of each cause.
SUM, MATH, STRIDE = "adds up a sum", "scalar math function", "stride"
INDEX, OPERAND = "tests an index", "tests each divisor"


class Loops:
    """Records a workload that has one loop to a function."""

    def __init__(self, hotline, source, *command):
        self.function_at = [None]
        for line in (hotline.workspace / source).read_text().splitlines():
            found = DEFINITION.match(line)
            self.function_at.append(found[1] if found else self.function_at[-1])
        hotline.drop_root()
        self.stdout = hotline.run("record", "-F", "999", "-o", "loops.pb.gz", "--", *command).stdout
        self.notes = self._notes(hotline.run("annotate", "loops.pb.gz").stdout, source)
        explained = hotline.run("explain", "--json", "--without", "compile", "--without", "import",
                                "loops.pb.gz").stdout
        self.findings = {self.function_at[each["line"]]: each["text"]
                         for each in json.loads(explained)["findings"]
                         if each["kind"] == "scalar-loop"}

    def _notes(self, annotation, source):
        notes, number = {}, 0
        for line in annotation.partition(f"\n{source}: ")[2].partition("\n\n")[0].splitlines():
            if found := re.search(r"(\d+) │", line):
                number = int(found[1])
            elif found := re.search(r"└ ((scalar|vector|partly vector) loop.*)", line):
                notes.setdefault(self.function_at[number], []).append(found[1])
        return notes

    def printed_truth(self):
        return {name: word == "True" for name, word in map(str.split, self.stdout.splitlines())}

    def remarked_truth(self, remarks, names):
        lines = re.findall(r":(\d+):\d+: .*(?:loop vectorized|vectorized loop)", remarks)
        vectorised = {self.function_at[int(line)] for line in lines}
        return {name: name in vectorised for name in names}

    def assert_agrees(self, is_vectorised):
        """No vectorised loop is called scalar, and every other loop is."""
        called_scalar = {name: any(note.startswith("scalar loop:") for note in self.notes[name])
                         for name in is_vectorised}
        assert called_scalar == {name: not truth for name, truth in is_vectorised.items()}, \
            self.notes
        print(f"{sum(is_vectorised.values())} vector and {sum(called_scalar.values())} scalar")

    def assert_findings(self, causes):
        assert set(self.findings) == set(causes), (self.findings, self.notes)
        for name, cause in causes.items():
            assert cause in self.findings[name]


def compile_with_remarks(workspace, compiler, source, *flags):
    workspace.copy(f"loops/{source}", "workload.h")
    remark = "-Rpass=loop-vectorize" if "clang" in compiler else "-fopt-info-vec-optimized"
    return workspace.run("sh", "-c", '"$@" 2>&1', "sh", program(compiler), "-g", *flags, remark,
                         source, "-o", "loops", "-lm")


def test_a_sum_is_told_from_a_vector_loop_and_from_a_hash(hotline, workspace):
    compile_with_remarks(workspace, "clang-14", "loops.c", "-O2")
    loops = Loops(hotline, "loops.c", "./loops", "triad", "squares", "hash")
    loops.assert_agrees({"triad": True, "squares": False, "hash": False})
    loops.assert_findings({"squares": SUM})


C_KERNELS = ["triad", "quotient", "integers", "squares", "exponentials", "column", "lookup",
             "smoothing", "running_total", "search", "hash", "chase"]
UNVECTORISED_C = {"triad": "", "quotient": "", "squares": SUM, "exponentials": MATH,
                  "column": STRIDE}


@pytest.mark.full
@pytest.mark.parametrize("compiler, flags, causes", [
    ("gcc", "-O0", UNVECTORISED_C),
    ("gcc", "-O2", UNVECTORISED_C),
    ("gcc", "-O3 -mavx2 -mfma -ffast-math", {"column": STRIDE}),
    ("clang-14", "-O2", {"squares": SUM, "exponentials": MATH, "column": STRIDE}),
    ("clang-14", "-O3 -mavx2 -mfma -ffast-math", {"exponentials": MATH, "column": STRIDE}),
])
def test_c(hotline, workspace, compiler, flags, causes):
    remarks = compile_with_remarks(workspace, compiler, "loops.c", *flags.split())
    loops = Loops(hotline, "loops.c", "./loops")
    loops.assert_agrees(loops.remarked_truth(remarks, C_KERNELS))
    loops.assert_findings(causes)


@pytest.mark.full
@pytest.mark.parametrize("flags, causes", [
    ("-O1", {"triad": "", "squares": SUM, "row": STRIDE, "powers": MATH}),
    ("-O3 -mavx2 -mfma -ffast-math", {}),
])
def test_fortran(hotline, workspace, flags, causes):
    # With one copy of each subroutine, a remark is about the code that runs.
    remarks = compile_with_remarks(workspace, "gfortran", "loops.f90", *flags.split(),
                                   "-fno-inline", "-fno-ipa-cp")
    loops = Loops(hotline, "loops.f90", "./loops")
    loops.assert_agrees(
        loops.remarked_truth(remarks, ["triad", "squares", "row", "powers", "sweep"]))
    loops.assert_findings(causes)


@pytest.mark.full
@pytest.mark.parametrize("python", ["conda", "debian"])
def test_numba(hotline, workspace, python):
    python = conda_program("numba") if python == "conda" else DEBIAN_PYTHON
    loops = Loops(hotline, "loops_numba.py", python, workspace.copy("loops/loops_numba.py"))
    loops.assert_agrees(loops.printed_truth())
    loops.assert_findings(
        {"squares": SUM, "checked": INDEX, "quotient": OPERAND, "exponentials": MATH})


@pytest.mark.full
def test_julia(hotline, workspace):
    loops = Loops(hotline, "loops.jl", conda_program("julia", "julia"),
                  workspace.copy("loops/loops.jl"))
    loops.assert_agrees(loops.printed_truth())
    loops.assert_findings({"squares": SUM, "checked": INDEX, "roots": OPERAND, "sines": MATH})


@pytest.mark.full
def test_cython(hotline, workspace):
    python = conda_program("numba")
    source = workspace.copy("loops/loops_cython.pyx")
    workspace.run(python, "-m", "cython", source)
    include = workspace.run(python, "-c", "import sysconfig as s; print(s.get_path('include'))")
    workspace.run("gcc", "-O3", "-g", "-shared", "-fPIC", "-I", include.strip(), "loops_cython.c",
                  "-o", "loops_cython.so")
    loops = Loops(hotline, source, python, "-c", "import loops_cython; loops_cython.main()")
    assembly = workspace.run("objdump", "-d", "loops_cython.so").split("\n\n")
    loops.assert_agrees({
        name: any(re.search(rf"(?s)^\w+ <__pyx_p[fw]_\w+\d{name}\b.*\taddpd", function)
                  for function in assembly)
        for name in ("checked", "triad", "quotient", "any_stride")})
    loops.assert_findings({"checked": INDEX, "quotient": OPERAND, "any_stride": STRIDE})

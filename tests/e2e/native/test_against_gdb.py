"""The unwinder beside gdb's backtrace of the same stopped process."""

import json

import pytest

from harness import BUILD, ROOT, conda_program, program

POINTS = 400


@pytest.mark.full
@pytest.mark.parametrize("work", ["numpy", "numba", "julia"])
def test_no_frame_is_wrong(hotline, work):
    if work == "julia":
        command = [conda_program("julia", "julia"),
                   hotline.workspace.copy("unwinding/mixed_work.jl")]
    else:
        command = [conda_program("numba"), hotline.workspace.copy("unwinding/mixed_work.py"), work]
    gdb = hotline.spawn(
        [program("gdb"), "--batch", "--nx",
         "-x", ROOT / "tests/probes/compare_with_gdb.py", "--args", *command],
        env={"WALKER": str(BUILD / "tests/probes/walk_stopped"), "POINTS": str(POINTS),
             "ENABLE_GDBLISTENER": "1", "OPENBLAS_NUM_THREADS": "1",
             "OPENBLAS_CORETYPE": "Haswell"})
    errors = gdb.communicate(timeout=1200)[1]
    assert (hotline.workspace / "verdicts.json").exists(), errors

    verdicts = json.loads((hotline.workspace / "verdicts.json").read_text())
    assert not [verdict for verdict in verdicts if verdict.startswith("wrong")]
    print(f"{work}: {verdicts}")
    assert sum(verdicts.values()) == POINTS
    assert verdicts.get("incomplete", 0) <= POINTS / 100

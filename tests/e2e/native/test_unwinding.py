"""Stacks that other profilers cut short or get wrong."""

import platform
import re

import pytest

from harness import conda_program


def names(frames):
    """Without files, lines and the kernel's frames."""
    return [re.sub(r" \(.*\)$", "", frame) for frame in frames if not frame.endswith("_[k]")]


def record(profiler, stack):
    # Functions follow each other without padding, in the order of the source.
    program = profiler.workspace.compile(
        "unwinding/awkward_stacks.c", f"unwinding/{platform.machine()}/no_cfi.S",
        flags=["-Os", "-fno-toplevel-reorder", "-fno-stack-clash-protection",
               "-fcf-protection=none"])
    return profiler.launch(program, stack)


def paths_to(stacks, leaf):
    """The distinct ways from the root to the function `leaf`."""
    reaching = stacks.through(rf"^{leaf} \(")
    assert reaching.total > 50, stacks
    return {";".join(path[1:path.index(leaf) + 1])
            for path in (names(frames) for frames, _ in reaching.counts)}


def assert_only_path(stacks, leaf, pattern):
    for path in paths_to(stacks, leaf):
        assert re.fullmatch(pattern, path), path


FROM_MAIN = "_start;(__libc_start[^;]*;)+main"


def test_assembly_without_cfi_has_its_true_callers(profiler):
    stacks = record(profiler, "assembly").stacks
    assert stacks.ending_in("^assembly").total > 20
    assert_only_path(stacks, "assembly", f"{FROM_MAIN};assembly")
    assert_only_path(stacks, "hot", f"{FROM_MAIN};assembly;hot")


def test_a_signal_handler_is_under_the_function_that_it_interrupted(profiler):
    assert_only_path(record(profiler, "signal").stacks, "hot",
                     f"{FROM_MAIN};interrupted;faults_at_once;__restore_rt;handler;hot")


def test_a_handler_on_its_own_stack_keeps_what_can_be_known(profiler):
    assert_only_path(record(profiler, "signal-stack").stacks, "hot",
                     r"\[truncated\];faults_at_once;__restore_rt;handler;hot")


def test_a_call_that_never_returns_has_its_caller_not_the_next_function(profiler):
    assert_only_path(record(profiler, "noreturn").stacks, "hot",
                     f"{FROM_MAIN};ends_in_call;never_returns;hot")


def test_the_vdso_is_a_named_leaf_under_its_caller(profiler):
    stacks = record(profiler, "clock").stacks.through(r"\(vdso\)$|^\[vdso")
    assert stacks.total > 50
    assert stacks.share("^main", "^reads_clock", r"^clock_gettime \(libc",
                        r"^clock_gettime \(vdso\)") == 100


def test_deep_recursion_is_whole(profiler):
    assert_only_path(record(profiler, "recursion").stacks, "hot",
                     f"{FROM_MAIN}(;recurse){{300}};hot")


@pytest.mark.parametrize("array", ["touched", "untouched"])
def test_a_large_array_is_crossed(profiler, array):
    recording = record(profiler, array)
    whole = f"{FROM_MAIN};large_array;hot"
    if profiler.sampler == "bpf":
        assert_only_path(recording.stacks, "hot", whole)
    else:
        # Its first samples come before Hotline knows that it must read the rest of the stack.
        assert_only_path(recording.stacks, "hot", rf"{whole}|\[truncated\];large_array;hot")
        assert recording.stacks.through("^hot ").share("^main ") > 25, recording.stacks
        reported = re.search(r"([\d.]+)% truncated", recording.stderr)
        assert float(reported[1]) == pytest.approx(recording.stacks.truncated_share, abs=1)


def test_a_coroutine_begins_at_its_own_entry_point(profiler):
    assert_only_path(record(profiler, "context").stacks, "hot", "__start_context;coroutine;hot")


def test_stacks_in_clone_and_vfork_are_whole(profiler):
    stacks = record(profiler, "tasks").stacks
    stacks = stacks.where(lambda frames: re.search("clone|vfork", ";".join(names(frames))))
    assert stacks.total > 10
    assert stacks.truncated_share == 0, stacks.through("truncated")


def test_stacks_in_the_dynamic_linker_are_whole(profiler):
    stacks = profiler.launch("sh", "-c", "for i in $(seq 300); do /bin/true; done",
                             options=["-F", "4999"]).stacks.through(r"\(ld-linux")
    assert stacks.total > 20
    # A sample in the page fault that first touches a new stack page has no stack to copy.
    assert stacks.share(r"^_start \(ld-linux") > 50 and stacks.truncated_share < 10, stacks


@pytest.mark.parametrize("digest", ["sha512", "sha256"])
def test_openssls_digests_are_whole(profiler, digest):
    program = profiler.workspace.compile("native/digests.c", flags=["-O2", "-lcrypto"])
    # Without the processor's SHA instructions, SHA-256 too moves its stack pointer in a loop.
    stacks = profiler.launch(program, digest, env={"OPENSSL_ia32cap": ":~0x20000000"}).stacks
    hashing = stacks.through("libcrypto")
    assert hashing.share("^main ", "^digest ", "^EVP_Digest ") > 90, stacks
    assert hashing.truncated_share < 1, stacks


def record_dgemm_kernel(profiler, *arguments):
    # Haswell's kernel is assembly without CFI. The newest processors would get one written in C.
    stacks = profiler.attach(
        conda_program("numba"), profiler.workspace.copy("unwinding/matmul.py"), *arguments,
        options=["--internals"],
        env={"OPENBLAS_NUM_THREADS": "1", "OPENBLAS_CORETYPE": "Haswell"}).stacks
    kernel = stacks.through("^dgemm_kernel_HASWELL")
    assert kernel.total > 300, stacks
    return kernel


def test_the_dgemm_kernel_is_under_cblas_dgemm(profiler):
    kernel = record_dgemm_kernel(profiler, "1500")
    print(f"{kernel.share('^cblas_dgemm')}% of {kernel.total} samples")
    assert kernel.share("^cblas_dgemm", "^dgemm_kernel") >= 98


def test_a_small_product_on_a_thread_is_whole_or_says_that_it_is_not(profiler):
    kernel = record_dgemm_kernel(profiler, "100", "thread")
    whole = kernel.through("^start_thread", "^cblas_dgemm").total
    marked = kernel.through(r"^\[truncated\]").total
    print(f"{whole} whole and {marked} truncated")
    assert whole + marked == kernel.total, kernel
    assert marked == 0 or profiler.sampler == "perf"

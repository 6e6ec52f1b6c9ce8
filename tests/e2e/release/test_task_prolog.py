"""Slurm's task prolog by itself, under each shell that a cluster may have as /bin/sh."""

import shutil
import subprocess

import pytest

from harness import program


@pytest.fixture(params=["dash", "bash"])
def prolog(request, prefix):
    """Returns the variables that Slurm would set."""
    def run(script=prefix / "share/hotline/slurm-task-prolog", **environment):
        done = subprocess.run(["sh", script], executable=program(request.param), check=True,
                              env={"PATH": "/nowhere", **environment}, stdout=subprocess.PIPE)
        lines = done.stdout.decode().splitlines()
        assert [line for line in lines if not line.startswith("export ")] == []
        return dict(line.removeprefix("export ").split("=", 1) for line in lines)

    return run


@pytest.fixture
def hook(prefix):
    return f"{prefix}/share/hotline/python"


def test_it_sets_what_hotline_env_does(prolog, prefix, workspace):
    exports = workspace.run(prefix / "bin/hotline", "env", env={}).splitlines()
    variables = prolog()
    assert {f"export {name}={value}" for name, value in variables.items()} == set(exports)
    assert prolog(**variables) == {}
    assert prolog(PYTHONPATH="", SHELLOPTS="errexit:nounset") == variables


@pytest.mark.parametrize("path", [" /a  b ", "it's \"x\"", "$HOME`id`\\n\\c%s*", "::", "/é"])
def test_the_users_python_path_is_kept_exactly(prolog, hook, path):
    assert prolog(PYTHONPATH=path)["PYTHONPATH"] == f"{path}:{hook}"


@pytest.mark.parametrize("path", ["/a\nunset HOME", "/a" * 2100, "é" * 2100],
                         ids=["two lines", "long", "long in bytes"])
def test_a_path_that_slurm_would_cut_is_left_alone(prolog, path):
    assert list(prolog(PYTHONPATH=path, LC_ALL="C.UTF-8")) == ["ENABLE_GDBLISTENER"]


def test_it_does_nothing_once_hotline_is_gone(prolog, prefix, workspace):
    (workspace / "share/hotline").mkdir(parents=True)
    copy = shutil.copy(prefix / "share/hotline/slurm-task-prolog", workspace / "share/hotline")
    assert prolog(copy, PYTHONPATH="/mine") == {}

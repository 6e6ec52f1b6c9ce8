"""The commands that read profiles, and what other tools make of our files."""

import gzip
import json
import os
import pstats
import pty
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import ROOT, need, program

FIT = """\
python;main (fit.py:9);score (fit.py:2)_[j];sum (site-packages/np.py:5)_[j] 60
python;main (fit.py:8);sum (site-packages/np.py:5)_[j] 20
python;main (fit.py:9);score (fit.py:2)_[j];score (fit.py:3)_[j] 15
python;[truncated];sum (site-packages/np.py:5)_[j] 5
"""
VERSION_ONE = ROOT / "tests" / "unit" / "profile" / "version1.pb.gz"
TEXT_COMMANDS = [["report"], ["report", "--json"], ["report", "--by", "module"], ["tree"],
                 ["annotate"], ["callers", "sum"], ["convert", "-o", "-"], ["diff", "fit.folded"],
                 ["explain"]]


@pytest.fixture(autouse=True)
def fit(workspace):
    (workspace / "fit.folded").write_text(FIT)


def figures(hotline, *arguments, **options):
    report = json.loads(hotline.run("report", "--json", *arguments, **options).stdout)
    return report["samples"], {row["name"]: (row["own"], row["total"]) for row in report["rows"]}


def go(workspace, *arguments):
    return workspace.run(program("go"), *arguments,
                         env={**os.environ, "HOME": str(workspace.path), "CGO_ENABLED": "0"})


def test_report_filters_sorts_and_limits(hotline):
    assert figures(hotline, "--mine", "fit.folded") == \
        (100, {"score": (75, 75), "main": (20, 95), "[filtered]": (5, 5)})
    assert figures(hotline, "--sort", "total", "--limit", "2", "fit.folded") == \
        (100, {"python": (0, 100), "main": (0, 95)})
    assert figures(hotline, "--focus", "score", "--only", "sum", "fit.folded") == \
        (100, {"sum": (60, 60), "[filtered]": (40, 40)})
    plain, mine = (hotline.run("report", *flags, "fit.folded").stdout for flags in ([], ["--mine"]))
    assert "judged by file and module names" in plain
    assert "[filtered] is" in mine and "[filtered] is" not in plain


def test_a_limit_keeps_your_lines(hotline):
    table, lines = hotline.run("report", "--limit", 1, "fit.folded").stdout.split("Your lines")
    assert "more rows" in table and "60.0%  score (fit.py:2)" in lines and "main" not in lines


def test_a_split_gives_each_part_its_table(hotline, workspace):
    for rank in "0", "1":
        hotline.run("record", "-o", "%r.pb.gz", "--wall", "--", program("sleep"), 0.1,
                    env={"PMI_RANK": rank})
    text = hotline.run("report", "--split", "rank", "0.pb.gz", "1.pb.gz").stdout
    assert re.search(r"^\[rank 0\] \d\d\.\d%\n +Own.*^\[rank 1\] \d\d\.\d%\n +Own", text,
                     re.M | re.S), text


def test_julias_table_has_functions_that_mean_something(hotline, workspace):
    (workspace / "a.folded").write_text(
        "julia;relax (a.jl:3)_[j];* (julia/base/float.jl:4)_[j] 9\n")
    rows = hotline.run("report", "a.folded").stdout.split("Your lines")[0]
    assert re.search(r"100\.0% +9 +100\.0% +9 +• relax", rows) and "*" not in rows, rows


def test_activities_make_rows_and_filters(hotline):
    (hotline.workspace / "gc.folded").write_text(FIT + "python;main (fit.py:8);[gc] 25\n")
    assert figures(hotline, "--by", "activity", "--mine", "gc.folded") == \
        (125, {"native": (100, 100), "gc": (25, 25)})
    assert figures(hotline, "--without", "gc", "gc.folded") == figures(hotline, "fit.folded")
    assert figures(hotline, "--drop", "score", "gc.folded")[0] == 50
    assert figures(hotline, "--drop", "[gc]", "gc.folded")[0] == 100
    assert "Choose from: python" in hotline.run("tree", "--without", "io", "-", status=2).stderr


def test_content_decides_the_format_and_operands_merge(hotline, workspace):
    hotline.run("convert", "fit.folded", "-o", "fit.pb.gz")
    (workspace / "fit.pb.gz").rename(workspace / "pprof.folded")
    (workspace / "folded.pb.gz").write_bytes(gzip.compress(FIT.encode("utf-16")))
    samples, rows = figures(hotline, "pprof.folded", "folded.pb.gz", "-", input=FIT)
    assert (samples, rows["sum"]) == (300, (255, 255))


@pytest.mark.parametrize("filters", [[], ["--mine"], ["--hide", "sum"]])
def test_callers_finds_a_frame_that_the_filters_would_remove(hotline, filters):
    text = hotline.run("callers", "sum", *filters, "fit.folded").stdout
    assert re.search(r"85 samples.*85\.0% +sum .*"
                     r"70\.6% +60\.0% +score \(fit.py:2\).*23\.5% +20\.0% +main", text, re.DOTALL)


def test_annotate_prefers_the_recorded_text_to_the_disk(hotline, workspace):
    (workspace / "fit.py").write_text("".join(f"edited {n}\r\n" for n in range(1, 10)))
    assert re.search(r"75\.0% +2 │ edited 2   ◂ native\n",
                     hotline.run("annotate", "fit.folded").stdout)
    recorded = hotline.run("annotate", VERSION_ONE).stdout
    assert "return np.sum(x)" in recorded and "edited" not in recorded


@pytest.mark.limit
@pytest.mark.parametrize("create", [os.mkfifo, lambda path: path.write_text("x\n" * (9 << 20))],
                         ids=["pipe", "huge"])
def test_annotate_passes_over_what_is_no_source_file(hotline, workspace, create):
    create(workspace / "fit.py")
    assert "source not recorded or found" in hotline.run("annotate", "fit.folded").stdout


def test_diff_writes_what_it_and_flamegraph_read(hotline, workspace):
    (workspace / "after.folded").write_text("python;main (fit.py:8) 200\n")
    hotline.run("diff", "fit.folded", "after.folded", "-o", "d.folded", "-o", "d.svg")
    assert "python;main (fit.py:8) 0 200\n" in (workspace / "d.folded").read_text()
    assert "score" in (workspace / "d.svg").read_text()
    for operands in (["fit.folded", "after.folded"], ["d.folded"]):
        assert re.search(r"85\.0% +0\.0% +-85\.0 +sum", hotline.run("diff", *operands).stdout)


def test_since_chooses_among_windows(hotline, workspace):
    job = workspace / "1000" / "job-7"
    job.mkdir(parents=True)
    (job / "20200101T000000Z.folded").write_text("old 1\n")
    (job / "20990101T000000Z.folded").write_text("new 2\n")
    assert figures(hotline, "1000", "--since", "2h") == (2, {"new": (2, 2)})
    assert figures(hotline, "1000", "--until", "2020-06-01") == (1, {"old": (1, 1)})


@pytest.mark.parametrize("command", TEXT_COMMANDS, ids=" ".join)
def test_names_and_source_stay_text(hotline, workspace, command):
    name = b"\x1b[2J\x00\xff\xc2\x9b\xe2\x80\xae<&\">]]>\xe6\xbc\xa2"
    (workspace / "fit.py").write_bytes(name)
    stack = b"%b;%b (fit.py:1);sum (%b:2)" % (name, name, name)
    (workspace / "odd.folded").write_bytes(b"%b 700\n%b;[gc] 700\n" % (stack, stack))
    text = hotline.run(*command, "odd.folded").stdout
    assert "]]>漢" in text and text.replace("\n", "").isprintable()


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_is_for_terminals(hotline, no_color, coloured):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        hotline.run("tree", "fit.folded", stdout=terminal,
                    env={"TERM": "xterm", "NO_COLOR": no_color})
        shown = b""
        while b"Total" not in shown:
            shown += screen.read(4096)
    assert (b"\x1b[" in shown) == coloured


def test_help_takes_the_name_of_a_command(hotline):
    assert hotline.run("help", "tree").stdout == hotline.run("tree", "--help").stdout
    assert hotline.run("help", "help").stdout == hotline.run("--help").stdout


@pytest.mark.parametrize("arguments, status, message", [
    (["report"], 2, "no profile given"),
    (["report", "--by", "colour", "fit.folded"], 2, "not function, line"),
    (["report", "--only", "sum (", "fit.folded"], 2, "not a regular expression"),
    (["report", "--since", "lunch", "fit.folded"], 2, "not a time"),
    (["report", "--by", "rank", "fit.folded"], 1, "Folded files have no labels"),
    (["report", "absent.folded"], 1, "absent.folded: No such file"),
    (["callers", "fit.folded"], 2, "regular expression and a profile"),
    (["callers", "absent", "fit.folded"], 1, "no frame matches"),
    (["diff", "fit.folded"], 2, "two profiles"),
    (["convert", "fit.folded"], 2, "no output given"),
    (["convert", "fit.folded", "-o", "fit.png"], 2, "cannot tell the format"),
    (["convert", "fit.folded", "-o", "/dev/full"], 1, "No space left"),
])
def test_errors_name_the_cause(hotline, arguments, status, message):
    done = hotline.run(*arguments, status=status)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize("on_limit", [signal.SIG_IGN, signal.SIG_DFL])
def test_a_write_that_fails_leaves_the_old_file(hotline, workspace, on_limit):
    def allow_half_a_file():
        signal.signal(signal.SIGXFSZ, on_limit)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(FIT) // 2, len(FIT) // 2))

    (workspace / "out").mkdir()
    (workspace / "out" / "a.folded").write_text("old 1\n")
    hotline.run("convert", "fit.folded", "-o", "out/a.folded", status=1,
                preexec_fn=allow_half_a_file)
    assert [path.name for path in (workspace / "out").iterdir()] == ["a.folded"]
    assert figures(hotline, "out") == (1, {"old": (1, 1)})


def test_flamegraph_pl_reads_a_leaf_that_ends_in_a_number(hotline, workspace):
    script = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    need(script.exists(), "flamegraph.pl, from libdevel-nytprof-perl")
    hotline.run("convert", "-", "-o", "out.folded", input="p;worker 12 5\np;main 1\n")
    assert "worker_12 (5 samples" in workspace.run("perl", script, "out.folded")


def test_pstats_sorts_our_functions(hotline, workspace, capsys):
    hotline.run("convert", "fit.folded", "-o", "fit.pstats")
    stats = pstats.Stats(str(workspace / "fit.pstats"))
    assert stats.total_tt == 100
    *timing, callers = stats.stats["fit.py", 0, "score"]
    assert timing == [75, 75, 15, 75]
    assert callers == {("fit.py", 0, "main"): (75, 75, 0, 75),
                       ("fit.py", 0, "score"): (15, 15, 15, 15)}
    stats.sort_stats("tottime").print_stats(1).print_callers(1)
    assert "site-packages/np.py:0(sum)" in capsys.readouterr().out


def test_go_tool_pprof_reads_our_files(hotline, workspace):
    hotline.run("convert", "fit.folded", "-o", "fit.pb.gz")
    top = go(workspace, "tool", "pprof", "-top", "-lines", "fit.pb.gz")
    assert re.search(r"85 +85\.00%.* sum site-packages/np.py:5", top), top
    assert re.search(r"75 +75\.00% +score fit.py:2", top), top

    hotline.run("convert", VERSION_ONE, "-o", "full.pb.gz")
    traces = go(workspace, "tool", "pprof", "-traces", "full.pb.gz")
    assert "array_sum (inline)" in traces and re.search(r"host: +node7", traces), traces

    go(workspace, "tool", "pprof", "-proto", "-output", "resaved.pb.gz", "fit.pb.gz")
    assert figures(hotline, "resaved.pb.gz") == figures(hotline, "fit.folded")


def test_we_read_what_go_writes(hotline, workspace):
    go(workspace, "run", workspace.copy("commands/self_profiling.go"))
    top = go(workspace, "tool", "pprof", "-top", "-sample_index=samples", "cpu.pprof")
    samples, rows = figures(hotline, "cpu.pprof")
    assert f"of {samples} total" in top
    for name in ("main.spin", "main.step"):
        own, total = re.search(rf"(\d+) +\S+% +\S+% +(\d+) +\S+% +{name}", top).groups()
        assert rows[name] == (int(own), int(total))
    assert "sink = step(sink)" in hotline.run("annotate", "cpu.pprof").stdout

    assert figures(hotline, "--mine", "heap.pprof")[1]["main.main"][0] >= 64 << 20
    assert "inuse_space" in hotline.run("report", "cpu.pprof", "heap.pprof", status=1).stderr

"""`hotline flamegraph`: the picture as a file, and the page in a browser."""

import re
import xml.etree.ElementTree as ElementTree

import pytest

from harness.browser import DOWN, ENTER, ESCAPE, LEFT, RIGHT, UP, GraphPage, only_chromium

SVG = "{http://www.w3.org/2000/svg}"

MAIN = "python;main (fit.py:20)"
SUM = "array_sum (site-packages/numba/np/arraymath.py:592)_[j]"
PROFILE = f"""\
{MAIN};score (fit.py:7)_[j];{SUM} 450
{MAIN};score (fit.py:7)_[j] 150
{MAIN};spread (fit.py:12)_[j];{SUM} 150
{MAIN};spread (fit.py:12)_[j];dot (site-packages/numpy/linalg.py:9);dgemm (libopenblas.so.0) 150
python;exit (libc.so.6);do_exit_[k] 100
"""
LOAD = "_find_and_load (<frozen importlib._bootstrap>:9)"
WARM_UP = f"""\
{MAIN};{LOAD};<module> (site-packages/a.py:1);{LOAD};<module> (site-packages/b.py:1) 30
{MAIN};compile_extra (site-packages/numba/c.py:1);lower (site-packages/numba/l.py:1) 15
{MAIN};compile_extra (site-packages/numba/c.py:1);{LOAD} 5
{MAIN};score (fit.py:7)_[j] 50
"""
HOSTILE = [
    '<&">', "]]>", "<script>window.broken=1</script>", "</metadata></svg>", "'\\\"],[", "&amp",
    '<img src=x onerror="window.broken=1">', "漢字の関数 🔥", "__proto__",
]


def boxes_in(svg):
    """{title: rect} of the picture."""
    groups = ElementTree.fromstring(svg).iterfind(f"{SVG}g/{SVG}g")
    return {group.findtext(f"{SVG}title"): group.find(f"{SVG}rect").attrib for group in groups}


def box_named(svg, name):
    [box] = [box for title, box in boxes_in(svg).items() if title.startswith(f"{name} (")]
    return box


@pytest.fixture
def draw(hotline):
    return lambda *flags, folded=PROFILE: hotline.run("flamegraph", *flags, input=folded).stdout


@pytest.fixture
def show(browser, draw, workspace):
    """Opens a graph. Any error of its script fails the test."""
    page = GraphPage(browser)

    def open_graph(*flags, folded=PROFILE, **options):
        draw("-o", "graph.svg", *flags, folded=folded)
        return page.open(workspace / "graph.svg", **options)

    yield open_graph
    assert page.errors() == []


def test_one_box_for_a_name_that_another_sorts_into(draw):
    assert list(boxes_in(draw(folded="a 1\na.cold 1\na;b 1\n"))) == [
        "all (3 samples, 100.00%)", "a (2 samples, 66.67%)", "a.cold (1 samples, 33.33%)",
        "b (1 samples, 33.33%)"]


@pytest.mark.parametrize("width", [100, 333, 1200, 100000])
def test_hostile_bytes_stay_text_at_every_width(hotline, workspace, width):
    names = [name.encode() for name in HOSTILE] + [b"esc\x1b[31m", b"nul\0", b"bad\xff"]
    (workspace / "in.folded").write_bytes(b"".join(b"root;%s 10\n" % name for name in names))
    text = '<&">]]>\x1b\udcff漢'
    flags = [word for flag in ["title", "subtitle", "notes", "countname", "nametype", "fonttype"]
             for word in (f"--{flag}", text)]
    svg = hotline.run("flamegraph", "in.folded", "--width", width, *flags).stdout

    root = ElementTree.fromstring(svg)
    shown = '<&">]]>\ufffd\ufffd漢'
    assert root.findtext(f"{SVG}title") == root.get("font-family") == shown
    assert len(root.findall(f".//{SVG}script")) == 1
    for name in [*HOSTILE, "esc\ufffd[31m", "nul\ufffd", "bad\ufffd"]:
        assert f"{name} (10 {shown}, 8.33%)" in boxes_in(svg)


def test_flags_of_flamegraph_pl_shape_the_picture(draw):
    def rises(svg):
        return int(box_named(svg, "all")["y"]) - int(box_named(svg, "python")["y"])

    assert rises(draw()) == 20
    assert rises(draw("--inverted", "--height=16")) == -16
    assert "array_sum (site-packages/numba/np/arraymath.py:592) (600 samples, 60.00%)" \
        in boxes_in(draw("--reverse"))
    for flags in [["--minwidth", "12%"], ["--minwidth", "60", "--width", "500"]]:
        names = {title.split()[0] for title in boxes_in(draw(*flags))}
        assert "dgemm" in names and "exit" not in names

    root = ElementTree.fromstring(draw("--bgcolors", "#102030", "--fontsize", "9", "--notes", "n"))
    assert root.find(f"{SVG}rect").get("fill") == "#102030"
    assert (root.get("color"), root.get("font-size")) == ("#ffffff", "9")
    assert root.findtext(f"{SVG}desc") == "n"


def test_palettes(draw):
    def strongest_channel(svg, name):
        channels = bytes.fromhex(box_named(svg, name)["fill"][1:])
        return "rgb"[channels.index(max(channels))]

    assert [strongest_channel(draw(), name) for name in ["score", "dgemm"]] == ["r", "b"]
    assert strongest_channel(draw("--colors", "mem"), "score") == "g"
    java = draw("--color=java")
    assert [strongest_channel(java, name) for name in ["score", "exit"]] == ["g", "r"]
    assert draw("--hash") == draw("--colors", "hot") != draw()
    assert draw(folded="a;b 1") == draw("--colors", "hot", folded="a;b 1")

    change = "a;gone 5 0\na;new 0 5\n"
    assert strongest_channel(draw(folded=change), "gone") == "b"
    assert strongest_channel(draw("--negate", folded=change), "gone") == "r"


def test_total_and_factor(draw, hotline):
    svg = draw("--total", "2000", "--factor", "0.5")
    assert boxes_in(svg)["score (fit.py:7) (300 samples, 30.00%)"]["width"] == "29.4000%"
    done = hotline.run("flamegraph", "--total", "999", input=PROFILE)
    assert "ignored" in done.stderr and done.stdout == draw()


def test_random_colours_and_a_kept_palette(draw, workspace):
    many = "".join(f"f{index} 1\n" for index in range(20))
    assert len({draw("--random", folded=many) for _ in range(4)}) > 1
    (workspace / "palette.map").write_text("a->b->rgb(1,2,3)\n")
    first = draw("--cp", "--random", folded=many + "a->b 1\n")
    assert box_named(first, "a->b")["fill"] == "#010203"
    assert draw("--cp", "--colors", "blue", folded=many + "a->b 1\n") == first


def test_name_attributes(hotline, workspace):
    (workspace / "names").write_text("a\ttitle=<Mine>\thref=a.html?x=1\tclass=hot\n"
                                     "b\thref=javascript:run()\tonclick=run()\n")
    done = hotline.run("flamegraph", "--nameattr", "names", input="a;b 1\n")
    group = ElementTree.fromstring(done.stdout).find(f".//{SVG}g[@class='hot']")
    assert group.findtext(f"{SVG}title") == "<Mine>"
    assert group.find(f"{SVG}a").get("href") == "a.html?x=1"
    assert "left out href, onclick" in done.stderr and "run()" not in done.stdout
    (workspace / "names").write_text("a title=x\n")
    assert "line 1" in hotline.run("flamegraph", "--nameattr=names", input="a 1", status=1).stderr


def test_encoding_and_font_width(draw, workspace):
    (workspace / "old.folded").write_bytes("größe 1\n".encode("latin-1"))
    assert "größe (1 samples, 100.00%)" in boxes_in(draw("old.folded", "--encoding", "ISO-8859-1"))
    assert ">exit (libc.so.6)</text>" in draw()
    assert ">exit (libc.so.6)</text>" not in draw("--fontwidth", "4")


def test_the_picture_folds_imports_and_compilation(draw):
    assert [title.split()[0] for title in boxes_in(draw(folded=WARM_UP))] == [
        "all", "python", "main", "[compile]", "[import]", "score"]
    assert "[import] (30 samples, 30.00%)" in boxes_in(draw(folded=WARM_UP))
    assert box_named(draw("--no-fold", folded=WARM_UP), "lower")


def test_flame_chart_keeps_the_order_of_lines(draw):
    boxes = boxes_in(draw("--flamechart", folded="m;b 1\nm;a 2\nm;a 1\nm;b 6\n"))
    assert [(title[:4], box["x"]) for title, box in list(boxes.items())[2:]] == [
        ("b (1", "1.0000%"), ("a (3", "10.8000%"), ("b (6", "40.2000%")]


def test_shares_under_focus_are_of_all_samples(draw):
    svg = draw("--focus", "spread")
    assert "all (300 samples, 30.00%)" in boxes_in(svg)
    assert "1,000 samples, 30.0% in focus" in svg


@pytest.mark.limit
@pytest.mark.parametrize("flag, value", [
    ("--colors", "pink"), ("--bgcolors", "#12"), ("--width", "99"), ("--width", "100001"),
    ("--height", "1"), ("--height", "1001"), ("--fontsize", "0.9"), ("--fontsize", "1001"),
    ("--fontsize", "nan"), ("--minwidth", "-1"), ("--factor", "0"), ("--fontwidth", "0"),
    ("--encoding", "EBCDIC")])
def test_bad_values_are_refused(hotline, flag, value):
    done = hotline.run("flamegraph", f"{flag}={value}", input=PROFILE, status=2)
    assert f"{flag}: " in done.stderr and f"'{value}'" in done.stderr


def test_bad_input_leaves_the_older_graph(hotline, workspace):
    (workspace / "graph.svg").write_text("older")
    assert "empty" in hotline.run("flamegraph", "-o", "graph.svg", input="", status=1).stderr
    assert (workspace / "graph.svg").read_text() == "older"


@only_chromium
@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.parametrize("width", [360, 1700])
def test_fits_the_window(show, width, scripts):
    page = show(width=width, scripts=scripts)
    boxes = page.driver.find_elements("css selector", ".box" if scripts else ".picture rect")
    assert 0.9 * width < max(box.rect["x"] + box.rect["width"] for box in boxes) < width
    assert len(boxes) == 11


def test_hover_gives_own_total_and_source(show, workspace):
    (workspace / "fit.py").write_text("\n" * 6 + "\treturn np.sum(a[a < 1])\n")
    page = show("--source", "fit.py=fit.py")
    assert page.hover("score") == {"Total": ["60.0%", "600 samples"],
                                   "Own": ["15.0%", "150 samples"]}
    assert page.text(".tooltip .current") == "7return np.sum(a[a < 1])"
    assert page.text(".tooltip .kind") == "My JIT code"
    assert page.hover("array_sum")["Total, all callers"] == ["60.0%", "600 samples"]


def test_zoom_and_back(show):
    page = show()
    whole = page.boxes()
    page.click("spread")
    assert page.boxes() == [("dgemm", 50), ("array_sum", 50), ("dot", 50), ("spread", 100),
                            ("main", 100), ("python", 100), ("all", 100)]
    page.click(page.find("button.reset"))
    assert page.boxes() == whole
    page.back()
    assert ("spread", 100) in page.boxes()


def test_search_counts_each_sample_once(show):
    page = show()
    page.press("/", "SUM")
    assert page.text("output") == "0.0% matched"
    page.press(ESCAPE, "/", "array_|^spread")
    assert page.text("output") == "75.0% matched"
    assert page.boxes(".match") == [("array_sum", 45), ("array_sum", 15), ("spread", 30)]
    page.press("(")
    assert page.text("output") == "not a regex"


@pytest.mark.parametrize("flags", [[], ["--reverse"]])
def test_callers_of_a_frame(show, flags):
    page = show(*flags)
    page.click("array_sum")
    page.click(page.find("button.callers"))
    assert sorted(page.boxes()) == sorted([
        ("callers of", 100), ("array_sum", 100), ("score", 75), ("spread", 25), ("main", 75),
        ("main", 25), ("python", 75), ("python", 25)])
    assert page.hover("spread") == {"Total": ["15.0%", "150 samples"],
                                    "Of array_sum": ["25.0%", "150 samples"]}


def test_only_my_code(show):
    page = show()
    page.click(page.find("button.mine"))
    assert page.boxes() == [("score", 60), ("spread", 30), ("main", 90), ("python", 100),
                            ("all", 100)]
    assert page.hover("score")["Own"] == ["60.0%", "600 samples"]


def test_only_my_code_keeps_the_marker_under_a_line_that_waited(show):
    page = show(folded=f"{MAIN};[meanwhile];run (stdlib/threading.py:9);score (fit.py:7) 10\n")
    page.click(page.find("button.mine"))
    assert [name for name, _ in page.boxes()] == ["score", "[meanwhile]", "main", "python", "all"]


def test_the_url_keeps_the_state(show):
    page = show()
    page.hover("dgemm")
    page.press("c", "m", "/", "main", ENTER)
    page.click("spread")
    before = page.boxes(), page.text("output")
    assert [name for name, _ in before[0]] == ["callers of", "dgemm", "spread", "main", "python"]
    page = show(fragment="#" + page.driver.current_url.partition("#")[2])
    assert (page.boxes(), page.text("output")) == before


@pytest.mark.parametrize("fragment", ["#zoom=9-4-2", "#zoom=1-0-999", "#callers=no&zoom=x%",
                                      "#zoom=99999999999.a"])
def test_a_stale_url_shows_the_whole_graph(show, fragment):
    assert len(show(fragment=fragment).boxes()) == 11


def test_keyboard(show):
    page = show()
    page.press(UP, UP, UP, UP)
    assert page.boxes(".selected") == [("score", 60)]
    page.press(RIGHT, ENTER)
    assert page.boxes(".selected") == [("spread", 100)]
    assert page.text(".tooltip h2") == "spread"
    page.press(ESCAPE, UP, UP, UP, LEFT, UP, DOWN)
    assert page.boxes(".selected") == [("exit", 10)]


def test_hostile_names_stay_text_in_the_page(show):
    page = show("--title", HOSTILE[2], folded="".join(f"r;{name} 1\n" for name in HOSTILE))
    assert page.text("h1") == HOSTILE[2]
    for name in HOSTILE:
        page.hover(name)
        assert page.text(".tooltip h2") == name
        page.press("c")
        page.driver.refresh()
        assert page.boxes()[1] == (name, 100)
        page.press(ESCAPE)
    assert page.driver.execute_script("return [window.broken, document.querySelector('img')]") \
        == [None, None]


def test_differential_keeps_vanished_stacks(show, hotline, workspace):
    (workspace / "before.folded").write_text("p;gone 400\np;kept 600\n")
    (workspace / "after.folded").write_text("p;kept 90\np;new 10\n")
    hotline.run("diff", "before.folded", "after.folded", "-o", "diff.svg")
    page = show().open(workspace / "diff.svg")
    assert page.boxes()[:3] == [("gone", 20), ("kept", 75), ("new", 5)]
    assert page.hover("gone")["Total"] == ["40.0% → 0.0%", "40 → 0 samples", "gone"]
    assert page.hover("kept")["Total"] == ["60.0% → 90.0%", "60 → 90 samples", "+50.0%"]


def test_the_narrowest_of_100000_stacks_can_be_found_and_reached(show, workspace):
    page = show(folded="".join(f"p;f{index:05};leaf{index:05} 1\n" for index in range(100_000)))
    assert len(page.boxes()) < 100
    page.press("/", "leaf54321", ENTER)
    assert page.text("output") == "0.001% matched"
    for _ in range(3):
        page.click(page.find(".match"))
    assert ("leaf54321", 100) in page.boxes()

    # libxml2 refuses text of over 10 MB in one piece.
    pieces = re.findall(r"<metadata.*", (workspace / "graph.svg").read_text())
    assert max(map(len, pieces)) < 2 << 20 < sum(map(len, pieces))


def test_a_very_deep_stack_opens_at_its_root(show):
    page = show(folded="p;" + "f;" * 5000 + "leaf 1\n")
    assert page.hover("p")["Total"] == ["100.0%", "1 sample"]
    assert len(page.boxes(".row:first-child .box")) == 1 and page.box("leaf")


def test_a_fold_opens_on_a_click_and_shows_what_matches_inside(show):
    page = show(folded=WARM_UP)
    assert page.boxes()[:3] == [("[compile]", 20), ("[import]", 30), ("score", 50)]
    page.press("/", "lower", ENTER)
    assert (page.text("output"), page.boxes(".match")) == ("15.0% matched", [("[compile]", 20)])
    page.click("[compile]")
    assert page.boxes()[:4] == [
        ("_find_and_load", 25), ("lower", 75), ("compile_extra", 100), ("[compile]", 100)]
    page.press(ESCAPE)
    assert page.box("[compile]") and not page.box("lower")


@pytest.mark.parametrize("flags", [[], ["--reverse"]])
def test_only_my_code_lights_the_lines_that_carry_a_match(show, flags):
    page = show(*flags)
    page.press("/", "arraymath", ENTER, "m")
    assert page.text("output") == "60.0% matched"
    assert page.boxes(".match") == [("score", 60), ("spread", 30)]
    assert "--matched: 75%" in page.box("score").get_attribute("style")


def test_callers_are_of_the_whole_function_or_of_a_search(show, hotline):
    other_line = SUM.replace("592", "600")
    folded = PROFILE + f"{MAIN};spread (fit.py:13)_[j];{other_line} 250\n"
    said = hotline.run("callers", "array_sum", "-", input=folded).stdout
    assert "850 samples (68.0%)" in said and re.search(r"29\.4% +20\.0% +spread \(fit.py:13", said)
    page = show(folded=folded)
    assert page.hover("array_sum")["Total, whole function"] == ["68.0%", "850 samples"]
    page.press("c")
    assert page.hover("array_sum")["Total"] == ["68.0%", "850 samples"]
    assert ("spread", 29) in page.boxes()

    page.press(ESCAPE, "/", "dgemm|array_sum", ENTER)
    page.click(page.find("button.callers"))
    assert page.hover("dgemm|array_sum")["Total"] == ["80.0%", "1,000 samples"]


def test_cpp_names_are_whole_and_can_be_searched_for(show):
    names = ["std::function<void (int)>::operator()(int)", "Foo::run(void (*)(int), int)",
             "void (anonymous namespace)::work<double>(double)"]
    page = show(folded="".join(f"app;{name} 1\n" for name in [*names, "f(int (*)()) (a (1).c:3)"]))
    assert {name for name, _ in page.boxes()} == {*names, "f(int (*)())", "app", "all"}
    page.press("/", names[1], ENTER)
    assert page.boxes(".match") == [(names[1], 25)]


@pytest.mark.parametrize("text, extra, share", [
    ("array_sum arraymath.py:592", "", "60.0%"), ("score (fit.py:7)", "", "60.0%"),
    ("[unknown]", "", "0.0%"), ("[unknown]", "python;[unknown] 250\n", "20.0%")])
def test_a_search_finds_what_was_meant(show, text, extra, share):
    page = show(folded=PROFILE + extra)
    page.press("/", text)
    assert page.text("output") == f"{share} matched"


def test_a_link_shows_the_same_frame_with_its_callees_or_says_that_it_is_gone(show):
    deep = "p;" + "".join(f"f{depth};" for depth in range(80)) + "target;callee;leaf 5\np;z 5\n"
    page = show(folded=deep)
    page.click("target")
    link = page.fragment
    page = show(folded="p;added;first 90\n" + deep, fragment=link)
    assert ("target", 100) in page.boxes()
    assert page.is_in_view(page.box("target")) and page.is_in_view(page.box("leaf"))
    page = show(folded=deep.replace("target", "other"), fragment=link)
    assert ("other", 50) in page.boxes() and "not here" in page.text(".notice")


def test_a_flame_chart_zooms_into_the_right_one_of_two_equal_boxes(show):
    page = show("--flamechart", folded="m;a;x 1\nm;b 1\nm;a;y 1\n")
    page.click(page.find(".row:nth-child(2) .box:last-child"))
    assert page.boxes()[:2] == [("y", 100), ("a", 100)]


def test_back_and_escape_go_one_step_at_a_time(show):
    page = show()
    views = []
    for name in ["main", "spread", "dot"]:
        views.append(page.boxes())
        page.click(name)
    zoomed = page.boxes()
    page.press("/", "gemm", ENTER)
    page.back()
    assert (page.text("output"), page.boxes()) == ("", zoomed)
    for view in reversed(views):
        page.press(ESCAPE)
        assert page.boxes() == view


def test_rounding_errors_are_no_change(show):
    page = show(folded="p;a 0.1 0.3\np;a;b 0.2 0\n")
    assert page.hover("a")["Total"][-1] == "unchanged"


@only_chromium
def test_on_a_phone_a_tap_shows_figures_and_a_second_zooms(show):
    page = show(width=390, height=800, phone=True)
    assert page.driver.execute_script("return [innerWidth, visualViewport.scale]") == [390, 1]
    assert page.box("score").rect["height"] >= 28
    page.tap("score")
    assert page.figures()["Total"] == ["60.0%", "600 samples"] and ("score", 60) in page.boxes()
    page.tap("score")
    assert ("score", 100) in page.boxes()

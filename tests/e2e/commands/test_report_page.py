"""The report page of `-o FILE.html`, in a browser, beside what the command line says."""

import base64
import gzip
import json
import re
import subprocess

import pytest

from harness import BUILD, DEBIAN_PYTHON, every
from harness.browser import ENTER, ESCAPE, RIGHT, TAB, UP, ReportPage, only_chromium


@pytest.fixture
def show(browser, hotline, workspace):
    """Opens the page of a made-up job. Any error of its script fails the test."""
    page = ReportPage(browser)

    def open_page(*flags, job=(4, 10, "plain"), **options):
        if job:
            subprocess.run([BUILD / "tests/probes/synthetic_job", *map(str, job),
                            workspace / "job.pb.gz"], check=True)
        hotline.run("convert", "job.pb.gz", "-o", "job.html", *flags)
        return page.open(workspace / "job.html", **options)

    yield open_page
    assert page.errors() == []


@pytest.fixture
def read(hotline):
    """What a reading command prints."""
    return lambda *words: hotline.run(*words, "job.pb.gz").stdout


def flags_of(page):
    """The command line's words for the span and the activities in the page's URL."""
    fields = re.findall(r"\b(from|to|without)=([^&]+)", page.fragment.replace("%2C", ","))
    return [f"--{name}={value}" for name, value in fields]


def assert_same_figures(page, read, *filters):
    flags = [*flags_of(page), *filters]
    report = read("report", *flags)
    samples = re.search(r"([\d,]+ samples?) of", report)[1]
    assert page.text(".amount").startswith(samples)

    lines = re.findall(r"^ *([\d.]+%)  \S+ \((job\.py:\d)\)", report.split("Your lines")[1], re.M)
    assert len(lines) >= 2
    assert sorted(page.heaviest()[:len(lines)]) == sorted((place, share) for share, place in lines)

    table = read("report", "--by", "activity", *flags)
    shown = {name: share for name, share in page.activities().items() if share[0] != "l"}
    assert {name: share for name, share in shown.items() if share != "0.0%"} == {
        name: share for share, name in re.findall(r"^ *([\d.]+%) .*?  ([a-z]+)\b", table, re.M)}

    margins = re.findall(r"^(.{6})  (.{5}%) +(\d) │", read("annotate", *flags).split("\nsite-")[0],
                         re.M)
    assert page.source() == {int(line): (own.strip(), total.strip())
                             for own, total, line in margins}

    # The graph: line 6 is a single box, and all of solve() stands on it.
    box = page.driver.find_element("xpath", "//*[contains(@class, 'box')][span='job.py:6']")
    assert page.hover(box)["Total"][0] == page.source()[6][1]


@pytest.mark.parametrize("mode", ["plain", "cycles", "wall"])
def test_figures_equal_the_command_lines(show, read, mode):
    page = show(job=(4, 10, mode))
    assert_same_figures(page, read)
    whole = page.heaviest()

    page.drag(0.2, 0.62)
    [start, end] = [float(flag.partition("=")[2]) for flag in flags_of(page)]
    assert (start, end) == pytest.approx((2, 6.2), abs=0.03)
    assert page.heaviest() != whole
    assert_same_figures(page, read)

    page.click(page.driver.find_element("xpath", "//button[span='compile']"))
    assert flags_of(page)[-1] == "--without=compile"
    assert_same_figures(page, read)

    # With --wall, the helper threads are idle in the span above, but not in this one.
    page = show(job=None, fragment="#from=-3.337")
    assert_same_figures(page, read)


@pytest.mark.full
def test_a_long_run_with_a_thinned_timeline_has_the_same_figures(show, read):
    page = show(job=(128, 100, "wide"), fragment="#from=31.7&to=77")
    assert "shares within it are estimates" in read("report", *flags_of(page))
    assert page.text(".scope .chip").endswith("estimated")
    assert_same_figures(page, read)
    page.click(page.find(".scope .chip"))
    assert_same_figures(page, read)


def test_filters_of_convert_hide_frames_but_leave_activities_right(show, read):
    page = show("--mine", "--from", "1.5")
    assert page.box("solve") and not page.box("dot") and not page.box("[compile]")
    assert_same_figures(page, read, "--mine", "--from=1.5")
    page.drag(0.5, 0.9)  # Times still count from the start of the run.
    assert float(flags_of(page)[0].partition("=")[2]) == pytest.approx(5.75, abs=0.03)
    assert_same_figures(page, read, "--mine")


def test_searches_and_callers_equal_the_command_lines(show, read):
    page = show(fragment="#from=4&to=9&search=dot")
    share = re.search(r"\(([\d.]+%)\) pass", read("callers", *flags_of(page), "dot"))[1]
    assert page.text("output") == f"{share} matched"
    page.click(page.find("button.callers"))
    assert page.hover("dot")["Total"][0] == share


def test_a_finding_leads_to_its_line_and_its_stacks(show, read):
    page = show()
    findings = json.loads(read("explain", "--json"))["findings"]
    assert page.texts(".findings .figure b") == [f"{each['share']:.1%}" for each in findings]
    assert every(each["advice"].replace("`", "") in page.text(".findings") for each in findings)

    card = f".findings li:nth-child({1 + [each['kind'] for each in findings].index('compile')})"
    page.click(page.find(f"{card} .line"))
    assert page.text(".marked .code").startswith("warm_up()")
    assert page.is_in_view(page.find(".marked"))
    page.click(page.find(f"{card} .stacks"))
    assert page.is_in_view(page.box("[compile]"))
    assert page.boxes() == [("[compile]", 100), ("<module>", 100), ("python", 100), ("all", 100)]
    assert page.hover("[compile]")["Total"] == ["20.0%", "800 samples"]


def test_the_url_keeps_the_view_and_back_undoes_a_step(show):
    def view():
        return page.text(".scope"), page.heaviest(), page.boxes(), page.texts(".marked")

    page = show()
    page.drag(0.4, 0.8)
    dragged = view()
    page.click(page.find(".heaviest .line"))
    page.click("dot")
    zoomed, link = view(), page.fragment
    assert zoomed != dragged
    page.back()
    page.back()
    assert view() == dragged
    page = show(job=None, fragment=link)
    assert view() == zoomed and page.is_in_view(page.box("dot"))


def test_the_timeline_tells_each_ranks_activity_and_the_memory(show):
    page = show()
    assert page.texts(".lane") == ["rank 0", "rank 1", "rank 2", "rank 3"]
    _, lanes, memory = page.driver.find_elements("css selector", "canvas")

    def figures_at(canvas, fraction, down=0):
        right = round((fraction - 0.5) * canvas.rect["width"])
        page.reach(page.find(".surface"))
        page.actions().move_to_element_with_offset(canvas, right, down).perform()
        return page.figures()

    assert figures_at(lanes, 0.2, down=27) == {"Cores busy": ["1.0"], "compile": ["100.0%"]}
    assert page.text(".plots .tooltip h2").endswith("rank 3")
    figures = figures_at(memory, 0.75)
    assert (figures["Cores busy"], figures["Memory"]) == (["4.0"], ["1.2 GB"])
    colours = page.driver.execute_script("""
        const {width} = arguments[0], context = arguments[0].getContext('2d');
        return [0.05, 0.2].map((at) => [...context.getImageData(at * width, 5, 1, 1).data]);
        """, lanes)
    assert colours == [[0x3F, 0xB8, 0xA0, 255], [0xC7, 0x7F, 0xDC, 255]]  # Import and compile.


def test_by_keyboard(show):
    page = show()
    page.driver.execute_script("document.querySelector('.top-bar button:nth-child(2)').focus()")
    page.press(ENTER, TAB, "3", TAB, "5", ENTER)
    assert page.text(".scope .chip") == "3 to 5 s"
    page.press(TAB, ENTER)
    assert page.fragment == "#from=3&to=5&without=python"
    page.press("/", ENTER, UP, UP, UP, RIGHT, ENTER)
    assert page.boxes()[0] == ("MPI_Barrier", 100)
    page.press(ESCAPE, ESCAPE)
    assert page.fragment == "#without=python"


@only_chromium
def test_on_a_phone(show):
    page = show(width=390, height=800, phone=True, dark=True)
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == 390
    assert page.find("body").value_of_css_property("background-color") == "rgba(21, 24, 30, 1)"
    left, width, y = page.driver.execute_script("""
        const {x, y, width} = arguments[0].getBoundingClientRect();
        return [x, width, y + 20];""", page.reach(page.find(".surface")))
    page.touch([(left + width * at, y) for at in (0.1, 0.2, 0.3)])
    assert page.wait_for(lambda: page.texts(".scope .chip")) == ["1 to 3 s"]
    assert page.heaviest() == [("job.py:5", "100.0%")]


@only_chromium
def test_the_root_stays_in_view_when_the_window_gets_lower(show):
    page = show(width=390, height=800, phone=True)
    page.emulate(390, 100, phone=True)
    page.settle()
    above, below = page.driver.execute_script("""
        const {scrollTop, scrollHeight, clientHeight} = arguments[0];
        return [scrollTop, scrollHeight - clientHeight - scrollTop];""", page.find(".chart"))
    assert above > 0 and below < 1


@only_chromium
def test_without_scripts_it_has_words_and_a_picture(show):
    page = show(scripts=False)
    assert "20.0%  <module> (job.py:5)   warm_up()" in page.find("pre").text
    assert "20.0%" in page.texts("p b")
    assert "[compile] (800 samples, 20.00%)" in page.texts("svg title")


@pytest.mark.parametrize("fragment, says", [
    ("#from=50", "None of your lines ran here"), ("#from=6&to=2", "None of your lines ran here"),
    ("#from=x&without=no&line=no", "4,000 samples"), ("#focus=no", "No samples are left to draw")])
def test_a_link_that_fits_nothing(show, fragment, says):
    assert says in show(fragment=fragment).text("main")


def test_users_text_stays_text_and_nothing_is_loaded(show, workspace):
    page = show()
    assert page.text("h1") == "mpirun python job.py <b>"
    assert '# </script><img src=x onerror=window.broken=1> & "so"' in page.text(".files")
    assert page.driver.execute_script("""return [window.broken, document.querySelector('img'),
        performance.getEntriesByType('resource')]""") == [None, None, []]


def test_a_profile_without_times_gets_the_rest_of_the_page(show, workspace):
    (workspace / "job.pb.gz").write_text("python;main (fit.py:3) 3\npython;main (fit.py:4) 1\n")
    page = show(job=None)
    assert "no times" in page.text(".time h2") and page.activities() == {"python": "100.0%"}
    assert page.heaviest() == [("fit.py:3", "75.0%"), ("fit.py:4", "25.0%")]
    assert page.text(".amount") == "4 samples"


def test_under_focus_shares_stay_those_of_all_samples(show, read):
    page = show("--focus", "solve", fragment="#from=5&without=python")
    assert "--focus" in page.text(".time h2")
    assert f"{page.heaviest()[0][1]}  solve" in read("report", "--focus", "solve")


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["--no-source"]])
def test_record_writes_the_page(hotline, browser, workspace, flags):
    script = workspace / "loop.py"
    script.write_text("import time\nwhile time.thread_time() < 1: sum(range(9999))  # secret\n")
    hotline.run("record", "-o", "run.html", *flags, "--", DEBIAN_PYTHON, script)
    page = ReportPage(browser).open(workspace / "run.html")
    assert page.heaviest()[0][0] == "loop.py:2" and page.texts("canvas")
    html = (workspace / "run.html").read_text()
    data = gzip.decompress(base64.b64decode(re.search(r'id="data">([^<]*)', html)[1])).decode()
    assert ("secret" in html, "secret" in data) == (not flags, not flags)

"""`%%hotline` in a real JupyterLab, in both browsers, and in the HTML that it exports."""

import json
import re
import secrets

import pytest

from harness import conda_program
from harness.browser import ENTER, ReportPage, start_browser

pytestmark = pytest.mark.full

CELLS = [
    "%load_ext hotline\nimport time\ndef spin():\n    end = time.thread_time() + 0.3\n"
    "    while time.thread_time() < end:\n        sum(range(20000))",
    "print('a line\\n' * 12)",
    "%%hotline\nspin()  # <b>",
    "%%hotline\nspin()",
]
SCROLLED = "return document.querySelector('.jp-Notebook .jp-WindowedPanel-outer').scrollTop"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request):
    with start_browser(request.param) as driver:
        yield ReportPage(driver)


class Lab:
    """A server on this machine that only this test can use."""

    def __init__(self, hotline, prefix, workspace):
        self.hotline, self.path = hotline, workspace / "cells.ipynb"
        self.environment = {"PYTHONPATH": str(prefix / "share/hotline/python")}
        self.token = secrets.token_hex()
        cells = [dict(cell_type="code", id=f"cell{index}", source=source, metadata={}, outputs=[],
                      execution_count=None) for index, source in enumerate(CELLS)]
        kernel = dict(name="python3", display_name="Python 3", language="python")
        self.path.write_text(json.dumps(dict(
            cells=cells, metadata=dict(kernelspec=kernel), nbformat=4, nbformat_minor=5)))

        log = workspace / "lab.log"
        with log.open("w") as output:
            self.server = self.jupyter(
                "lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0",
                f"--IdentityProvider.token={self.token}", "--expose-app-in-browser",
                "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
                "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", stderr=output)
        self.log = log

    def jupyter(self, *words, **options):
        return self.hotline.spawn([conda_program("jupyter"), "-m", "jupyter", *words],
                                  env=self.environment, **options)

    def finish(self, *words):
        child = self.jupyter(*words)
        stderr = child.communicate()[1]
        assert child.returncode == 0, stderr

    def run_cells_elsewhere(self):
        """That leaves a notebook with outputs, which nobody has trusted."""
        self.finish("execute", "--inplace", self.path)

    def visit(self, page, path):
        found = page.wait_for(lambda: re.search(r"127\.0\.0\.1:[1-9]\d*", self.log.read_text()))
        page.driver.set_window_size(1280, 900)
        page.driver.get(f"http://{found[0]}/{path}token={self.token}")

    def open(self, page):
        self.visit(page, "lab/tree/cells.ipynb?")
        page.wait_for(lambda: page.texts(".jp-Notebook .jp-Cell") and not page.texts("#main-logo"))


@pytest.fixture
def lab(hotline, prefix, workspace):
    lab = Lab(hotline, prefix, workspace)
    yield lab
    lab.server.terminate()  # It ends its kernels, which are in sessions of their own.
    lab.server.wait()


def command(page, name):
    page.driver.execute_async_script(
        "jupyterapp.commands.execute(arguments[0]).then(() => arguments[1]())", name)


def shown(page, selector):
    return [each for each in page.driver.find_elements("css selector", selector)
            if each.is_displayed()]


def pictures(page):
    """Those that are displayed, and that the browser could draw."""
    return [image for image in shown(page, ".jp-OutputArea img")
            if image.get_property("naturalWidth") > 0]


def wait_for_reports(page):
    for frame in page.wait_for(lambda: (all := shown(page, ".hotline-report"))[1:] and all):
        page.driver.switch_to.frame(frame)
        page.wait_for(lambda: page.texts(".box"))
        page.driver.switch_to.default_content()
    page.settle()


def test_a_cell_shows_the_live_report_and_nothing_twice(lab, page):
    lab.open(page)
    # Until the kernel has answered, JupyterLab drops a request to run cells.
    page.driver.execute_async_script("""
        const {sessionContext} = jupyterapp.shell.currentWidget;
        sessionContext.ready.then(() => sessionContext.session.kernel.info).then(arguments[0])""")
    page.wait_for(lambda: "Idle" in page.text("#jp-main-statusbar"))
    command(page, "notebook:run-all-cells")
    frames = page.wait_for(lambda: shown(page, ".hotline-report"))
    assert pictures(page) == []
    assert [text for text in shown(page, ".jp-OutputArea pre") if "spin" in text.text] == []

    page.driver.execute_script("arguments[0].scrollIntoView()", frames[0])
    page.driver.switch_to.frame(frames[0])
    page.wait_for(lambda: page.box("spin"))
    assert page.heaviest()[0][0] == "In[1]:6"
    page.find(".heaviest .stacks").send_keys(ENTER)
    assert page.text(".graph .chip").startswith("through In[1]:6")
    page.driver.switch_to.default_content()


def test_reports_do_not_scroll_the_notebook(lab, page):
    lab.run_cells_elsewhere()
    lab.finish("trust", lab.path)
    for _ in ["open", "reload"]:
        lab.open(page)
        wait_for_reports(page)
        assert page.driver.execute_script(SCROLLED) == 0
    command(page, "application:toggle-left-area")
    wait_for_reports(page)
    assert page.driver.execute_script(SCROLLED) == 0


def test_an_untrusted_notebook_has_a_picture_and_text(lab, page):
    lab.run_cells_elsewhere()
    lab.open(page)
    page.wait_for(lambda: pictures(page))
    assert page.texts("iframe") == []
    words = shown(page, ".jp-Cell:has(img) .jp-OutputArea")[0].text
    assert words.startswith("In[") and "spin()  # <b>" in words


@pytest.mark.parametrize("is_sanitised", [True, False])
def test_an_export_has_the_report_or_a_picture_and_text(lab, page, is_sanitised):
    lab.run_cells_elsewhere()
    lab.finish("nbconvert", "--to=html", f"--HTMLExporter.sanitize_html={is_sanitised}",
               # The export's own scripts would come from the internet.
               *(f"--HTMLExporter.{name}_url=" for name in ["mathjax", "require_js", "mermaid_js"]),
               lab.path)
    page.driver.get(lab.path.with_suffix(".html").as_uri())
    words = page.find("body").text
    assert "iframe" not in words and len(words) < 5000
    assert len(pictures(page)) == (2 if is_sanitised else 0)
    if is_sanitised:
        assert re.search(r"100\.0% +2 │ spin\(\)  # <b>|9\d\.\d% +2 │ spin\(\)  # <b>", words)
    else:
        wait_for_reports(page)

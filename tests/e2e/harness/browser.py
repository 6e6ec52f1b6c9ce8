"""Reads and drives a flame graph or a report page in headless Chromium or Firefox."""

import contextlib
import os
import re
import tempfile
from pathlib import Path

import pytest

from .machine import conda_program, program

# WebDriver's codes for these keys.
TAB, ENTER, ESCAPE = "\ue004\ue007\ue00c"
LEFT, UP, RIGHT, DOWN = "\ue012\ue013\ue014\ue015"

BROWSERS = ["chromium", pytest.param("firefox", marks=pytest.mark.full)]
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@contextlib.contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with tempfile.TemporaryDirectory(prefix="hotline-", ignore_cleanup_errors=True) as folder:
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     f"user-data-dir={folder}", *(["no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(f"--{flag}")
        service = webdriver.chrome.service.Service(program("chromedriver"))
        with webdriver.Chrome(service=service, options=options) as driver:
            yield driver


@contextlib.contextmanager
def firefox():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # It has nobody to call.
    with tempfile.TemporaryDirectory(prefix="hotline-", ignore_cleanup_errors=True) as folder:
        log = Path(folder) / "log"
        service = webdriver.firefox.service.Service(
            conda_program("geckodriver", "geckodriver"), log_path=str(log),
            env={**os.environ, "HOME": folder})
        with webdriver.Firefox(service=service, options=options) as driver, log.open() as lines:
            driver.log_lines = lines
            yield driver


def start_browser(name):
    return {"chromium": chromium, "firefox": firefox}[name]()


class GraphPage:
    def __init__(self, driver):
        self.driver = driver
        self.is_chromium = driver.name != "firefox"

    def open(self, path, fragment="", width=1200, height=700, **emulated):
        """Only Chromium can emulate: see emulate()."""
        self.driver.get("about:blank")
        if self.is_chromium:
            self.emulate(width, height, **emulated)
        elif emulated:
            raise ValueError(f"Firefox cannot emulate {emulated}")
        else:
            self.driver.set_window_size(width, height + 85)  # With its toolbars.
        self.driver.get(path.as_uri() + fragment)
        return self

    def emulate(self, width, height, scripts=True, phone=False, dark=False):
        scheme = dict(name="prefers-color-scheme", value="dark" if dark else "light")
        for command, arguments in [
            ("setScriptExecutionDisabled", dict(value=not scripts)),
            ("setTouchEmulationEnabled", dict(enabled=phone)),
            ("setEmulatedMedia", dict(features=[scheme])),
            ("setDeviceMetricsOverride",
             dict(width=width, height=height, deviceScaleFactor=1, mobile=phone)),
        ]:
            self.driver.execute_cdp_cmd(f"Emulation.{command}", arguments)

    def settle(self):
        """Waits until the browser has delivered its events and painted."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def wait_for(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait
        return WebDriverWait(self.driver, 120, poll_frequency=0.02).until(lambda _: condition())

    def enter_frame(self, name):
        """Goes into the page's frame, once that has its size and shows the named box."""
        self.driver.switch_to.frame(0)
        self.wait_for(lambda: self.box(name))
        self.settle()

    def back(self):
        """Presses Back, and waits for the page to hear of it."""
        self.driver.execute_async_script(
            "addEventListener('hashchange', () => arguments[0](), {once: true}); history.back()")

    @property
    def fragment(self):
        return self.driver.execute_script("return location.hash")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def is_in_view(self, element):
        """Whether its middle is in the window, and neither clipped nor covered."""
        return self.driver.execute_script("""
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));
            """, element)

    def boxes(self, selector=".box"):
        """(name, percentage of the width) of each box, from the top left."""
        return [tuple(box) for box in self.driver.execute_script("""
            const whole = document.querySelector('.sheet').getBoundingClientRect().width;
            return [...document.querySelectorAll(arguments[0])].map((box) => [
                box.firstChild?.textContent ?? '',
                Math.round(100 * box.getBoundingClientRect().width / whole)]);""", selector)]

    def box(self, name):
        return self.driver.execute_script("""
            return [...document.querySelectorAll('.box')]
                .find((box) => box.firstChild?.textContent === arguments[0]);""", name)

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def reach(self, target):
        """The element, or the box of that name, scrolled into the window if need be."""
        element = self.box(target) if isinstance(target, str) else target
        if not self.is_in_view(element):
            self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
            self.settle()
        return element

    def figures(self):
        """Of the tooltip, as {label: cells}."""
        rows = self.driver.execute_script("""
            return [...document.querySelectorAll('.tooltip:not([hidden]) tr')]
                .map((row) => [...row.children].map((cell) => cell.textContent));""")
        return {label: cells for label, *cells in rows}

    def hover(self, target):
        self.actions().move_to_element(self.reach(target)).perform()
        return self.figures()

    def click(self, target):
        self.actions().click(self.reach(target)).perform()

    def send(self, target, *kinds):
        """Gives a box these pointer events. In a frame, the driver's own pointer can miss it."""
        self.driver.execute_script("""
            const [box, kinds] = arguments;
            const {x, y, width, height} = box.getBoundingClientRect();
            const how = {bubbles: true, pointerType: 'mouse',
                         clientX: x + width / 2, clientY: y + height / 2};
            for (const kind of kinds) box.dispatchEvent(new PointerEvent(kind, how));
            """, self.reach(target), kinds)
        self.settle()

    def tap(self, target):
        """Needs phone=True. Returns once the page has had the click."""
        x, y = self.driver.execute_script("""
            window.tapped = new Promise((done) => addEventListener('click', done, {once: true}));
            const {x, y, width, height} = arguments[0].getBoundingClientRect();
            return [x + width / 2, y + height / 2];""", self.reach(target))
        self.touch([(x, y)])
        self.driver.execute_async_script("tapped.then(() => arguments[0]())")

    def touch(self, points):
        """Puts a finger on the first point, moves it through the others, and lifts it."""
        steps = [("touchMove" if i else "touchStart", [dict(x=x, y=y)])
                 for i, (x, y) in enumerate(points)]
        for kind, fingers in [*steps, ("touchEnd", [])]:
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                        dict(type=kind, touchPoints=fingers))

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def errors(self):
        """Those since the last call."""
        if self.is_chromium:
            return [entry["message"] for entry in self.driver.get_log("browser")]
        return re.findall(r"JavaScript error: (?:file|about:srcdoc).*",
                          self.driver.log_lines.read())


class ReportPage(GraphPage):
    def open(self, path, fragment="", width=1280, height=900, **emulated):
        super().open(path, fragment, width, height, **emulated)
        if emulated.get("scripts", True):
            self.wait_for(lambda: self.texts(".top-bar"))
        return self

    def drag(self, start, end):
        """Over the timeline, between two fractions of its width."""
        surface = self.reach(self.find(".surface"))
        first, last = (round((at - 0.5) * surface.rect["width"]) for at in (start, end))
        self.actions().move_to_element_with_offset(surface, first, 0).click_and_hold() \
            .move_to_element_with_offset(surface, last, 0).release().perform()

    def activities(self):
        """{name: share}"""
        return dict(zip(self.texts(".key span"), self.texts(".key b")))

    def heaviest(self):
        """(place, share) of each of the user's heaviest lines."""
        return list(zip(self.texts(".heaviest .where > :first-child"), self.texts(".heaviest b")))

    def source(self):
        """{line: (own, total)} of the lines that have samples."""
        cells = [self.texts(f".sampled td:nth-child({column})") for column in (1, 2, 4)]
        return {int(line): (own, total) for own, total, line in zip(*cells)}

"""Reads and drives a flame graph in headless Chromium."""

import contextlib
import os
import tempfile

import pytest

from .machine import program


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


class GraphPage:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, fragment="", width=1200, height=700, scripts=True):
        self.driver.get("about:blank")
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        self.resize(width, height)
        self.driver.get(path.as_uri() + fragment)
        return self

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", dict(
            width=width, height=height, deviceScaleFactor=1, mobile=False))

    def settle(self):
        """Waits until the browser has delivered its events and painted."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def enter_frame(self, name):
        """Goes into the page's frame, once that has its size and shows the named box."""
        from selenium.webdriver.support.wait import WebDriverWait
        self.driver.switch_to.frame(0)
        WebDriverWait(self.driver, 60).until(lambda _: self.box(name))
        self.settle()

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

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

    def hover(self, name):
        """Returns the tooltip's figures, {label: cells}."""
        self.actions().move_to_element(self.box(name)).perform()
        rows = self.driver.execute_script("""
            return [...document.querySelectorAll('.tooltip tr')]
                .map((row) => [...row.children].map((cell) => cell.textContent));""")
        return {label: cells for label, *cells in rows}

    def click(self, target):
        self.actions().click(self.box(target) if isinstance(target, str) else target).perform()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

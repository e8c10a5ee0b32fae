"""Start `motorlearn open`, and work its page in Chromium. The page's tests use this too."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
LAPTOP, WIDE = {"width": 1366, "height": 700}, {"width": 2200, "height": 1200}
PATIENCE = 120_000  # milliseconds; a learner may have to be compiled on a busy machine
expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def serving(folder, *arguments, python=sys.executable):
    """The server's process, and the address that it printed."""
    line = [python, "-m", "motorlearn", "open", *arguments, "--no-browser"]
    # NiceGUI changes its ways if it finds itself within pytest.
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    with subprocess.Popen(
        line, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server, next(text for text in server.stdout if text.startswith("http")).strip()
        finally:
            server.kill()


class Tab:
    """It finds each control by the name that a user sees."""

    def __init__(self, browser, address, screen=LAPTOP):
        self.page, self.faults, self.requests = browser.new_page(viewport=screen), [], []
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(address)
        self.page.wait_for_function("window.did_handshake")

    def view(self, name):
        self.page.get_by_role("tab", name=name).click()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def tick(self, name):
        self.page.get_by_role("checkbox", name=name).click()

    def fill(self, label, text, within=None):
        place = self.page.get_by_role("group", name=within) if within else self.page
        field = place.get_by_label(label, exact=True)
        field.fill(str(text))
        field.blur()

    def choose(self, label, *options, within=None):
        place = self.page.get_by_role("group", name=within) if within else self.page
        field = place.get_by_role("combobox", name=label, exact=True)
        field.locator("xpath=ancestor::label").click(position={"x": 5, "y": 5})
        for option in options:
            if field.is_editable():
                field.fill(option.partition(" (")[0])
            self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")
        expect(self.page.get_by_role("listbox")).to_have_count(0)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def chart(self, description):
        return self.page.locator(f'.nicegui-echart[aria-label*="{description}"]')

    def series(self, description, name):
        """The points of the first series of this name, once there is one."""
        find = """([description, name]) => {
            const box = document.querySelector(`.nicegui-echart[aria-label*="${description}"]`);
            const all = box && getElement(box).chart?.getOption()?.series;
            return all?.find((series) => series.name == name)?.data;
        }"""
        return self.page.wait_for_function(find, arg=[description, name]).json_value()

    def pixel(self, description, x, y):
        convert = """(box, point) => {
            const [x, y] = getElement(box).chart.convertToPixel("grid", point);
            return [x + box.getBoundingClientRect().left, y + box.getBoundingClientRect().top];
        }"""
        return self.chart(description).evaluate(convert, [x, y])

    def drag(self, description, start, end):
        mouse = self.page.mouse
        mouse.move(*self.pixel(description, *start))
        mouse.down()
        mouse.move(*self.pixel(description, *end), steps=4)
        mouse.up()

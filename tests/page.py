"""page.py CHECK FILE: opens an HTML report in headless Chromium, and uses it as a reader would."""
import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector, text=""):
        """The first that holds the text, scrolled into view."""
        found = self.until(lambda: next((each for each in self.all(selector) if text in each.text), None))
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def until(self, test):
        return WebDriverWait(self.browser, 40, poll_frequency=0.05).until(lambda _: test())

    def point(self, canvas, x, y):
        """Moves the mouse there, from the canvas's top left corner."""
        size = canvas.size
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(
            canvas, x - size["width"] // 2, y - size["height"] // 2)

    def pixels(self, canvas, colour):
        """Where the canvas has one of the style sheet's colours, right of the labels."""
        return self.until(lambda: self.browser.execute_script("""
            const [canvas, name] = arguments, found = [];
            const wanted = parseInt(getComputedStyle(document.body).getPropertyValue(`--${name}`).trim().slice(1), 16);
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            for (let at = 0; at < data.length / 4; at++)
                if ((data[4 * at] << 16 | data[4 * at + 1] << 8 | data[4 * at + 2]) === wanted)
                    found.push([at % canvas.width, Math.floor(at / canvas.width)]);
            return found.filter(([x]) => x > 170).sort((a, b) => a[0] - b[0] || a[1] - b[1]);""", canvas, colour))

    def shown_time(self, section):
        words = self.until(lambda: self.all(f"#{section} .axis canvas")[0].get_attribute("aria-label")).split()
        return int(words[1]), int(words[3])

    def after(self, action):
        """The time that the timeline shows once the action has changed it."""
        before = self.shown_time("timeline")
        action()
        self.until(lambda: self.shown_time("timeline") != before)
        return self.shown_time("timeline")

    def column(self, table, index):
        rows = f"#table-{table} > div > .grid > table > tbody > tr"
        return [cell.text for cell in self.all(f"{rows} > td:nth-child({index})")]


def check_waits(page):
    """Of tests/programs/lock_blame.c."""
    page.one("#findings summary", "table_lock").find_element(By.TAG_NAME, "span").click()
    page.one("#findings .stack", "lock_blame.c:")

    canvas = page.one(".lanes canvas")
    page.pixels(canvas, "path")
    waiting = page.pixels(canvas, "lock")
    page.point(canvas, *waiting[len(waiting) // 2]).click().perform()
    assert "for lock table_lock" in page.one("#tip").text
    waiter, holder = (stack.text for stack in page.all(".chosen .stack"))
    assert waiter.startswith("blocked_waiter") and holder.startswith("slow_holder"), (waiter, holder)

    start, end = page.shown_time("timeline")
    zoomed = page.after(page.one("#timeline button", "+").click)
    assert abs(2 * (zoomed[1] - zoomed[0]) - (end - start)) < 5 and page.shown_time("heap") == zoomed
    panned = page.after(page.point(canvas, 600, 5).click_and_hold().move_by_offset(-100, 0).release().perform)
    assert panned[0] > zoomed[0] and abs((panned[1] - panned[0]) - (zoomed[1] - zoomed[0])) < 5
    closer = page.after(page.point(canvas, 600, 5).double_click().perform)
    assert panned[0] < closer[0] < closer[1] < panned[1]
    assert page.after(page.one("#timeline button", "Whole run").click) == (start, end)

    page.one("#flames button", "Lock waits caused").click()
    page.one(".flame .node", "slow_holder")

    assert page.column("locks", 2)[0] == "table_lock"
    page.one("#table-locks th button", "taken").click()
    assert page.column("locks", 2)[0] == "quiet_lock"
    page.one("#table-locks th button", "taken").click()
    assert page.column("locks", 2)[-1] == "quiet_lock"
    page.one("#table-locks tr", "table_lock").send_keys(Keys.ENTER)
    page.one("#table-locks .details tr", "slow_holder").click()
    page.one("#table-locks .details .stack", "tests/programs/lock_blame.c:")


def check_heap(page):
    """Of tests/programs/heap_sites.c."""
    page.one("#flames button", "Allocations").click()
    assert "In all: 100,070" in page.one("#flames .note").text
    page.one("#flames button", "Bytes allocated").click()
    page.one(".flame .node", "churn").click()
    assert "churn: 6.10 MiB (11%)" in page.one("#flames .note").text
    assert page.one(".flame .node", "churn").size["width"] == page.one(".flame .node", "main").size["width"]
    page.one("#flames button", "Reset zoom").click()
    page.one("#flames input").send_keys("HOLD_")
    assert [node.text for node in page.all(".flame .match")] == ["hold_peak"]
    assert "Matches: 47.7 MiB (89%)" in page.one("#flames .note").text

    canvas = page.one(".plot canvas")
    top = min(page.pixels(canvas, "heap"), key=lambda pixel: pixel[1])
    assert top[1] < canvas.size["height"] / 2
    page.point(canvas, canvas.size["width"] - 3, 50).perform()
    assert "Heap " in page.one("#tip").text
    page.one("#heap .tiles div", "Leaked at exit\n9.77 KiB")
    page.one("#heap button", "Leaks").click()
    page.one("#heap tr", "leak_ten").click()
    page.one("#heap .details tr", "main")


def check_matrix(page):
    """Of tests/programs/mpi/ring.c, on three ranks."""
    canvas = page.one(".matrix canvas")
    page.pixels(canvas, "accent")
    cell = (canvas.size["width"] - 44) // 3
    page.point(canvas, 44 + cell + 20, 44 + 20).perform()
    assert page.one("#tip").text.startswith("Rank 0 to rank 1\nmessages: 100\nbytes: 3.91 KiB"), page.one("#tip").text
    page.point(canvas, 44 + 20, 44 + cell + 20).perform()
    assert page.one("#tip").text.startswith("Rank 1 to rank 0\nmessages: 0")
    page.pixels(page.one(".lanes canvas"), "mpi")
    page.one("#mpi tr", "MPI_")


def check_text(page):
    """Of a program whose argument, and whose file's name, are markup."""
    assert "</script><img src=x onerror=alert(1)><!--" in page.one("h1").text and "\\xff" in page.one("h1").text
    page.one("#heap tr", "<b>&amp;.c")
    assert not page.all("img, b")


def check_without_plots(page):
    assert "built without the d3 library" in page.one("#timeline").text
    page.one(".flame .node", "hold_peak")


def browser_open():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync "
                 "disable-component-update window-size=1280,900").split():
        options.add_argument(f"--{flag}")
    # The sandbox cannot start as root or without user namespaces. The only page is our own file.
    options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def main(check, path):
    with browser_open() as browser:
        browser.get(Path(path).resolve().as_uri())
        try:
            globals()[f"check_{check}"](Page(browser))
        finally:
            log = [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
            assert not log, log
        assert not browser.execute_script("return performance.getEntriesByType('resource').length")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Real Chromium, for the tests and benchmarks of the pages."""
import os
import shutil
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import wait_until

OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync",
           "--disable-quic", "--no-first-run", "--no-proxy-server",
           "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")


class Browser(webdriver.Chrome):
    def open(self, path, fragment=""):
        """Loads a page afresh, and waits until it is drawn."""
        self.get("about:blank")
        self.get(f"{path.as_uri()}#{fragment}")
        wait_until(lambda: self.find_elements(By.TAG_NAME, "main") or self.check_log(),
                   "the page is built")
        self.settle()

    def settle(self):
        """Waits until the last change is drawn. Fails if the page has logged an error."""
        wait_until(lambda: self.execute_script("return !('busy' in document.body.dataset)")
                   or self.check_log(), "the page is drawn")
        self.check_log()

    def go(self, tab, state=None):
        """Follows a link within the open page, which is quicker than loading it."""
        self.execute_script("""const before = location.hash;
            const changed = new Promise((done) => addEventListener("hashchange", done));
            location.hash = arguments[0];
            if (location.hash !== before) await changed;""",
                            urlencode({"tab": tab, **(state or {})}))
        self.settle()

    def back(self):
        self.execute_script("""await new Promise((done) => {
            addEventListener("popstate", done); history.back(); })""")
        self.settle()

    def state(self):
        """The keys in the URL, once that has caught up with the page."""
        wait_until(lambda: self.execute_script("return !('unsaved' in document.body.dataset)"),
                   "the URL is written")
        return dict(parse_qsl(urlsplit(self.current_url).fragment))

    def check_log(self):
        errors = [entry["message"][-300:] for entry in self.get_log("browser")
                  if entry["level"] == "SEVERE"]
        assert not errors, errors

    def one(self, selector):
        return self.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)


@contextmanager
def chromium(width=1280, height=800):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for argument in ("--headless", "--disable-gpu", f"--window-size={width},{height}", *OFFLINE):
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # it does not start as root otherwise
    browser = Browser(options=options, service=Service(shutil.which("chromedriver")))
    try:
        yield browser
    finally:
        browser.quit()

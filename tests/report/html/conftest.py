"""Headless Chromium, or the Firefox whose path is in MTGAUGE_FIREFOX."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from mtgauge.cli import main


@pytest.fixture(scope="module")
def browser_tab():
    firefox, chromium = os.environ.get("MTGAUGE_FIREFOX"), shutil.which("chromium")
    if not (firefox or chromium):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        if firefox:
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=firefox,
                firefox_user_prefs={"network.dns.disabled": True},
            )
        else:
            offline_flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
            browser = playwright.chromium.launch(executable_path=chromium, args=offline_flags)
        yield browser.new_page()


@pytest.fixture
def open_page(browser_tab, tmp_path):
    """Return a function that opens a page. The test fails if the page logs an error or makes a request."""
    path, events = tmp_path / "page.html", []

    def record_event(event):
        events.append(str(getattr(event, "url", event)).partition("#")[0])

    def open_page(*arguments, html=None, fragment=""):
        if html:
            path.write_text(html, encoding="utf-8")
        elif arguments:
            assert main([*map(str, arguments), "--html", str(path)]) == 0
        if fragment:
            browser_tab.goto("about:blank")
        browser_tab.goto(path.as_uri() + (f"#{fragment}" if fragment else ""))
        browser_tab.wait_for_selector("#count:not(:empty), figure")
        return browser_tab

    for event_name in ("pageerror", "console", "request"):
        browser_tab.on(event_name, record_event)
    yield open_page
    for event_name in ("pageerror", "console", "request"):
        browser_tab.remove_listener(event_name, record_event)
    assert set(events) <= {path.as_uri()}

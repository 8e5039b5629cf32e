"""Headless Chromium that reaches only loopback. Tests get it from the fixture `tab`:

with processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0") as server:
    page = tab(server.http_url)
"""

import contextlib
import shutil
from collections.abc import Iterator
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Request, sync_playwright

FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium")
    if not path:
        raise RuntimeError("chromium is not on the PATH; on Debian, apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        with contextlib.closing(browser):
            yield browser


class Tab:
    """A page with its own cookies and storage, which notes in `faults` what no page may do."""

    def __init__(self, browser: Browser, origin: str, **options: Any) -> None:
        self.faults: list[str] = []
        self._origin = origin
        self.page = browser.new_page(base_url=origin, ignore_https_errors=True, **options)
        self.page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))
        self.page.on("dialog", lambda dialog: self.faults.append(f"dialog: {dialog.message}"))
        self.page.on("console", self._check_message)
        self.page.context.on("request", self._check_request)

    def _check_message(self, message: ConsoleMessage) -> None:
        # Chromium itself logs each refusal, such as that of a wrong password.
        is_refusal = "the server responded with a status of 4" in message.text
        if message.type == "error" and (not is_refusal or "status of 404" in message.text):
            self.faults.append(f"logged: {message.text} at {message.location['url']}")

    def _check_request(self, request: Request) -> None:
        if not request.url.startswith((f"{self._origin}/", f"blob:{self._origin}/", "data:")):
            self.faults.append(f"outside request: {request.url}")

"""A Superset on loopback, and a browser that is logged in to it and reaches nothing else."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from interop import browser, dialect, toolchain

BIN = Path(sys.executable).parent
WAIT_MS = 240_000


def environment(home: Path) -> dict[str, str]:
    return {
        **os.environ,
        "SUPERSET_HOME": str(home),
        "SUPERSET_SECRET_KEY": (home / "key").read_text(),
        "SCARF_ANALYTICS": "false",
        "PYTHONPATH": str(dialect.install()),
    }


def initialise(home: Path) -> None:
    """Makes Superset's own database and an administrator, which takes a minute."""
    (home / "key").write_text(secrets.token_hex())
    (home / "password").write_text(password := secrets.token_hex())
    admin = "--username admin --firstname A --lastname A --email admin@example.org --password"
    for command in ["db upgrade", f"fab create-admin {admin} {password}", "init"]:
        subprocess.run([BIN / "superset", *command.split()], env=environment(home), check=True)


class Superset:
    def __init__(self, page: Page, password: str) -> None:
        self.page = page
        page.set_default_timeout(WAIT_MS)
        page.goto("/login/")
        page.fill("input#username", "admin")
        page.fill("input#password", password)
        page.click("[type=submit]")
        page.wait_for_url("**/welcome/")
        self.headers: dict[str, str] = {"Referer": page.url}
        self.headers["X-CSRFToken"] = self.api("security/csrf_token/")["result"]

    def api(self, path: str, **body: Any) -> Any:
        """Calls the API that Superset's pages call; with a body, by POST."""
        response = self.page.request.fetch(
            f"/api/v1/{path}",
            method="POST" if body else "GET",
            data=body or None,
            headers=self.headers,
            timeout=WAIT_MS,
        )
        if not response.ok:
            raise RuntimeError(f"{path}: {response.status} {response.text()}")
        return response.json()


@contextlib.contextmanager
def running(home: Path) -> Iterator[Superset]:
    fresh = toolchain.cached("superset", [Path(__file__).with_name("requirements.txt")], initialise)
    shutil.copytree(fresh, home)
    with contextlib.ExitStack() as stack:
        # Requests wait on this socket until Superset has started.
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        command = [BIN / "gunicorn", "--threads=4", "--timeout=0", "--no-control-socket"]
        server = subprocess.Popen(
            [*map(str, command), f"--bind=fd://{listener.fileno()}", "superset.app:create_app()"],
            env=environment(home),
            pass_fds=[listener.fileno()],
        )
        stack.enter_context(server)
        stack.callback(server.terminate)
        page = stack.enter_context(browser.chromium()).new_page(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}",
            viewport={"width": 1600, "height": 1000},
        )
        yield Superset(page, (home / "password").read_text())

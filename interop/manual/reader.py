"""Types a page's examples. The package's docstring has the rules."""

import contextlib
import io
import os
import re
import select
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from interop import processes, toolchain
from interop.manual.pages import Block, Page

SECONDS = 120
FLIGHT, HTTP = "127.0.0.1:32010", "127.0.0.1:8080"
BUILD_TOOLS = re.compile(
    r"^(\w+=\S* )*(go|make|pip|python3?|docker|git|tar|sudo|sha256sum|shasum|\.ci/run)\b", re.M
)
OTHER_HOST = re.compile(
    rf"\b(s3|oss|https?|grpc|grpc\+tls|flightd|flightsql|arrow-flight-sql)://(?!{FLIGHT}|{HTTP})\S*"
)
SERVE = re.compile(r"^(flightd serve(?! --help)(?:\\\n|[^\n#&])*).*\n", re.M)
FOLLOW = re.compile(r"^(SELECT [^;]*\bpaimon_follow\([^;]*;).*\n", re.M)
SALES = """id,day,city,amount
1,2026-03-01,Lyon,12.50
2,2026-03-01,Osaka,30.00
3,2026-03-02,Lyon,7.25
"""
PICTURE = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"


class ExampleError(Exception):
    """An example failed, or printed something else than its page shows."""


def read(page: Page, directory: Path) -> None:
    """Runs a page's examples in an empty directory."""
    blocks = [block for block in page.blocks() if is_typed(block)]
    if not blocks:
        return
    with contextlib.closing(Reader(directory)) as reader:
        for block in blocks:
            try:
                reader.type(block)
            except Exception as error:
                raise ExampleError(f"{page.path.name}:{block.line}: {error}") from error


def is_typed(block: Block) -> bool:
    if block.excuse or (block.language == "sh" and BUILD_TOOLS.search(block.code)):
        return False
    return bool(block.file_name) or block.language in ("sql", "python", "java", "sh")


def matches(shown: str, printed: str) -> bool:
    def plain(text: str) -> str:
        return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())

    pattern = ".*".join(map(re.escape, plain(shown).split("...")))
    return re.fullmatch(pattern, plain(printed), re.DOTALL) is not None


class Reader:
    """A directory, a server and a Python session."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._names: dict[str, Any] = {"__name__": "__main__"}
        self._servers = contextlib.ExitStack()
        (directory / "sales.csv").write_text(SALES)
        (directory / "photos").mkdir()
        for name in ("cat.gif", "dog.gif"):
            (directory / "photos" / name).write_bytes(PICTURE)
        self._serve("flightd serve --demo --warehouse warehouse")

    def close(self) -> None:
        self._servers.close()

    def type(self, block: Block) -> None:
        if block.file_name:
            file = self._directory / block.file_name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block.code)
            return
        if host := OTHER_HOST.search(block.code):
            raise ExampleError(f"{host[0]} is not the page's server")
        run = {"sql": self._sql, "python": self._python, "java": self._java, "sh": self._sh}
        printed = run[block.language](block.code)
        shown = block.output
        if not shown and block.language in ("python", "java"):
            shown = "\n".join(re.findall(r"(?:#|//) prints (.*)", block.code))
        if shown and not matches(shown, printed):
            raise ExampleError(f"the page shows\n{shown}\nbut the example printed\n{printed}")

    def _sql(self, code: str) -> str:
        printed = ""
        for i, part in enumerate(FOLLOW.split(code)):
            command = [str(toolchain.flightd()), "sql", "--server", self._server.url, "-c", part]
            if i % 2:
                printed += self._follow(command)
            elif part.strip():
                printed += self._run(command)
        return printed

    def _python(self, code: str) -> str:
        program = compile(self._addressed(code), "<example>", "exec")
        with (
            self._deadline(),
            contextlib.chdir(self._directory),
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            exec(program, self._names)
        return printed.getvalue()

    def _java(self, code: str) -> str:
        (self._directory / "Example.java").write_text(self._addressed(code))
        return self._run([*toolchain.java(), "Example.java"])

    def _sh(self, code: str) -> str:
        *served, rest = SERVE.split(code)
        for before, serve in zip(served[::2], served[1::2], strict=True):
            self._serve(serve, before)
        if not rest.strip():
            return ""
        if "paimon_follow" in rest:
            return self._follow(self._bash("exec " + self._addressed(rest)))
        return self._run(self._bash(self._addressed(rest)))

    def _serve(self, command: str, before: str = "") -> None:
        self._servers.close()
        # The last of two flags counts, so no example listens beyond loopback.
        script = f"{before}exec {command} --listen 127.0.0.1:0 --http 127.0.0.1:0"
        self._server = self._servers.enter_context(processes.Server(*self._bash(script)))
        self._http = self._server.wait_for(r"https?://(127\.0\.0\.1:\d+)\D")

    def _bash(self, script: str) -> list[str]:
        home = shlex.quote(str(self._directory))
        path = shlex.quote(f"{toolchain.flightd().parent}{os.pathsep}{os.environ['PATH']}")
        prelude = f"cd {home}; export HOME={home} TMPDIR={home} PATH={path}\n"
        return ["bash", "-e", "-o", "pipefail", "-c", prelude + script]

    def _addressed(self, code: str) -> str:
        return code.replace(FLIGHT, self._server.url.partition("://")[2]).replace(HTTP, self._http)

    def _run(self, command: list[str]) -> str:
        done = subprocess.run(
            command,
            cwd=self._directory,
            input="",
            capture_output=True,
            errors="replace",
            timeout=SECONDS,
            start_new_session=True,  # so that no prompt reaches the terminal
        )
        if done.returncode:
            raise ExampleError(f"exit status {done.returncode}: {done.stderr}")
        return done.stdout

    def _follow(self, command: list[str]) -> str:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
            assert process.stdout
            select.select([process.stdout], [], [], SECONDS)
            process.send_signal(signal.SIGINT)
            printed, complaint = process.communicate()
        if process.returncode or not printed:
            raise ExampleError(f"exit status {process.returncode}: {complaint or 'no output'}")
        return printed

    @contextlib.contextmanager
    def _deadline(self) -> Iterator[None]:
        """Ends the server, and so the call, if an example waits for it too long."""
        timer = threading.Timer(SECONDS, self._server.process.kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

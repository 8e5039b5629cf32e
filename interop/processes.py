"""Child processes: Flight servers on loopback, and Java programs that answer JSON requests."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Self

from interop import toolchain

START_SECONDS = 60
STATEMENT_LINE = re.compile('msg=statement |"msg":"statement"')


class Child:
    """A process that ends with its `with` block."""

    process: subprocess.Popen[bytes]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self.process:
            self.process.kill()


class Server(Child):
    """A Flight server that prints its URL once it accepts connections."""

    def __init__(self, *command: str | Path) -> None:
        # Output goes to a file, so that a server never waits for someone to read it.
        self._output, path = tempfile.mkstemp()
        os.unlink(path)
        self._log, path = tempfile.mkstemp()
        os.unlink(path)
        self.process = subprocess.Popen(
            command, stdout=self._output, stderr=self._log, cwd=toolchain.ROOT
        )
        try:
            self.url = self.wait_for(r"(grpc(?:\+tls)?://127\.0\.0\.1:\d+)\D")
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        os.close(self._output)
        with open(self._log, errors="replace") as log:
            log.seek(0)
            sys.stderr.writelines(line for line in log if not STATEMENT_LINE.search(line))

    @property
    def jdbc_url(self) -> str:
        return self.url.replace("grpc://", "jdbc:arrow-flight-sql://") + "?useEncryption=false"

    @property
    def http_url(self) -> str:
        """The origin of a server that was given --http."""
        return self.wait_for(r"(https?://127\.0\.0\.1:\d+)\D")

    def output(self) -> str:
        return os.pread(self._output, 1 << 20, 0).decode()

    def log(self) -> str:
        return os.pread(self._log, os.fstat(self._log).st_size, 0).decode()

    def wait_for(self, pattern: str) -> str:
        """Waits for the pattern in the server's output, and returns its first group."""
        deadline = time.monotonic() + START_SECONDS
        while not (match := re.search(pattern, self.output())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not print {pattern}, but: {self.output()!r}")
            time.sleep(0.01)
        return match[1]


def flightd(*flags: str | Path) -> Server:
    """Starts `flightd serve` on a free port."""
    return Server(toolchain.flightd(), "serve", "--listen", "127.0.0.1:0", *flags)


class JavaError(Exception):
    """An exception in a Java program."""


class Java(Child):
    """A Java program; Requests.java describes the protocol."""

    def __init__(self, main_class: str, argument: str | Path, *flags: str) -> None:
        command = [*toolchain.java(), *flags, main_class, str(argument)]
        # Java spells file names in the locale's encoding, and partition folders need all Unicode.
        environment = {**os.environ, "LC_ALL": "C.UTF-8"}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )

    def call(self, operation: str, **arguments: object) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(json.dumps({"operation": operation, **arguments}).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        if not line:
            raise JavaError(f"Java exited with status {self.process.wait()}")
        reply = json.loads(line)
        if "error" in reply:
            raise JavaError(reply["error"])
        return reply["result"]


def catalogs_file(hub: Server, warehouse: Path) -> Path:
    """Writes a file for --catalogs, in which "hub" is the REST catalog of an open server."""
    options = {
        "metastore": "rest",
        "uri": hub.wait_for(r"(http://127\.0\.0\.1:\d+)\D"),
        "token.provider": "bear",
        "token": "unasked",
        "warehouse": "paimon",
        "allowed-locations": str(warehouse),
    }
    file = warehouse.with_name("catalogs.json")
    file.write_text(json.dumps({"hub": options}))
    return file

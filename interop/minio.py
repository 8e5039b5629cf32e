"""MinIO on loopback with fixed test keys, and a proxy that counts, delays and spoils requests."""

import collections
import contextlib
import http.client
import http.server
import os
import random
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from interop import processes, toolchain

PACKAGE = "minio-server=2025.01.20.14.49.07"
ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"
BUCKET = "lake"
# The variables under which a client uses the test keys, and looks nowhere else for any.
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": ACCESS_KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    "AWS_SESSION_TOKEN": "",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def binary() -> Path:
    """Installs MinIO from conda-forge."""

    def install(folder: Path) -> None:
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        toolchain.run(*create, "--prefix", folder / "env", PACKAGE)

    return toolchain.cached(PACKAGE.replace("=", "-"), [], install) / "env/bin/minio"


def options(endpoint: str) -> dict[str, str]:
    """Returns Paimon's catalog options for a store."""
    return {
        "s3.endpoint": endpoint,
        "s3.access-key": ACCESS_KEY,
        "s3.secret-key": SECRET_KEY,
        "s3.region": "us-east-1",
        "s3.path.style.access": "true",
    }


def flightd(endpoint: str, warehouse: str, *flags: str | Path, **env: str) -> processes.Server:
    """Starts `flightd serve` on a warehouse such as s3://lake/name."""
    variables = [f"{name}={value}" for name, value in {**ENVIRONMENT, **env}.items()]
    serve = ["serve", "--listen", "127.0.0.1:0", "--warehouse", warehouse]
    serve += ["--storage-option", f"s3.endpoint={endpoint}"]
    return processes.Server("env", *variables, toolchain.flightd(), *serve, *flags)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Minio(processes.Child):
    """A store in a folder, with the bucket BUCKET."""

    def __init__(self, folder: Path) -> None:
        (folder / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        environment = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [str(binary()), "server", "--quiet", "--address", self.address, "data"]
        self.process = subprocess.Popen(command, env=environment, cwd=folder, stdout=2)
        deadline = time.monotonic() + processes.START_SECONDS
        while not self._is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError("MinIO did not start")
            time.sleep(0.05)

    def _is_ready(self) -> bool:
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=5)) as connection:
            try:
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == 200
            except OSError:
                return False


# What the proxy can do to a request: answer 503 in the store's place, pass it on and then answer
# 500 or hang up, hang up halfway through the reply, or pause there.
FAULTS = ("refuse", "fail", "drop", "cut", "slow")
SLOW_SECONDS = 0.05
Chooser = Callable[[str, str], str | None]


def random_faults(rate: float, seed: int) -> Chooser:
    """Spoils that share of all requests."""
    generator = random.Random(seed)
    return lambda method, path: generator.choice(FAULTS) if generator.random() < rate else None


class Proxy(http.server.ThreadingHTTPServer):
    """Stands before a store. `choose` maps a method and a path to one of FAULTS, or to None."""

    request_queue_size = 512

    def __init__(self, store: Minio, delay: float = 0, choose: Chooser | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.store, self.delay, self.choose = store, delay, choose
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[tuple[str, str]] = []
        self.faults: list[str] = []

    def counts(self) -> collections.Counter[str]:
        """Counts `requests` by method, with listings as LIST."""
        return collections.Counter("LIST" if "list-type=" in p else m for m, p in self.requests)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self.upstream = http.client.HTTPConnection(self.server.store.address, timeout=60)
        with contextlib.closing(self.upstream), contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments: Any) -> None:
        pass

    def relay(self) -> None:
        proxy = self.server
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        proxy.requests.append((self.command, self.path))
        fault = proxy.choose(self.command, self.path) if proxy.choose else None
        if fault:
            proxy.faults.append(fault)
        time.sleep(proxy.delay)
        if fault == "refuse":
            self.answer(503, [("Content-Length", "0")])
            return
        self.upstream.request(self.command, self.path, body or None, dict(self.headers))
        reply = self.upstream.getresponse()
        data = reply.read()
        if reply.status >= 400 and body:  # the store hangs up on a body that it did not read
            self.upstream.close()
        if fault == "drop":
            raise ConnectionError
        if fault == "fail":
            self.answer(500, [("Content-Length", "0")])
            return
        headers = [(k, v) for k, v in reply.getheaders() if k.lower() != "transfer-encoding"]
        if reply.getheader("Content-Length") is None:
            headers.append(("Content-Length", str(len(data))))
        self.answer(reply.status, headers)
        half = len(data) // 2 if fault else 0
        self.wfile.write(data[:half])
        if fault == "cut":
            raise ConnectionError
        if fault == "slow":
            time.sleep(SLOW_SECONDS)
        self.wfile.write(data[half:])

    def answer(self, status: int, headers: list[tuple[str, str]]) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

"""Certificates, users, a mock OIDC issuer and a server that uses them.

with SecuredServer(tmp_path, "--warehouse", warehouse) as server:
    password = server.users.add("ada", "write:shop.*")
    token = server.users.token("ada")
    connection = server.adbc(username="ada", password=password)
"""

import base64
import json
import secrets
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from adbc_driver_flightsql import DatabaseOptions, dbapi
from pyarrow import flight

from interop import processes, toolchain

# A server looks at its users file and certificates twice a second.
RELOAD_SECONDS = 0.55


def openssl(*arguments: str | Path, stdin: bytes = b"") -> bytes:
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


@dataclass
class KeyPair:
    """PEM files; the key is in PKCS #8."""

    cert: Path
    key: Path


class Authority:
    """A certificate authority whose files are in a folder."""

    def __init__(self, folder: Path, name: str = "authority") -> None:
        self._folder = folder
        self._own = self._make(name, "-addext", "keyUsage=critical,keyCertSign")
        self.cert = self._own.cert

    def _make(self, name: str, *arguments: str | Path) -> KeyPair:
        pair = KeyPair(self._folder / f"{name}.crt", self._folder / f"{name}.key")
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files: list[str | Path] = ["-keyout", pair.key, "-out", pair.cert]
        openssl("req", "-x509", "-days", "2", "-subj", f"/CN={name}", *key, *files, *arguments)
        return pair

    def issue(self, name: str) -> KeyPair:
        """Makes a certificate that serves both a client of that name and a server on loopback."""
        return self._make(
            name,
            *("-CA", self._own.cert, "-CAkey", self._own.key),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
            *("-addext", "extendedKeyUsage=serverAuth,clientAuth"),
            *("-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"),
        )


class Users:
    """A users file, changed through `flightd user`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._changed = 0.0

    def run(self, *arguments: str, stdin: str = "") -> str:
        command = [str(toolchain.flightd()), "user", *arguments, "--users", str(self.path)]
        done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
        self._changed = time.monotonic()
        return done.stdout

    def add(self, name: str, *grants: str) -> str:
        """Adds a user and returns the password. The grant "admin" allows everything."""
        password = secrets.token_urlsafe()
        self.run("add", name, *(f"--grant={grant}" for grant in grants), stdin=password)
        return password

    def token(self, user: str, name: str = "test", expires_in: str = "never") -> str:
        return self.run("token", "create", user, name, "--expires-in", expires_in).strip()

    def settle(self) -> None:
        """Waits until a running server's next call will see the last change."""
        time.sleep(max(0, self._changed + RELOAD_SECONDS - time.monotonic()))


class SecuredServer(processes.Server):
    """`flightd serve` with TLS and a users file, which begins with the user "admin".

    The folder takes the secrets, and must not be inside the warehouse. `adbc`, `flight` and
    `jdbc_url` wait for changes to the users; call `users.settle()` for other clients.
    """

    def __init__(self, folder: Path, *flags: str | Path, mutual: bool = False) -> None:
        self.authority = Authority(folder)
        self.users = Users(folder / "users.json")
        self.admin_password = self.users.add("admin", "admin")
        pair = self.authority.issue("server")
        flags += ("--users", self.users.path, "--tls-cert", pair.cert, "--tls-key", pair.key)
        if mutual:
            flags += ("--tls-client-ca", self.authority.cert)
        super().__init__(toolchain.flightd(), "serve", "--listen", "127.0.0.1:0", *flags)

    @property
    def jdbc_url(self) -> str:
        self.users.settle()
        address = self.url.removeprefix("grpc+tls://")
        trust = f"tlsRootCerts={self.authority.cert}&useSystemTrustStore=false"
        return f"jdbc:arrow-flight-sql://{address}?{trust}"

    def adbc(
        self, *, token: str = "", certificate: KeyPair | None = None, **options: str
    ) -> dbapi.Connection:
        """Connects with a token, a certificate, or the options username and password."""
        self.users.settle()
        options[DatabaseOptions.TLS_ROOT_CERTS.value] = self.authority.cert.read_text()
        if token:
            options[DatabaseOptions.AUTHORIZATION_HEADER.value] = f"Bearer {token}"
        if certificate:
            options[DatabaseOptions.MTLS_CERT_CHAIN.value] = certificate.cert.read_text()
            options[DatabaseOptions.MTLS_PRIVATE_KEY.value] = certificate.key.read_text()
        return dbapi.connect(self.url, db_kwargs=options, autocommit=True)

    def flight(self, certificate: KeyPair | None = None) -> flight.FlightClient:
        """Connects with pyarrow; pass `bearer(...)` or `basic(...)` with each call."""
        self.users.settle()
        options = {"tls_root_certs": self.authority.cert.read_bytes()}
        if certificate:
            options["cert_chain"] = certificate.cert.read_bytes()
            options["private_key"] = certificate.key.read_bytes()
        return flight.connect(self.url, **options)


def bearer(token: str) -> flight.FlightCallOptions:
    return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])


def basic(name: str, password: str) -> flight.FlightCallOptions:
    encoded = base64.b64encode(f"{name}:{password}".encode())
    return flight.FlightCallOptions(headers=[(b"authorization", b"Basic " + encoded)])


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Issuer:
    """An OIDC issuer on loopback, which also answers OAuth's client credentials flow."""

    AUDIENCE = "flightd"

    def __init__(self, folder: Path) -> None:
        self._key = folder / "issuer.key"
        openssl("genrsa", "-out", self._key, "2048")
        modulus = openssl("rsa", "-in", self._key, "-noout", "-modulus").decode().split("=")[1]
        self._public = {"kty": "RSA", "e": "AQAB", "n": base64url(bytes.fromhex(modulus))}
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(answer(self.path)).encode())

            def do_POST(self) -> None:
                self.do_GET()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.flags = ("--oidc-issuer", self.url, "--oidc-audience", self.AUDIENCE)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str) -> dict[str, Any]:
        if path == "/keys":
            return {"keys": [self._public]}
        if path == "/token":  # so short-lived that a client asks again for every call
            return {"access_token": self.jwt("robot"), "refresh_token": "again", "expires_in": 1}
        return {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}

    def jwt(self, subject: str, **claims: object) -> str:
        usual = {"iss": self.url, "aud": self.AUDIENCE, "exp": int(time.time()) + 600}
        parts = [{"alg": "RS256"}, {**usual, "sub": subject, "jti": secrets.token_hex(), **claims}]
        signed = ".".join(base64url(json.dumps(part).encode()) for part in parts)
        signature = openssl("dgst", "-sha256", "-sign", self._key, stdin=signed.encode())
        return f"{signed}.{base64url(signature)}"

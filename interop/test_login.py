"""Passwords, tokens, OIDC and certificates, through ADBC and pyarrow.flight."""

import os
import pty
import subprocess
import termios
import time

import pytest
import requests
from adbc_driver_flightsql import dbapi
from adbc_driver_manager import AdbcStatusCode
from pyarrow import flight

from interop import toolchain
from interop.secured import Authority, Issuer, SecuredServer, basic, bearer


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer


def start(tmp_path_factory, *flags, mutual=False):
    folder = tmp_path_factory.mktemp("secured")
    return SecuredServer(folder, "--warehouse", folder / "warehouse", *flags, mutual=mutual)


def fill(connection):
    with connection, connection.cursor() as cursor:
        for name in ("shop", "hr"):
            cursor.execute(f"CREATE DATABASE {name}")
            cursor.execute(f"CREATE TABLE {name}.t AS SELECT '{name}' AS name")


@pytest.fixture(scope="module")
def server(tmp_path_factory, issuer):
    with start(tmp_path_factory, *issuer.flags) as server:
        server.password = server.users.add("ada", "read:shop.*")
        server.token = server.users.token("ada")
        server.users.add("group:sales", "read:shop.*")
        server.users.add("oidc:robot", "read:shop.*")
        fill(server.adbc(username="admin", password=server.admin_password))
        yield server


@pytest.fixture(scope="module")
def mutual(tmp_path_factory):
    with start(tmp_path_factory, "--http", "127.0.0.1:0", mutual=True) as server:
        server.users.run("add", "ada", "--no-password", "--grant", "read:shop.*")
        fill(server.adbc(certificate=server.authority.issue("admin")))
        yield server


def query(connection, text):
    with connection.cursor() as cursor:
        cursor.execute(text)
        return cursor.fetchall()


def fetch(client, options, text):
    info = client.get_flight_info(flight.FlightDescriptor.for_command(text), options)
    return client.do_get(info.endpoints[0].ticket, options).read_all().to_pylist()


def expect_shop_reader(connection):
    with connection:
        query(connection, "USE shop")
        assert query(connection, "SELECT name FROM t") == [("shop",)]
        assert connection.adbc_current_db_schema == "shop"
        with pytest.raises(dbapi.ProgrammingError):
            query(connection, "SELECT name FROM hr.t")


def expect_no_login(connect, message):
    with pytest.raises(dbapi.Error, match=message) as raised:
        query(connect(), "SELECT 1")
    assert raised.value.status_code == AdbcStatusCode.UNAUTHENTICATED


@pytest.mark.parametrize("cookies", ["false", "true"])
def test_adbc_logs_in(server, issuer, cookies):
    jwt = issuer.jwt("someone", groups=["sales", "other"])
    for login in (
        {"username": "ada", "password": server.password},
        {"token": server.token},
        {"username": "ada", "password": server.token},
        {"token": jwt},
        {"username": "token", "password": jwt},
    ):
        login["adbc.flight.sql.rpc.with_cookie_middleware"] = cookies
        expect_shop_reader(server.adbc(**login))


def test_adbc_keeps_its_session_while_it_renews_jwts(server, issuer):
    oauth = {
        "flow": "client_credentials",
        "token_uri": f"{issuer.url}/token",
        "client_id": "robot",
        "client_secret": "unchecked",
    }
    expect_shop_reader(server.adbc(**{f"adbc.flight.sql.oauth.{k}": v for k, v in oauth.items()}))


def test_connections_with_one_token_have_their_own_sessions(server):
    with server.adbc(token=server.token) as first, server.adbc(token=server.token) as second:
        query(first, "USE shop")
        assert first.adbc_current_db_schema == "shop"
        assert second.adbc_current_db_schema == "default"


def test_adbc_is_refused(server, issuer):
    for login, message in (
        ({}, "needs a login"),
        ({"username": "ada", "password": "not her password"}, "wrong user name or password"),
        ({"username": "nobody", "password": server.password}, "wrong user name or password"),
        ({"token": server.token[:-1] + "1"}, "unknown or was revoked"),
        ({"token": issuer.jwt("robot", aud="another")}, "audience"),
        ({"token": issuer.jwt("robot", exp=int(time.time()) - 1)}, "expired"),
        ({"token": issuer.jwt("admin")}, "oidc:admin"),
    ):
        expect_no_login(lambda login=login: server.adbc(**login), message)


def test_pyarrow_logs_in(server, issuer):
    client = server.flight()
    for options in (
        basic("ada", server.password),
        bearer(server.token),
        bearer(issuer.jwt("robot")),
    ):
        assert fetch(client, options, "SELECT name FROM shop.t") == [{"name": "shop"}]
    for password in (server.password, server.token):
        session = flight.FlightCallOptions(
            headers=[client.authenticate_basic_token("ada", password)]
        )
        fetch(client, session, "USE shop")
        assert fetch(client, session, "SELECT name FROM t") == [{"name": "shop"}]


def test_pyarrow_is_refused(server):
    client = server.flight()
    with pytest.raises(flight.FlightUnauthenticatedError, match="needs a login"):
        fetch(client, None, "SELECT 1")
    with pytest.raises(flight.FlightUnauthenticatedError, match="wrong user name"):
        client.authenticate_basic_token("ada", "not her password")


def test_changes_end_the_sessions_they_touch(server):
    users = server.users
    passwords = {name: users.add(name, "read:*") for name in ("gone", "changed", "revoked")}
    token = users.token("revoked")
    ended = [server.adbc(username=name, password=passwords[name]) for name in ("gone", "changed")]
    ended.append(server.adbc(token=token))
    kept = server.adbc(username="revoked", password=passwords["revoked"])
    for connection in (*ended, kept):
        assert query(connection, "SELECT name FROM hr.t") == [("hr",)]

    users.run("remove", "gone")
    users.run("passwd", "changed", stdin="another password")
    users.run("token", "revoke", "revoked", "test")
    users.run("grant", "revoked", "read:shop.t")
    users.run("revoke", "revoked", "read:*")
    users.settle()
    for connection in ended:
        with connection:
            expect_no_login(lambda connection=connection: connection, "login has ended")
    expect_shop_reader(kept)


def test_guessing_is_throttled_and_spares_sessions(server):
    password = server.users.add("target", "read:shop.*")
    working = server.adbc(username="target", password=password)
    client = server.flight()
    refusals = []
    for guess in [*(f"guess {n}" for n in range(15)), password]:
        with pytest.raises(flight.FlightUnauthenticatedError) as raised:
            fetch(client, basic("target", guess), "SELECT 1")
        refusals.append(str(raised.value))
    assert "wrong user name or password" in refusals[0]
    assert "too many failed logins" in refusals[-1]
    expect_shop_reader(working)
    expect_shop_reader(server.adbc(username="ada", password=server.password))


def test_a_certificate_is_a_login(mutual):
    ada = mutual.authority.issue("ada")
    expect_shop_reader(mutual.adbc(certificate=ada))

    client = mutual.flight(ada)
    assert fetch(client, None, "SELECT name FROM shop.t") == [{"name": "shop"}]
    session = flight.FlightCallOptions(headers=[client.authenticate_basic_token("ada", "")])
    fetch(client, session, "USE shop")
    assert fetch(client, session, "SELECT name FROM t") == [{"name": "shop"}]

    proxy = mutual.authority.issue("proxy")
    with pytest.raises(flight.FlightUnauthenticatedError):
        fetch(mutual.flight(proxy), session, "SELECT 1")
    expect_no_login(lambda: mutual.adbc(certificate=proxy), "who is no user")
    with mutual.adbc(certificate=proxy, username="admin", password=mutual.admin_password) as admin:
        assert query(admin, "SELECT name FROM hr.t") == [("hr",)]


def test_connections_without_the_right_tls_fail(mutual, tmp_path):
    foreign = Authority(tmp_path, "foreign").issue("ada")
    in_clear = flight.connect(mutual.url.replace("grpc+tls", "grpc"))
    for client in (mutual.flight(), mutual.flight(foreign), in_clear):
        with pytest.raises(flight.FlightUnavailableError):
            fetch(client, basic("admin", mutual.admin_password), "SELECT 1")


def test_http_has_the_same_logins_and_tls(mutual):
    url = mutual.wait_for(r"(https://127\.0\.0\.1:\d+)\D") + "/metrics"

    def status(name, **options):
        pair = name and mutual.authority.issue(name)
        with requests.Session() as session:
            session.trust_env = False
            cert = pair and (pair.cert, pair.key)
            return session.get(url, verify=mutual.authority.cert, cert=cert, **options).status_code

    assert [status(name) for name in ("admin", "ada", "proxy")] == [200, 403, 401]
    assert status("proxy", auth=("admin", mutual.admin_password)) == 200
    assert status("admin", auth=("admin", "not the password")) == 401
    with pytest.raises(requests.ConnectionError):
        status(None, auth=("admin", mutual.admin_password))


def test_the_log_holds_no_credentials(tmp_path_factory, issuer, capfd):
    with start(tmp_path_factory, *issuer.flags, "--log-level", "debug") as server:
        password, token = server.admin_password, server.users.token("admin")
        jwt, client = issuer.jwt("unlisted"), server.flight()
        session = client.authenticate_basic_token("admin", password)[1].decode().split()[1]
        for options in (basic("admin", password), bearer(token), bearer(session)):
            fetch(client, options, "SELECT 1")
        for options in (basic(password, "admin"), bearer(token + "x"), bearer(jwt)):
            with pytest.raises(flight.FlightUnauthenticatedError):
                fetch(client, options, "SELECT 1")
        server.process.terminate()
        server.process.wait()
    log = capfd.readouterr().err
    assert log.count("login failed") == 3
    assert not [secret for secret in (password, token, jwt, session) if secret[-20:] in log]


def test_a_prompt_hides_the_password(server):
    keyboard, terminal = pty.openpty()
    command = [toolchain.flightd(), "user", "add", "typist", "--users", server.users.path]
    with subprocess.Popen(command, stdin=terminal, stderr=subprocess.PIPE) as process:
        for prompt in (b"Password: ", b"\nAgain: "):
            assert process.stderr.read(len(prompt)) == prompt
            deadline = time.monotonic() + 30
            while (echoes := termios.tcgetattr(terminal)[3] & termios.ECHO) and (
                time.monotonic() < deadline
            ):
                time.sleep(0.01)
            os.write(keyboard, b"typed password\n")
        process.communicate()
    assert (process.returncode, echoes) == (0, 0)
    assert termios.tcgetattr(terminal)[3] & termios.ECHO
    os.close(keyboard)
    os.close(terminal)
    server.users.run("grant", "typist", "read:shop.*")
    expect_shop_reader(server.adbc(username="typist", password="typed password"))

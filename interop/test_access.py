"""Every entry point against every kind of caller. A new entry point is a line in a table.

All that the stranger must not learn of has "hidden" in its name. internal/engine/access_test.go
has the full list of statements; here each family goes over the wire.
"""

import json
import re
import ssl
import time
import urllib.error
import urllib.request
from base64 import b64encode
from contextlib import closing
from http.client import HTTPException

import adbc_driver_manager
import pyarrow as pa
import pytest
from pyarrow import flight

from interop.blob_uploads import by_flight, by_https
from interop.flight_calls import Caller, command, message, packed
from interop.secured import Issuer, SecuredServer

HIDDEN, MISSING = "hidden_a", "absent_b"
GRANTS = {
    "stranger": ["read:shop.open", "read:shop.report"],
    "reader": ["read:shop.*", "read:hidden_db.*"],
    "writer": ["write:shop.*", "write:hidden_db.*"],
}
ROWS = pa.table({"id": pa.array([2], pa.int32()), "v": ["b"]})
text = flight.FlightDescriptor.for_command
path = flight.FlightDescriptor.for_path


def ingest(table, if_missing, if_exists):
    return command("StatementIngest", message(if_missing, if_exists), table, "shop")


def stream_into(table):
    return text(json.dumps({"table": ["shop", table], "interval": "1 s"}))


def exchange(c, table):
    writer, reader = c.client.do_exchange(stream_into(table), c.options)
    with writer:
        reader.read_chunk()
        writer.begin(ROWS.schema)
        writer.write_table(ROWS)


def flights(c, criteria=b""):
    return [info.descriptor.path for info in c.client.list_flights(criteria, c.options)]


def choose_database(c, name):
    option = message("schema", message(name))
    return c.action("SetSessionOptions", message(option))


# Calls that need only a login. Those in UNSUPPORTED go on to be refused for everyone.
OPEN = {
    "ListActions": lambda c: c.client.list_actions(c.options),
    "GetSqlInfo": lambda c: c.fetch(command("GetSqlInfo")),
    "GetXdbcTypeInfo": lambda c: c.fetch(command("GetXdbcTypeInfo")),
    "GetCatalogs": lambda c: c.fetch(command("GetCatalogs")),
    "GetTableTypes": lambda c: c.fetch(command("GetTableTypes")),
    "GetImportedKeys": lambda c: c.fetch(command("GetImportedKeys", None, "shop", HIDDEN)),
    "GetExportedKeys": lambda c: c.fetch(command("GetExportedKeys", None, "shop", HIDDEN)),
    "GetCrossReference": lambda c: c.fetch(command("GetCrossReference", None, "shop", HIDDEN)),
    "GetSessionOptions": lambda c: c.action("GetSessionOptions"),
    "SetSessionOptions": lambda c: choose_database(c, "shop"),
    "CloseSession": lambda c: c.action("CloseSession"),
    "CreatePreparedStatement": lambda c: c.prepare("SELECT 1"),
    "ClosePreparedStatement": lambda c: c.close(b"none"),
    "CancelFlightInfo": lambda c: c.action("CancelFlightInfo", message(b"")),
    "CancelQuery": lambda c: c.action("CancelQuery", packed("ActionCancelQueryRequest")),
    "SET": lambda c: c.sql("SET"),
    "sys.queries": lambda c: c.sql("SELECT * FROM sys.queries"),
}
UNSUPPORTED = {
    "BeginTransaction": lambda c: c.action("BeginTransaction"),
    "SubstraitPlan": lambda c: c.info(command("StatementSubstraitPlan")),
}

# Calls whose answers name hidden things to a reader, and must not to the stranger.
LISTINGS = {
    "ListFlights": flights,
    "ListFlights with criteria": lambda c: flights(c, b"shop.hid%"),
    "GetDbSchemas": lambda c: c.fetch(command("GetDbSchemas")),
    "GetTables": lambda c: c.fetch(command("GetTables")),
    "GetTables with schemas": lambda c: c.fetch(command("GetTables", None, None, "rep%", None, 1)),
    "GetTables as a ticket": lambda c: c.get(packed("CommandGetTables")),
    "GetPrimaryKeys": lambda c: c.fetch(command("GetPrimaryKeys", None, None, HIDDEN)),
} | {
    query: lambda c, query=query: c.sql(query)
    for query in [
        "SHOW DATABASES",
        "SHOW TABLES IN shop",
        "SHOW VIEWS IN shop",
        *(
            f"SELECT * FROM information_schema.{name}"
            for name in [
                "schemata",
                "tables",
                "views",
                "columns",
                "table_constraints",
                "key_column_usage",
            ]
        ),
    ]
}

# Calls that fail for the stranger, and name hidden things to a reader, if only in an error.
HINTS = [
    "SELECT * FROM shop.hiden_a",
    "SHOW TABLES IN hiden_db",
    "SHOW CREATE VIEW shop.report",
    "SELECT * FROM shop.report",
    "EXPLAIN SELECT * FROM shop.report",
    "DESCRIBE shop.report",
]

# The ways to send a query and an update.
QUERIES = {
    "SQL text": lambda c, q: c.sql(q),
    "SQL ticket": lambda c, q: c.get(q),
    "StatementQuery": lambda c, q: c.fetch(command("StatementQuery", q)),
    "PreparedStatementQuery": lambda c, q: c.fetch(command("PreparedStatementQuery", c.prepare(q))),
}
UPDATES = {
    "SQL text": lambda c, q: c.sql(q),
    "StatementUpdate": lambda c, q: c.put(command("StatementUpdate", q)),
    "PreparedStatementUpdate": lambda c, q: c.put(command("PreparedStatementUpdate", c.prepare(q))),
}


def each_way(ways, *statements):
    return {
        f"{name}: {q}": lambda c, t, send=send, q=q: send(c, q.format(t=t))
        for q in statements
        for name, send in ways.items()
    }


# Calls on a name, which is HIDDEN or MISSING.
READS = {
    "path": lambda c, t: c.fetch(path("shop", t)),
    "path of a system table": lambda c, t: c.fetch(path("shop", f"{t}$files")),
    "path under a header": lambda c, t: c.with_header("database", "shop").fetch(path(t)),
    "database header": lambda c, t: c.with_header("database", t[:-1] + "db").sql("SELECT 1"),
    "GetSchema of a path": lambda c, t: c.schema(path("shop", t)),
    "GetSchema of SQL": lambda c, t: c.schema(text(f"SELECT * FROM shop.{t}")),
    "PollFlightInfo": lambda c, t: c.poll(f"SELECT * FROM shop.{t}"),
} | each_way(
    QUERIES,
    "SELECT * FROM shop.{t}",
    "SELECT * FROM shop.open WHERE id IN (SELECT id FROM shop.{t})",
    "SELECT * FROM shop.{t} VERSION AS OF 1",
    "SELECT * FROM shop.`{t}$snapshots`",
    "SELECT * FROM shop.`{t}$branch_main`",
    "SELECT * FROM shop.{t}_view",
    "EXPLAIN ANALYZE SELECT * FROM shop.{t}",
    "DESCRIBE shop.{t}",
    "SHOW CREATE TABLE shop.{t}",
)
WRITES = {
    "do_put": lambda c, t: c.put(path("shop", t), ROWS),
    "do_put of a stream": lambda c, t: c.put(stream_into(t), ROWS),
    "DoExchange": exchange,
    "ingest create": lambda c, t: c.put(ingest(f"{t}_new", 1, 1), ROWS),
    "ingest append": lambda c, t: c.put(ingest(t, 2, 2), ROWS),
    "ingest create or append": lambda c, t: c.put(ingest(t, 1, 2), ROWS),
    "ingest replace": lambda c, t: c.put(ingest(t, 1, 3), ROWS),
    "ingest replace only": lambda c, t: c.put(ingest(t, 2, 3), ROWS),
} | each_way(
    UPDATES,
    "INSERT INTO shop.{t} VALUES (2, 'b')",
    "UPDATE shop.{t} SET v = 'b'",
    "DELETE FROM shop.{t} WHERE id = 1",
    "MERGE INTO shop.{t} t USING shop.open o ON t.id = o.id WHEN MATCHED THEN DELETE",
    "TRUNCATE TABLE shop.{t}",
    "CALL sys.create_tag('shop.{t}', 'tag')",
    "ALTER TABLE shop.{t} ADD COLUMN w INT",
    "ALTER TABLE shop.{t} RENAME TO {t}_new",
    "CREATE OR REPLACE TABLE shop.{t} AS SELECT 1 AS id",
    "CREATE TABLE shop.{t}_new LIKE shop.open",
    "DROP TABLE shop.{t}",
    "CREATE OR REPLACE VIEW shop.{t}_view AS SELECT id FROM shop.open",
    "DROP VIEW shop.{t}_view",
)

# The status of each HTTP route without a login or with a wrong one, for a user, for an admin.
ROUTES = {"/metrics": (401, 403, 200), "/healthz": (200, 200, 200), "/": (200, 200, 200)}


def outcome(call, *arguments):
    """Returns how a call ended, and all that it told."""
    try:
        return "ok", str(call(*arguments))
    except OSError as error:  # how pyarrow's get_schema reports Flight's own statuses
        kinds = {"Unauthenticated": "no login", "Unauthorized": "denied"}
        return kinds[str(error).rpartition("Detail: ")[2]], str(error)
    except (pa.ArrowException, adbc_driver_manager.Error) as error:
        kinds = {
            "ArrowKeyError": "not found",
            "ArrowNotImplementedError": "unsupported",
            "FlightUnauthenticatedError": "no login",
            "FlightUnauthorizedError": "denied",
            "NOT_FOUND": "not found",
            "UNAUTHENTICATED": "no login",
        }
        name = error.status_code.name if hasattr(error, "status_code") else type(error).__name__
        return kinds.get(name, name), re.split(r"\.? gRPC client debug", str(error))[0]


class Shop:
    """A server with its tables and users."""

    def __init__(self, server, warehouse):
        self.server, self.warehouse, self.client = server, warehouse, server.flight()
        self.stranger, self.reader, self.writer = (self.add(n, *g) for n, g in GRANTS.items())
        self.admin = self.caller("Bearer " + server.users.token("admin"))
        # Guesses at a user whom no test needs, since they are throttled.
        server.users.add("guessed", "admin")
        token = server.users.token("guessed")
        self.outsiders = [
            self.caller(None),
            self.caller("Bearer " + token[:-2] + ("AA" if token[-2:] != "AA" else "BB")),
            self.caller("Basic " + b64encode(b"guessed:wrong").decode()),
        ]
        server.users.settle()
        self.admin.sql("CREATE DATABASE shop")
        self.admin.sql("CREATE DATABASE hidden_db")
        self.admin.sql("CREATE TABLE shop.open AS SELECT 1 AS id")
        self.restore()
        self.admin.sql(f"CREATE VIEW shop.report AS SELECT v AS hidden_column FROM {HIDDEN}")

    def caller(self, authorization):
        headers = {"authorization": authorization} if authorization else {}
        return Caller(self.server, self.client, headers)

    def add(self, name, *grants):
        self.server.users.add(name, *grants)
        return self.caller("Bearer " + self.server.users.token(name))

    def restore(self):
        for statement in [
            f"DROP TABLE IF EXISTS shop.{HIDDEN}_new",
            f"CREATE OR REPLACE TABLE shop.{HIDDEN} (id INT PRIMARY KEY, v STRING)"
            " WITH ('write-only' = 'true')",
            f"INSERT INTO shop.{HIDDEN} VALUES (1, 'hidden value')",
            f"CREATE OR REPLACE VIEW shop.{HIDDEN}_view AS SELECT * FROM {HIDDEN}",
        ]:
            self.admin.sql(statement)

    def files(self):
        return {f: f.read_bytes() for f in self.warehouse.rglob("*") if f.is_file()}

    def check_needs_login(self, call, *arguments):
        for outsider in self.outsiders:
            kind, told = outcome(call, outsider, *arguments)
            assert kind == "no login", told
            assert "hidden" not in told

    def check_like_missing(self, call):
        kind, told = outcome(call, self.stranger, HIDDEN)
        assert kind in ("not found", "denied"), told
        told = told.replace(HIDDEN, MISSING).replace("hidden_db", "absent_db")
        assert (kind, told) == outcome(call, self.stranger, MISSING)
        assert "hidden" not in told


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("guarded")
    flags = "--warehouse", warehouse, "--http", "127.0.0.1:0"
    with SecuredServer(tmp_path_factory.mktemp("secrets"), *flags) as server:
        yield Shop(server, warehouse)


def test_every_action_is_in_the_matrix(shop):
    assert {action.type for action in OPEN["ListActions"](shop.admin)} <= OPEN.keys()


def test_handshake(shop):
    for name in "guessed", "nobody", "":
        kind, told = outcome(shop.admin.client.authenticate_basic_token, name, "wrong")
        assert kind == "no login", told
    assert shop.admin.client.authenticate_basic_token("admin", shop.server.admin_password)


@pytest.mark.parametrize("name", OPEN | UNSUPPORTED)
def test_open_calls(shop, name):
    call = (OPEN | UNSUPPORTED)[name]
    shop.check_needs_login(call)
    kind, told = outcome(call, shop.stranger)
    assert kind == ("ok" if name in OPEN else "unsupported"), told
    assert "hidden" not in told


@pytest.mark.parametrize("name", LISTINGS)
def test_listings(shop, name):
    shop.check_needs_login(LISTINGS[name])
    assert "hidden" not in str(LISTINGS[name](shop.stranger))
    assert "hidden" in str(LISTINGS[name](shop.reader))


@pytest.mark.parametrize("way", QUERIES)
@pytest.mark.parametrize("query", HINTS)
def test_hints_and_views(shop, way, query):
    kind, told = outcome(QUERIES[way], shop.stranger, query)
    assert kind == ("denied" if "report" in query else "not found"), told
    assert "hidden" not in told
    assert "hidden" in outcome(QUERIES[way], shop.reader, query)[1]


@pytest.mark.parametrize("name", READS)
def test_reads(shop, name):
    shop.check_needs_login(READS[name], HIDDEN)
    shop.check_like_missing(READS[name])
    READS[name](shop.reader, HIDDEN)


@pytest.mark.parametrize("name", WRITES)
def test_writes(shop, name):
    call, before = WRITES[name], shop.files()
    shop.check_needs_login(call, HIDDEN)
    shop.check_like_missing(call)
    kind, told = outcome(call, shop.reader, HIDDEN)
    assert kind == "denied", told
    assert shop.files() == before
    try:
        call(shop.writer, HIDDEN)
        assert shop.files() != before
    finally:
        shop.restore()


def test_choosing_a_database(shop):
    refusal = choose_database(shop.stranger, "absent_db")
    assert choose_database(shop.stranger, "hidden_db") == refusal
    assert choose_database(shop.reader, "hidden_db") != refusal


def ticket_of(caller):
    return caller.info(path("shop", HIDDEN)).endpoints[0].ticket.ticket


def test_a_ticket_serves_only_its_user_and_only_unaltered(shop):
    ticket = ticket_of(shop.reader)
    shop.check_needs_login(Caller.get, ticket)
    altered = [ticket[:i] + bytes([ticket[i] ^ 1]) + ticket[i + 1 :] for i in range(len(ticket))]
    start = ticket.index(b"TicketStatementQuery")  # what comes before it is a URL that none reads
    attempts = [(shop.reader, t) for t in [*altered[start:], ticket[:-1]]]
    for caller, sent in [(shop.stranger, ticket), (shop.admin, ticket), *attempts]:
        kind, told = outcome(caller.get, sent)
        assert kind != "ok"
        assert "hidden" not in told
    assert shop.reader.get(ticket) == [{"id": 1, "v": "hidden value"}]


def test_an_expired_ticket(shop, tmp_path):
    flags = "--warehouse", shop.warehouse, "--read-only", "--ticket-lifetime", "1ms"
    with SecuredServer(tmp_path, *flags) as server:
        headers = {"authorization": "Bearer " + server.users.token("admin")}
        admin = Caller(server, server.flight(), headers)
        ticket = ticket_of(admin)
        time.sleep(0.01)
        kind, told = outcome(admin.get, ticket)
    assert (kind, "expired" in told, "hidden" in told) == ("not found", True, False)


def uses_of_handles(owner):
    query = owner.prepare(f"SELECT * FROM shop.{HIDDEN} WHERE id = ?")
    update = owner.prepare(f"INSERT INTO shop.{HIDDEN} VALUES (1, 'hidden value')")
    return (query, update), [
        lambda c: c.put(command("PreparedStatementQuery", query), pa.table({"id": [1]})),
        lambda c: c.schema(command("PreparedStatementQuery", query)),
        lambda c: c.fetch(command("PreparedStatementQuery", query)),
        lambda c: c.get(packed("CommandPreparedStatementQuery", query)),
        lambda c: c.put(command("PreparedStatementUpdate", update)),
    ]


def test_a_handle_serves_only_its_user(shop):
    handles, uses = uses_of_handles(shop.writer)
    for use in uses:
        shop.check_needs_login(use)
        for other in shop.stranger, shop.admin:
            kind, told = outcome(use, other)
            assert (kind, "hidden" in told) == ("not found", False)
    for handle in handles:
        shop.stranger.close(handle)
    elsewhere = Caller(shop.server, shop.server.flight(), shop.writer.headers)
    for use in uses:
        use(elsewhere)


def test_revoking_reaches_handles_and_tickets(shop):
    user = shop.add("leaver", f"write:shop.{HIDDEN}", "read:shop.open")
    shop.server.users.settle()
    ticket = ticket_of(user)
    uses = [*uses_of_handles(user)[1], lambda c: c.get(ticket)]
    assert [outcome(use, user)[0] for use in uses] == ["ok"] * len(uses)
    ticket = ticket_of(user)  # one that still waits

    shop.server.users.run("revoke", "leaver", f"write:shop.{HIDDEN}")
    shop.server.users.settle()
    assert [outcome(use, user)[0] for use in uses] == ["not found"] * len(uses)

    shop.server.users.run("grant", "leaver", f"read:shop.{HIDDEN}")
    shop.server.users.settle()
    assert [outcome(use, user)[0] for use in uses] == ["ok"] * 4 + ["denied", "ok"]


def test_running_statements_are_their_users(shop):
    long = f"SELECT * FROM shop.{HIDDEN}, generate_series(1, 100000000)"
    info = shop.reader.info(text(long))
    stream = shop.reader.client.do_get(info.endpoints[0].ticket, shop.reader.options)
    try:
        stream.read_chunk()
        running = "SELECT * FROM sys.queries WHERE text LIKE 'SELECT * FROM shop.%'"
        (row,) = shop.reader.sql(running)
        assert "hidden" not in str(shop.stranger.sql("SELECT * FROM sys.queries"))
        kind, told = outcome(shop.stranger.sql, f"CALL sys.cancel_query({row['id']})")
        assert (kind, "hidden" in told) == ("not found", False)
        shop.stranger.action("CancelFlightInfo", message(info.serialize()))
        assert [r["id"] for r in shop.admin.sql(running)] == [row["id"]]
        shop.admin.sql(f"CALL sys.cancel_query({row['id']})")
        # Not read_all, which turns any cancellation into a KeyboardInterrupt.
        with pytest.raises(pa.ArrowException, match="on request"):
            sum(chunk.data.num_rows for chunk in stream)
    finally:
        stream.cancel()


def http_open(server, url, headers=None, method="GET", body=None):
    context = ssl.create_default_context(cafile=server.authority.cert)
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        request = urllib.request.Request(url, body, headers=headers or {}, method=method)
        return closing(opener.open(request, timeout=60))
    except urllib.error.HTTPError as error:
        return closing(error)


def http_get(server, url, headers=None, method="GET", body=None):
    with http_open(server, url, headers, method, body) as response:
        return response.status, response.read()


@pytest.fixture(scope="module")
def descriptor(shop):
    shop.admin.sql(
        f"CREATE TABLE shop.{HIDDEN}_blobs (id INT, b BLOB) WITH ('write-only' = 'true')"
    )
    shop.admin.sql(f"INSERT INTO shop.{HIDDEN}_blobs VALUES (1, 'hidden bytes')")
    return shop.admin.sql(f"SELECT blob_descriptor(b) AS d FROM shop.{HIDDEN}_blobs")[0]["d"]


# The ways to fetch by a descriptor.
FETCHES = {
    "one": lambda c, d: c.get(d),
    "a range": lambda c, d: c.get(d[:-8] + (6).to_bytes(8, "little")),
    "many": lambda c, d: c.get(b"BLOBS" + d + d),
}


@pytest.mark.parametrize("way", FETCHES)
def test_blob_tickets(shop, descriptor, way):
    def call(caller, table):
        return FETCHES[way](caller, descriptor.replace(HIDDEN.encode(), table.encode()))

    assert "hidden" in str(call(shop.reader, HIDDEN))
    shop.check_needs_login(call, HIDDEN)
    shop.check_like_missing(call)


@pytest.mark.usefixtures("descriptor")
def test_a_blob_url_lasts_as_long_as_its_users_grant(shop):
    def call(caller, table):
        return caller.sql(f"SELECT blob_url(b) AS url FROM shop.{table}_blobs")[0]["url"]

    shop.check_needs_login(call, HIDDEN)
    shop.check_like_missing(call)
    users, grant = shop.server.users, f"read:shop.{HIDDEN}_blobs"
    user = shop.add("sharer", grant)
    users.settle()
    url, served = call(user, HIDDEN), (200, b"hidden bytes")
    assert http_get(shop.server, url) == served
    forged = http_get(shop.server, url[:-4])
    assert (forged[0], b"hidden" in forged[1]) == (404, False)
    for change, expected in [
        (("revoke", "sharer", grant), forged),
        (("grant", "sharer", grant), served),
        (("remove", "sharer"), forged),
    ]:
        users.run(*change)
        users.settle()
        assert http_get(shop.server, url, shop.admin.headers) == expected


@pytest.mark.usefixtures("descriptor")
def test_a_blob_url_follows_its_oidc_users_groups(shop, tmp_path):
    flags = "--warehouse", shop.warehouse, "--read-only", "--http", "127.0.0.1:0"
    with Issuer(tmp_path) as issuer, SecuredServer(tmp_path, *flags, *issuer.flags) as server:
        server.users.run("add", "group:viewers", "--grant", "read:shop.*")
        headers = {"authorization": "Bearer " + issuer.jwt("grace", groups=["viewers"])}
        user = Caller(server, server.flight(), headers)
        url = user.sql(f"SELECT blob_url(b) AS url FROM shop.{HIDDEN}_blobs")[0]["url"]
        assert http_get(server, url) == (200, b"hidden bytes")
        server.users.run("remove", "group:viewers")
        server.users.settle()
        assert http_get(server, url)[0] == 404


@pytest.mark.parametrize("route", ROUTES)
def test_http_routes(shop, route):
    url = shop.server.wait_for(r"(https://127\.0\.0\.1:\d+)\D") + route

    def status(caller):
        code, body = http_get(shop.server, url, caller.headers)
        assert b"hidden" not in body
        return code

    outsider, user, admin = ROUTES[route]
    assert {status(caller) for caller in shop.outsiders} <= {outsider, 429}
    assert [status(c) for c in (shop.stranger, shop.writer, shop.admin)] == [user, user, admin]


# The console's calls, and whether a reader's answer names hidden things.
CONSOLE = [
    ("about", {}, False),
    ("statements", {"sql": "SELECT 1; SELECT 2"}, False),
    ("cancel", {"id": "1"}, False),
    ("logout", {}, False),
    ("names", {"catalog": "paimon"}, True),
    ("names", {"catalog": "paimon", "database": "shop"}, True),
    ("query", {"sql": "SHOW TABLES IN shop"}, True),
    ("query", {"sql": "SELECT * FROM shop.report"}, True),
    ("query", {"sql": "SELECT * FROM hiden_a", "state": {"database": "shop"}}, True),
]


@pytest.mark.parametrize(("call", "request_body", "tells_reader"), CONSOLE)
def test_console(shop, call, request_body, tells_reader):
    api, as_json = shop.server.http_url + "/console/api/", {"Content-Type": "application/json"}

    def answer(caller):
        secret = caller.headers.get("authorization", "").removeprefix("Bearer ")
        login, headers = json.dumps({"password": secret}).encode(), as_json
        with http_open(shop.server, api + "login", as_json, "POST", login) as response:
            if response.status == 200:
                cookie = response.headers["Set-Cookie"].partition(";")[0]
                headers = headers | {
                    "Cookie": cookie,
                    "Flightd-Console": json.load(response)["token"],
                }
        return http_get(shop.server, api + call, headers, "POST", json.dumps(request_body).encode())

    assert {answer(caller)[0] for caller in shop.outsiders[:2]} == {401}
    status, told = answer(shop.stranger)
    assert (status, b"hidden" in told) == (200, False)
    assert (b"hidden" in answer(shop.reader)[1]) == tells_reader


def virtual(caller, method, path):
    url = caller.server.wait_for(r"(https://127\.0\.0\.1:\d+)\D") + "/pvfs/paimon" + path
    return http_get(caller.server, url, caller.headers, method)


@pytest.mark.parametrize("path", ["", "/shop", "/hiden_db", "/shop/hiden_a"])
def test_virtual_listings_and_hints(shop, path):
    assert {virtual(caller, "GET", path)[0] for caller in shop.outsiders} <= {401, 429}
    assert b"hidden" not in virtual(shop.stranger, "GET", path)[1]
    assert b"hidden" in virtual(shop.reader, "GET", path)[1]


@pytest.mark.parametrize(
    ("method", "file", "for_reader"),
    [
        ("GET", "", 200),
        ("GET", "f", 200),
        ("GET", "f?list", 200),
        ("HEAD", "f", 200),
        ("PUT", "g", 403),
        ("DELETE", "f", 403),
    ],
)
def test_virtual_files(shop, method, file, for_reader):
    def call(caller, table=HIDDEN):
        status, body = virtual(caller, method, f"/shop/{table}_files/{file}")
        return status, body.replace(table.encode(), b"")

    shop.admin.sql(f"CREATE TABLE shop.{HIDDEN}_files WITH ('type' = 'object-table')")
    virtual(shop.admin, "PUT", f"/shop/{HIDDEN}_files/f")
    before = shop.files()
    try:
        assert {call(caller)[0] for caller in shop.outsiders} <= {401, 429}
        assert call(shop.stranger) == call(shop.stranger, MISSING)
        assert [call(shop.stranger)[0], call(shop.reader)[0]] == [404, for_reader]
        assert shop.files() == before
        assert call(shop.writer)[0] in (200, 204)
        assert (shop.files() != before) == (for_reader == 403)
    finally:
        shop.admin.sql(f"DROP TABLE shop.{HIDDEN}_files")


UPLOADS = {
    "do_put": lambda c: by_flight(c.client, [b"hidden bytes"], options=c.options)["handle"],
    "HTTP": lambda c: by_https(c.server, b"hidden bytes", c.headers)["handle"],
}


@pytest.mark.parametrize("way", UPLOADS)
def test_only_writers_upload(shop, way):
    before = shop.files()
    for caller in *shop.outsiders, shop.stranger, shop.reader:
        with pytest.raises((pa.ArrowException, HTTPException)) as refusal:
            UPLOADS[way](caller)
        expected = "401|429|Unauthenticated" if caller in shop.outsiders else "403|Unauthorized"
        assert re.search(expected, refusal.typename + str(refusal.value)[:3])
    assert outcome(shop.reader.sql, "CALL sys.discard_uploads()")[0] == "denied"
    assert shop.files() == before


@pytest.mark.parametrize("way", UPLOADS)
def test_an_upload_serves_only_its_user_and_only_unaltered(shop, way):
    shop.admin.sql("CREATE TABLE shop.uploaded (id INT, v BLOB)")
    handle = UPLOADS[way](shop.writer)
    (staged,) = shop.warehouse.glob(".uploads/*/*.data")

    def insert(caller, function, argument):
        caller.sql(f"INSERT INTO shop.uploaded VALUES (1, {function}('{argument}'))")

    altered = handle[:20] + ("A" if handle[20] != "A" else "B") + handle[21:]
    shop.check_needs_login(insert, "blob_from_upload", handle)
    assert outcome(insert, shop.admin, "blob_from_upload", handle)[0] == "not found"
    assert outcome(insert, shop.writer, "blob_from_upload", altered)[0] == "not found"
    assert outcome(insert, shop.admin, "blob_from_path", staged)[0] == "not found"
    shop.admin.sql("CALL sys.discard_uploads()")
    insert(shop.writer, "blob_from_upload", handle)
    assert shop.reader.sql("SELECT v FROM shop.uploaded") == [{"v": b"hidden bytes"}]
    shop.admin.sql("DROP TABLE shop.uploaded")


def test_a_write_follows_only_descriptors_that_its_user_may_read(shop):
    copier = shop.add("copier", "write:shop.copies")
    shop.server.users.settle()
    shop.admin.sql("CREATE TABLE shop.originals AS SELECT 1 AS id, CAST('hidden' AS BLOB) AS v")
    shop.admin.sql(
        "CREATE TABLE shop.copies (v BLOB, id INT)"
        " WITH ('blob-write-null-on-missing-file' = 'true')"
    )
    (row,) = shop.admin.sql("SELECT blob_descriptor(v) AS d FROM shop.originals")
    copy = f"INSERT INTO shop.copies VALUES (blob_from_descriptor(X'{row['d'].hex()}'), 1)"
    assert outcome(copier.sql, copy)[0] == "not found"
    shop.writer.sql(copy)
    assert copier.sql("SELECT v FROM shop.copies") == [{"v": b"hidden"}]
    for table in "originals", "copies":
        shop.admin.sql(f"DROP TABLE shop.{table}")

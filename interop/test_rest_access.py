"""The REST catalog's part of the matrix in test_access.py: every route against every caller."""

import json
import re
import ssl
from contextlib import closing
from http.client import HTTPSConnection

import pytest

from interop import toolchain
from interop.test_access import HIDDEN, MISSING, shop  # noqa: F401

D = "databases/shop"
T, V = D + "/tables/NAME", D + "/views/NAME_view"
FIELDS = [{"id": 0, "name": "id", "type": "INT"}]


def named(name):
    return {"database": "shop", "object": name}


LISTINGS = [
    "databases",
    "tables",
    "views",
    *(f"{D}/{kind}" for kind in ("tables", "table-details", "views", "view-details")),
]
EMPTY = ["functions", f"{D}/functions", f"{D}/function-details"]
# NAME is HIDDEN or MISSING, and DB a database that is the same.
READS = {
    "GET databases/DB": None,
    "GET databases/DB/tables": None,
    f"GET {T}": None,
    f"GET {T}%24branch_dev": None,
    f"GET {V}": None,
    f"POST {T}/auth": {},
    f"POST {T}/partitions/list-by-names": {"specs": []},
} | {
    f"GET {T}/{part}": None
    for part in [
        *("token", "snapshot", "snapshots", "snapshots/1", "partitions"),
        *("tags", "tags/old", "branches", "consumers"),
    ]
}
WRITES = {
    "POST databases": {"name": "DB"},
    "POST databases/DB": {"updates": {"a": "b"}},
    "DELETE databases/DB": None,
    f"POST {D}/tables": {"identifier": named("NAME_new"), "schema": {"fields": FIELDS}},
    f"POST {T}": {"changes": [{"action": "updateComment", "comment": "c"}]},
    f"DELETE {T}": None,
    "POST tables/rename": {"source": named("NAME"), "destination": named("NAME_new")},
    f"POST {T}/commit": {},
    f"POST {T}/rollback": {"instant": {"type": "snapshot", "snapshotId": 1}},
    f"POST {T}/tags": {"tagName": "new"},
    f"DELETE {T}/tags/old": None,
    f"POST {T}/branches": {"branch": "new"},
    f"DELETE {T}/branches/dev": None,
    f"POST {T}/branches/dev/forward": {},
    f"POST {T}/consumers/reset": {"consumerId": "c", "nextSnapshotId": 1},
    f"POST {D}/views": {
        "identifier": named("NAME_other"),
        "schema": {"fields": FIELDS, "query": "SELECT 1"},
    },
    f"POST {V}": {"changes": [{"action": "updateComment", "comment": "c"}]},
    f"DELETE {V}": None,
    "POST views/rename": {"source": named("NAME_view"), "destination": named("NAME_other")},
}
# What a writer is told where the request above is not one that can succeed.
PAST_THE_GRANTS = {"POST databases": 409, f"POST {T}/commit": 400}


def send(caller, call, body=None, name=HIDDEN):
    def fill(text):
        return text.replace("NAME", name).replace("DB", name[:-1] + "db")

    method, path = fill(call).split()
    address = caller.server.wait_for(r"https://(127\.0\.0\.1:\d+)\D")
    context = ssl.create_default_context(cafile=caller.server.authority.cert)
    with closing(HTTPSConnection(address, context=context, timeout=60)) as connection:
        path = path if path.startswith("/") else "/v1/paimon/" + path
        connection.request(method, path, fill(json.dumps(body)), caller.headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def restore(guarded):
    guarded.restore()
    for statement in [
        "CREATE DATABASE IF NOT EXISTS hidden_db",
        f"DROP VIEW IF EXISTS shop.{HIDDEN}_other",
        f"CALL sys.create_tag('shop.{HIDDEN}', 'old')",
        f"CALL sys.create_branch('shop.{HIDDEN}', 'dev', 'old')",
        f"INSERT INTO shop.{HIDDEN} VALUES (2, 'b')",
    ]:
        guarded.admin.sql(statement)


@pytest.fixture(scope="module")
def guarded(shop):  # noqa: F811
    restore(shop)
    return shop


def check_needs_login(guarded, call, body=None):
    for outsider in guarded.outsiders:
        status, told = send(outsider, call, body)
        assert status in (401, 429)
        assert "hidden" not in told


def check_like_missing(guarded, call, body):
    status, told = send(guarded.stranger, call, body)
    assert status in (403, 404), told
    told = told.replace(HIDDEN, MISSING).replace("hidden_db", "absent_db")
    assert (status, told) == send(guarded.stranger, call, body, MISSING)


def test_every_route_is_in_the_matrix():
    source = (toolchain.ROOT / "catalog/restserver/routes.go").read_text()
    assert len(re.findall(r", writes, ", source)) == len(WRITES)
    # Two of READS repeat a route. A table by its id and two routes of functions are apart.
    assert len(re.findall(r", reads, ", source)) == len(LISTINGS + EMPTY) + len(READS) - 2 + 3


def test_config_and_functions(guarded):
    for path in "/v1/config", *EMPTY:
        check_needs_login(guarded, f"GET {path}")
        assert send(guarded.stranger, f"GET {path}")[0] == 200
    for method in "GET", "DELETE":
        check_needs_login(guarded, f"{method} {D}/functions/f")
        assert send(guarded.writer, f"{method} {D}/functions/f")[0] == 404


@pytest.mark.parametrize("path", LISTINGS)
def test_listings(guarded, path):
    check_needs_login(guarded, f"GET {path}")
    status, told = send(guarded.stranger, f"GET {path}")
    assert (status, "hidden" in told) == (200, False), told
    assert "hidden" in send(guarded.reader, f"GET {path}")[1]


def test_ids_and_views_tell_nothing(guarded):
    table = json.loads(send(guarded.reader, f"GET {T}")[1])
    for call, refusal in (f"GET tables/id/{table['id']}", 404), (f"GET {D}/views/report", 403):
        check_needs_login(guarded, call)
        status, told = send(guarded.stranger, call)
        assert (status, "hidden" in told) == (refusal, False), told
        assert "hidden" in send(guarded.reader, call)[1]


@pytest.mark.parametrize("call", READS)
def test_reads(guarded, call):
    check_needs_login(guarded, call, READS[call])
    check_like_missing(guarded, call, READS[call])
    assert send(guarded.reader, call, READS[call])[0] == 200


@pytest.mark.parametrize("call", WRITES)
def test_writes(guarded, call):
    body, before = WRITES[call], guarded.files()
    check_needs_login(guarded, call, body)
    check_like_missing(guarded, call, body)
    assert send(guarded.reader, call, body)[0] == 403
    assert guarded.files() == before
    try:
        status, told = send(guarded.writer, call, body)
        assert status == PAST_THE_GRANTS.get(call, 200), told
        assert (guarded.files() != before) == (status == 200)
    finally:
        restore(guarded)

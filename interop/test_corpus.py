"""Every case of the conformance corpus matches."""

import contextlib
import hashlib
import json
import shutil
import subprocess

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

from interop import engines, processes, spelling, toolchain

CORPUS = toolchain.ROOT.parent / "shared/corpus"
CASES = [json.loads(line) for line in (CORPUS / "expected.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def connections(tmp_path_factory):
    """Connects to a copy of each of the corpus's warehouses."""
    with contextlib.ExitStack() as stack:
        connections = {}
        for name in {case["warehouse"] for case in CASES}:
            copy = tmp_path_factory.mktemp("corpus") / name
            shutil.copytree(CORPUS / name, copy)
            subprocess.run(["chmod", "-R", "u+w", copy], check=True)
            server = stack.enter_context(processes.flightd("--warehouse", copy))
            connections[name] = stack.enter_context(dbapi.connect(server.url, autocommit=True))
        yield connections


def shorten_long_bytes(rows, schema):
    for i, field in enumerate(schema):
        if pa.types.is_binary(field.type) or pa.types.is_large_binary(field.type):
            for row in rows:
                if len(data := bytes.fromhex(row[i] or "")) > 1024:
                    row[i] = f"sha256:{len(data)}:{hashlib.sha256(data).hexdigest()}"
    return rows


def test_the_corpus_is_whole():
    assert len(CASES) == 148


@pytest.mark.parametrize("case", CASES, ids=lambda c: "{warehouse}/{table}@{snapshot}".format(**c))
@pytest.mark.parametrize("endpoints", [1, 5])
def test_case(connections, case, endpoints):
    sql = f"SELECT * FROM {case['table']}"
    if case["snapshot"] is not None:
        sql += f" VERSION AS OF {case['snapshot']}"
    adbc = engines.Adbc(connections[case["warehouse"]])
    adbc.execute(f"SET endpoints = {endpoints}")
    table = adbc.query(sql)
    assert table.column_names == [column["name"] for column in case["columns"]]
    spelling.assert_same_rows(shorten_long_bytes(spelling.rows(table), table.schema), case["rows"])

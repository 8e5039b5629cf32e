"""pypaimon's PaimonVirtualFileSystem, unchanged, against the REST catalog."""

from contextlib import closing

import pandas as pd
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pypaimon import CatalogFactory, PaimonVirtualFileSystem

from interop import processes
from interop.blob_uploads import http_connection


@pytest.fixture(scope="module")
def server(warehouse):
    with processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0") as server:
        yield server


@pytest.fixture
def options(server):
    uri = server.wait_for(r"(http://127\.0\.0\.1:\d+)\D")
    return {"uri": uri, "warehouse": "paimon", "token.provider": "bear", "token": "none"}


@pytest.fixture
def pvfs(options):
    return PaimonVirtualFileSystem(options, skip_instance_cache=True)


@pytest.fixture
def sql(adbc):
    def run(statement):
        with adbc.connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall()

    return run


def test_listing_and_reading_parquet(pvfs, sql, database, warehouse):
    sql("CREATE TABLE t AS SELECT * FROM (VALUES (1, 'a'), (2, 'b')) v(id, name)")
    sql("CREATE TABLE o WITH ('type' = 'object-table')")
    root = f"pvfs://paimon/{database}"
    assert root in pvfs.ls("pvfs://paimon", detail=False)
    assert pvfs.ls(root, detail=False) == [f"{root}/o", f"{root}/t"]
    assert pvfs.ls(f"{root}/o", detail=False) == []
    real = warehouse / f"{database}.db/t"
    assert set(pvfs.ls(f"{root}/t", detail=False)) == {f"{root}/t/{f.name}" for f in real.iterdir()}
    (path,) = pvfs.ls(f"{root}/t/bucket-0", detail=False)
    rows = {"id": [1, 2], "name": ["a", "b"]}
    with pvfs.open(path) as file:
        assert pq.read_table(file).to_pydict() == rows
    assert ds.dataset(path, filesystem=pvfs).to_table().to_pydict() == rows


def test_a_csv_in_a_table_that_mkdir_makes(pvfs, sql, database, server, options):
    table, frame = f"pvfs://paimon/{database}/made", pd.DataFrame({"id": [1, 2], "v": ["a", "é,"]})
    pvfs.mkdir(f"{table}/in")
    with pvfs.open(f"{table}/in/data.csv", "wb") as file:
        frame.to_csv(file, index=False)
    with pvfs.open(f"{table}/in/data.csv") as file:
        pd.testing.assert_frame_equal(pd.read_csv(file), frame)
    text = 'id,v\n1,a\n2,"é,"\n'.encode()
    assert sql("SELECT path, length FROM made") == [("in/data.csv", len(text))]

    with closing(http_connection(server)) as connection:
        connection.request("GET", f"/pvfs/paimon/{database}/made/in/data.csv")
        assert connection.getresponse().read() == text
        connection.request("PUT", f"/pvfs/paimon/{database}/made/put", b"by HTTP")
        assert connection.getresponse().status == 200
    assert pvfs.cat_file(f"{table}/put") == b"by HTTP"

    pvfs.mv(table, f"{table}2")
    assert pvfs.cat_file(f"{table}2/in/data.csv") == text
    catalog = CatalogFactory.create({"metastore": "rest", **options})
    reading = catalog.get_table(f"{database}.made2").new_read_builder()
    theirs = reading.new_read().to_arrow(reading.new_scan().plan().splits())
    ours = sql("SELECT path, name, length FROM made2 ORDER BY path")
    assert sorted((r["path"], r["name"], r["length"]) for r in theirs.to_pylist()) == ours
    catalog.drop_table(f"{database}.made2")
    assert sql("SHOW TABLES") == []

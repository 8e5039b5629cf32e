"""Append, key and blob tables pass between flightd, pypaimon and Java Paimon, both ways."""

import dataclasses

import pyarrow as pa
import pytest

from interop import literals, model, spelling

APPENDED = model.appended()
KEYED = model.keyed()
PARTITIONED = model.partitioned()
TABLES = [APPENDED, KEYED, model.blobs(), PARTITIONED]
KEY_COLUMNS = [name for name, kind in model.SCALARS if not pa.types.is_floating(kind)]

FROM_PEERS = [("pypaimon", "adbc"), ("java", "adbc")]
TO_PEERS = [("adbc", "pypaimon"), ("adbc", "java")]
OWN = [("adbc", "adbc"), ("adbc_literals", "adbc")]


def between(*pairs):
    return pytest.mark.parametrize(("writer", "reader"), pairs, indirect=True)


def each(*tables):
    return pytest.mark.parametrize("table", tables, ids=lambda table: table.name)


def assert_holds(reader, table):
    spelling.assert_same_rows(reader.read(table.name), table.rows())


@each(*TABLES)
@between(*FROM_PEERS, *TO_PEERS, *OWN)
def test_rows(writer, reader, table):
    assert_holds(reader, writer.fill(table))


def test_java_default_spelling_of_date_partitions(java, adbc):
    table = dataclasses.replace(PARTITIONED, options={})
    java.create(table)
    java.write(table.name, table.commits[0])
    adbc.write(table.name, table.commits[1])
    assert_holds(adbc, table)
    assert_holds(java, table)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "lz4", "zstd"])
@between(*FROM_PEERS)
def test_codecs(writer, reader, codec):
    table = dataclasses.replace(APPENDED, options={"file.compression": codec})
    assert_holds(reader, writer.fill(table))


@each(*TABLES)
def test_arrow_types(pypaimon, adbc, table):
    pypaimon.create(table)
    result = adbc.query(f"SELECT * FROM {table.name}")
    assert result.num_rows == 0
    # Seconds travel as milliseconds, as Paimon stores them.
    expected = [literals.column(f).replace("TIMESTAMP(0)", "TIMESTAMP(3)") for f in table.schema]
    assert list(map(literals.column, result.schema)) == expected


@each(APPENDED, KEYED)
def test_each_snapshot(java, adbc, table):
    java.fill(table)
    for snapshot in range(1, len(table.commits) + 1):
        rows = adbc.rows(f"SELECT * FROM {table.name} VERSION AS OF {snapshot}")
        spelling.assert_same_rows(rows, table.rows(snapshot))


@each(*TABLES)
def test_insert_select(java, adbc, table):
    java.fill(table)
    adbc.create(dataclasses.replace(table, name="copied"))
    adbc.execute(f"INSERT INTO copied SELECT * FROM {table.name}")
    spelling.assert_same_rows(java.read("copied"), table.rows())


@each(*TABLES)
@pytest.mark.parametrize(
    "order", [("adbc", "java"), ("java", "adbc"), ("adbc", "pypaimon")], ids="-".join
)
def test_writers_take_turns(request, adbc, java, order, table):
    """Each writer reads the other's manifests, sequence numbers and row ids, and goes on."""
    writers = [request.getfixturevalue(name) for name in order]
    writers[0].create(table)
    for turn, rows in enumerate(table.commits):
        writers[turn % 2].write(table.name, rows)
        spelling.assert_same_rows(adbc.read(table.name), table.rows(turn + 1))
    if "java" in order:
        assert_holds(java, table)


@pytest.mark.parametrize("keys", [(), ("id",)], ids=["append", "key"])
def test_peers_read_our_files_of_many_pages(adbc, java, pypaimon, keys):
    sample, count = APPENDED.commits[0], 150_000
    rows = sample.take([i * 7 % sample.num_rows for i in range(count)])
    rows = rows.set_column(0, model.ID, pa.array(range(count)))
    # Too many distinct values for a dictionary.
    rows = rows.append_column("text", pa.array([f"{i * 7919:040}" for i in range(count)]))
    options = {"bucket": "1"} if keys else {}
    adbc.create(model.Table("large", rows.schema, [], keys, options=options))
    adbc.write("large", pa.Table.from_batches(rows.to_batches(max_chunksize=10_000)))

    for read in (pypaimon.warehouse.read("large"), adbc.query("SELECT * FROM large")):
        read = read.sort_by("id")
        assert read["text"] == rows["text"]
        picked = list(range(0, count, 151))
        assert spelling.rows(read.take(picked)) == spelling.rows(rows.take(picked))
    for row in spelling.rows(rows.take([0, 20_000, 77_777, count - 1])):
        assert java.call("read", "large", equal={"id": row[0]}) == [row]


@pytest.mark.parametrize("column", KEY_COLUMNS)
def test_key_types(adbc, java, column):
    """Java merges our runs with its own only if both put a key in the same bucket and order."""
    table = model.keyed_by(column)
    adbc.create(table)
    for writer, rows in zip((adbc, java, adbc), table.commits, strict=True):
        writer.write(table.name, rows)
    assert_holds(adbc, table)
    assert_holds(java, table)
    for row in table.rows()[:5]:
        key = literals.literal(row[0], table.schema[0].type)
        assert adbc.rows(f"SELECT * FROM {table.name} WHERE k = {key}") == [row]
        assert java.call("read", table.name, equal={"k": row[0]}) == [row]


@pytest.mark.parametrize("writer", ["java", "adbc"], indirect=True)
def test_java_deletes_and_compacts(writer, java, adbc):
    writer.fill(KEYED)
    deleted = KEYED.commits[0]
    java.write("keyed", deleted, kinds=["-D", "-U"] * (deleted.num_rows // 2))
    keys = [row[:2] for row in spelling.rows(deleted)]
    live = [row for row in KEYED.rows() if row[:2] not in keys]

    def check(rows):
        spelling.assert_same_rows(adbc.read("keyed"), rows)
        spelling.assert_same_rows(java.read("keyed"), rows)
        assert adbc.rows("SELECT count(*) FROM keyed") == [[len(rows)]]

    check(live)
    java.call("compact", "keyed")
    check(live)
    adbc.write("keyed", deleted)
    check(live + KEYED.rows(1))
    java.call("compact", "keyed")
    check(live + KEYED.rows(1))

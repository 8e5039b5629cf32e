"""Tables whose ORC files pyarrow and Java Paimon wrote, with each version, encoding and codec."""

import dataclasses
import datetime

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import orc

from interop import engines, model, processes, spelling

ROW_COUNT = 1500
TABLE = dataclasses.replace(model.appended(rows=ROW_COUNT), options={"file.format": "orc"})
ROWS = TABLE.rows()
SMALL_STRIPES = {"batch_size": 700, "stripe_size": 1, "row_index_stride": 100}


def check_reads(adbc, rows):
    spelling.assert_same_rows(adbc.read("appended"), rows)
    # Starts and stops inside row groups, and skips others.
    found = adbc.rows("SELECT * FROM appended WHERE id BETWEEN 611 AND 789 OR id IN (1355, 2999)")
    spelling.assert_same_rows(found, [*rows[611:790], rows[1355], rows[2999]])
    found = adbc.rows("SELECT * FROM appended WHERE c_boolean")
    spelling.assert_same_rows(found, [row for row in rows if row[1]])


@pytest.fixture
def fill(monkeypatch, pypaimon):
    """Has pypaimon commit files that pyarrow wrote with our settings, and returns the files."""

    def fill(settings):
        write_table = orc.write_table
        monkeypatch.setattr(
            orc,
            "write_table",
            lambda rows, file, **own: write_table(
                rows, file, **{**own, **SMALL_STRIPES, **settings}
            ),
        )
        pypaimon.fill(TABLE)
        return [orc.ORCFile(path) for path in pypaimon.warehouse.folder.rglob("*.orc")]

    return fill


@pytest.mark.parametrize("dictionary", [0.0, 1.0], ids=["direct", "dictionary"])
@pytest.mark.parametrize("version", ["0.11", "0.12"])
@pytest.mark.parametrize("codec", ["UNCOMPRESSED", "ZLIB", "SNAPPY", "LZ4", "ZSTD"])
def test_pyarrow_layout(fill, adbc, codec, version, dictionary):
    file = fill(
        {"compression": codec, "file_version": version, "dictionary_key_size_threshold": dictionary}
    )[0]
    assert (file.compression, file.file_version) == (codec, version)
    # The writer judges a stripe's size by its compressed chunks, and may not have filled one.
    assert file.nstripes > 1 or (codec != "UNCOMPRESSED" and not dictionary)
    check_reads(adbc, ROWS)


def test_stripes_are_pruned(fill, adbc):
    fill({"compression": "UNCOMPRESSED"})
    plan = adbc.query("EXPLAIN SELECT * FROM appended WHERE id = 800")["plan"]
    assert "row groups: 1 kept, 5 pruned" in "\n".join(plan.to_pylist())


@pytest.mark.parametrize("version", ["0.11", "0.12", "UNSTABLE-PRE-2.0"])
@pytest.mark.parametrize("codec", ["none", "zlib", "snappy", "lzo", "lz4", "zstd"])
def test_java_layout(java, adbc, warehouse, database, codec, version):
    options = {
        **TABLE.options,
        "file.compression": codec,
        "orc.write.format": version,
        "orc.row.index.stride": "1000",
        "orc.compress.size": "1024",
        "orc.buffer.size.enforce": "true",
    }
    java.fill(dataclasses.replace(TABLE, options=options))
    file = orc.ORCFile(next(warehouse.glob(f"{database}.db/appended/*/*.orc")))
    assert file.file_version == version.replace("UNSTABLE-PRE-2.0", "1.9999")
    if codec != "lzo":  # for which pyarrow has no name
        assert file.compression == codec.upper().replace("NONE", "UNCOMPRESSED")
    check_reads(adbc, ROWS)


def test_statistics_keep_every_matching_row(java, adbc):
    """Sorted by each column in turn, so that row groups have narrow bounds."""
    names = ["c_boolean", "c_int", "c_decimal5", "c_decimal38", "c_date", "c_nanos", "c_string"]
    rows = TABLE.live().select(["id", *names])
    options = {**TABLE.options, "orc.row.index.stride": "1000"}
    java.fill(model.Table("sorted", rows.schema, [rows.sort_by(n) for n in names], options=options))
    for name in names:
        column = rows[name].drop_null().sort()
        for value in (column.slice(at, 1) for at in (0, 999, 1000, len(column) - 1)):
            with adbc.connection.cursor() as cursor:
                cursor.execute(f"SELECT id FROM sorted WHERE {name} = ?", pa.table([value], ["v"]))
                found = cursor.fetch_arrow_table().num_rows
            assert found == len(names) * pc.sum(pc.equal(column, value[0])).as_py(), name


def moments(*texts):
    """A table with those moments as a DATE and as both kinds of TIMESTAMP."""
    times = [datetime.datetime.fromisoformat(text) for text in texts]
    schema = pa.schema(
        [
            ("day", pa.date32()),
            ("local", pa.timestamp("us")),
            ("instant", pa.timestamp("us", "UTC")),
        ]
    )
    rows = pa.table([[time.date() for time in times], times, times], schema=schema)
    return model.Table("moments", schema, [rows], options=dict(TABLE.options))


def test_times_that_java_changes(java, adbc):
    """Java moves timestamps before 1582, and those in the last second of 1969."""
    java.fill(moments("0001-01-03", "1000-03-01", "1582-10-10", "1969-12-31 23:59:59.5"))
    spelling.assert_same_rows(adbc.read("moments"), java.read("moments"))


@pytest.mark.parametrize("legacy", ["true", "false"])
@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/Los_Angeles", "GMT+05:30"])
def test_writer_time_zone(monkeypatch, warehouse, database, adbc, zone, legacy):
    table = moments(
        "1800-06-01",
        "1900-06-01",
        "1969-12-30 12:00:00.25",
        "1970-01-01 00:00:02.001",
        "1988-07-01",
        "2024-01-15 01:02:03.000004",
        "2100-07-01",
    )
    table.options |= {"orc.timestamp-ltz.legacy.type": legacy, "file.compression": "none"}
    monkeypatch.setenv("_JAVA_OPTIONS", f"-Duser.timezone={zone}")
    with processes.Java("Paimon", warehouse) as program:
        engines.JavaPaimon(program, database).fill(table)
    assert zone.encode() in next(warehouse.glob(f"{database}.db/moments/*/*.orc")).read_bytes()

    rows = table.rows()
    spelling.assert_same_rows(adbc.read("moments"), rows)
    found = adbc.rows("SELECT * FROM moments WHERE \"local\" = TIMESTAMP '2100-07-01 00:00:00'")
    spelling.assert_same_rows(found, rows[-1:])

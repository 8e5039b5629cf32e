"""Tables whose data files pyarrow wrote with each encoding, page version and codec."""

import pyarrow.parquet as pq
import pytest

from interop import model, spelling

TABLE = model.appended(rows=600)
ROWS = TABLE.rows()
INTEGERS = ["id", "c_tinyint", "c_smallint", "c_int", "c_bigint", "c_date", "c_micros"]
FIXED_WIDTH = [*INTEGERS, "c_float", "c_double", "c_decimal5", "c_decimal38"]
SMALL_PAGES = {"data_page_size": 256, "write_batch_size": 37, "row_group_size": 250}


def encoded(encoding, columns):
    return {"use_dictionary": False, "column_encoding": dict.fromkeys(columns, encoding)}


LAYOUTS = {
    "dictionary": {},
    "dictionary-then-plain": {"dictionary_pagesize_limit": 200},
    "plain": {"use_dictionary": False},
    "rle-booleans": encoded("RLE", ["c_boolean"]),
    "delta-binary-packed": encoded("DELTA_BINARY_PACKED", [*INTEGERS, "c_array.list.element"]),
    "delta-length": encoded("DELTA_LENGTH_BYTE_ARRAY", ["c_string", "c_bytes"]),
    "delta-byte-array": encoded("DELTA_BYTE_ARRAY", ["c_string", "c_bytes", "c_decimal38"]),
    "byte-stream-split": encoded("BYTE_STREAM_SPLIT", FIXED_WIDTH),
    "integer-decimals": {"store_decimal_as_integer": True},
    "int96": {"use_deprecated_int96_timestamps": True},
    "old-list-names": {"use_compliant_nested_type": False},
    "checksums": {"write_page_checksum": True},
    "no-page-index": {"write_page_index": False},
    "no-statistics": {"write_statistics": False},
    **{codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "lz4"]},
}


@pytest.fixture
def fill(monkeypatch, pypaimon):
    """Has pypaimon commit files that pyarrow wrote with our settings, and returns their footers."""

    def fill(settings):
        write_table = pq.write_table
        monkeypatch.setattr(
            pq,
            "write_table",
            lambda rows, file, **own: write_table(
                rows, file, **{**own, "compression_level": None, **SMALL_PAGES, **settings}
            ),
        )
        pypaimon.fill(TABLE)
        return [pq.read_metadata(path) for path in pypaimon.warehouse.folder.rglob("*.parquet")]

    return fill


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(fill, adbc, layout, page_version):
    settings = {**LAYOUTS[layout], "data_page_version": page_version}
    footer = fill(settings)[0]
    assert footer.num_row_groups == 3
    chunks = [footer.row_group(0).column(i) for i in range(footer.num_columns)]
    used = {chunk.path_in_schema: chunk.encodings for chunk in chunks}
    for column, encoding in settings.get("column_encoding", {}).items():
        assert encoding in used[column]

    spelling.assert_same_rows(adbc.read("appended"), ROWS)
    # Starts and stops inside pages, and skips others.
    rows = adbc.rows("SELECT * FROM appended WHERE id BETWEEN 211 AND 289 OR id IN (555, 1001)")
    spelling.assert_same_rows(rows, [*ROWS[211:290], ROWS[555], ROWS[1001]])
    rows = adbc.rows("SELECT * FROM appended WHERE c_boolean")
    spelling.assert_same_rows(rows, [row for row in ROWS if row[1]])


def test_row_groups_are_pruned(fill, adbc):
    fill({})
    plan = adbc.query("EXPLAIN SELECT * FROM appended WHERE id = 300")["plan"]
    assert "row groups: 1 kept, 5 pruned" in "\n".join(plan.to_pylist())

"""Java's streaming reader gets from flightd's writes what it gets from the same writes by Java."""

import itertools
import random
import time

import pyarrow as pa
import pytest

from interop import model, processes
from interop.test_compaction import ENGINES, SCHEMA, VECTORS, as_table, random_rows

DEDUPLICATED = {"changelog-producer.row-deduplicate": "true"}
IGNORING = DEDUPLICATED | {"changelog-producer.row-deduplicate-ignore-fields": "b"}
DYNAMIC = {"bucket": "-1"}
ORDERED = {"sequence.field": "a"}
CASES = [
    ("input", "deduplicate", {}),
    ("input", "deduplicate", ORDERED | {"changelog-file.stats-mode": "none"}),
    ("input", "aggregation", {"force-lookup": "true", "changelog-file.format": "avro"}),
    ("lookup", "deduplicate", {}),
    ("lookup", "deduplicate", ORDERED),
    ("lookup", "deduplicate", VECTORS | IGNORING),
    ("lookup", "first_row", {}),
    ("lookup", "partial_update", DEDUPLICATED),
    ("lookup", "aggregation", {}),
    ("lookup", "aggregation", VECTORS),
    ("full-compaction", "deduplicate", IGNORING),
    ("full-compaction", "aggregation", {}),
]


@pytest.fixture(scope="module")
def streaming_program(warehouse):
    with processes.Java("Consumers", warehouse) as program:
        yield program


@pytest.fixture
def follow(streaming_program, database):
    """Makes a function that gives a table's changes since its last call, in order of key.

    It starts at the first snapshot, or else with the table's rows.
    """
    numbers = itertools.count()

    def start(name, from_first=True):
        options = {"consumer-id": f"c{next(numbers)}"}
        if from_first:
            options["scan.snapshot-id"] = "1"

        def read():
            changes = streaming_program.call("consume", table=f"{database}.{name}", options=options)
            return sorted(changes, key=lambda change: change[1][0])

        return read

    return start


def create(engine, name, producer, options):
    options = {"bucket": "1", "changelog-producer": producer} | options
    engine.create(model.Table(name, SCHEMA, [], ("id",), options=options))


@pytest.mark.parametrize(("producer", "engine", "options"), CASES, ids=str)
def test_the_changelog_is_javas(adbc, java, follow, producer, engine, options):
    """Java alone writes theirs. In ours flightd and Java take turns."""
    for name in ("ours", "theirs"):
        create(java, name, producer, ENGINES[engine][0] | options)
    ours, theirs = follow("ours"), follow("theirs")

    def java_writes(name, rows, kind):
        java.call("write", name, rows=rows, kinds=[kind] * len(rows))
        if producer == "full-compaction":
            java.call("compact", name)

    generator = random.Random(1)
    # The first commit is large, so that the later ones stay in levels of their own.
    steps = ["load", "insert", "java", "insert", "same", "java", "insert"]
    if engine == "deduplicate" and options.get("sequence.field") is None:
        steps[5:5] = ["update", "delete"]
    rows = []
    for step in steps:
        kind = {"update": "+U", "delete": "-D"}.get(step, "+I")
        if step == "load":
            rows = random_rows(generator, range(10, 600))
        elif step == "same":
            rows = [[i, a, b if i % 2 else "other"] for i, a, b in rows]
        elif kind == "+I":
            rows = random_rows(generator, generator.choices(range(20), k=25))
        else:
            rows = adbc.rows("SELECT * FROM ours WHERE id < 14")
        if step == "java":
            java_writes("ours", rows, kind)
        elif step == "update":
            adbc.execute("UPDATE ours SET a = id WHERE id < 14")
            rows = [[i, i, b] for i, _, b in rows]
        elif step == "delete":
            adbc.execute("DELETE FROM ours WHERE id < 14")
        else:
            adbc.write("ours", as_table(rows))
        java_writes("theirs", rows, kind)
        assert ours() == theirs(), step

    expected = sorted(java.read("theirs"))
    assert sorted(java.read("ours")) == expected
    assert sorted(adbc.read("ours")) == sorted(adbc.read("theirs")) == expected
    assert follow("ours", from_first=False)() == follow("theirs", from_first=False)()
    adbc.execute("CALL sys.compact(table => 'theirs', compact_strategy => 'full')")
    java.call("compact", "ours")
    assert ours() == theirs() == []
    assert sorted(java.read("theirs")) == sorted(adbc.read("ours")) == expected


@pytest.mark.parametrize(
    ("producer", "options"),
    [("input", DYNAMIC), ("lookup", DYNAMIC), ("lookup", VECTORS), ("full-compaction", {})],
    ids=str,
)
def test_a_rewrite_logs_its_changes_and_an_overwrite_none(adbc, java, follow, producer, options):
    create(adbc, "t", producer, ENGINES["aggregation"][0] | options)
    adbc.execute("INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c')")
    adbc.execute("INSERT INTO t VALUES (1, 10, 'a')")
    stream = follow("t")
    stream()
    adbc.execute(
        """MERGE INTO t USING (VALUES (1), (2), (4)) s(id) ON t.id = s.id
        WHEN MATCHED AND s.id = 1 THEN UPDATE SET a = 5 WHEN MATCHED THEN DELETE
        WHEN NOT MATCHED THEN INSERT VALUES (s.id, 4, 'd')"""
    )
    assert stream() == [
        ["-U", [1, 11, "a"]],
        ["+U", [1, 5, "a"]],
        ["-D", [2, 2, "b"]],
        ["+I", [4, 4, "d"]],
    ]
    assert sorted(java.read("t")) == [[1, 5, "a"], [3, 3, "c"], [4, 4, "d"]]
    adbc.execute("INSERT OVERWRITE t VALUES (7, 7, 'g')")
    adbc.execute("INSERT INTO t VALUES (8, 8, 'h')")
    assert stream() == [["+I", [8, 8, "h"]]]
    assert follow("t", from_first=False)() == [["+I", [7, 7, "g"]], ["+I", [8, 8, "h"]]]


@pytest.mark.parametrize("producer", ["input", "lookup"])
def test_a_key_that_moves_and_a_partition_that_goes(adbc, follow, producer):
    schema = pa.schema([model.ID, ("p", pa.string())])
    options = {"changelog-producer": producer, "delete.force-produce-changelog": "true"}
    adbc.create(model.Table("t", schema, [], ("id",), ("p",), options=options))
    stream = follow("t")
    adbc.execute("INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    assert stream() == [["+I", [1, "a"]], ["+I", [2, "a"]]]
    adbc.execute("INSERT INTO t VALUES (1, 'b')")
    assert sorted(stream()) == [["+I", [1, "b"]], ["-D", [1, "a"]]]
    adbc.execute("DELETE FROM t WHERE p = 'a'")
    assert stream() == [["-D", [2, "a"]]]


@pytest.mark.parametrize(
    ("producer", "options"),
    [
        ("lookup", {"lookup-wait": "false"}),
        ("full-compaction", {"changelog-producer.compaction-interval": "100 ms"}),
    ],
    ids=str,
)
def test_a_quiet_tables_last_write_comes_out(adbc, java, follow, producer, options):
    create(java, "t", producer, options)
    adbc.execute("INSERT INTO t VALUES (1, 1, 'a')")
    stream, deadline = follow("t"), time.monotonic() + 60
    while not (changes := stream()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert changes == [["+I", [1, 1, "a"]]]


@pytest.mark.parametrize("producer", ["lookup", "full-compaction"])
def test_write_only_leaves_the_changelog_to_a_compaction(adbc, java, follow, producer):
    create(adbc, "t", producer, {"write-only": "true"})
    stream = follow("t")
    adbc.execute("INSERT INTO t VALUES (1, 1, 'a')")
    assert stream() == []
    java.call("compact", "t", options={"write-only": "false"})
    assert stream() == [["+I", [1, 1, "a"]]]
    adbc.execute("DELETE FROM t WHERE id = 1")
    adbc.execute("CALL sys.compact(table => 't', compact_strategy => 'full')")
    assert stream() == [["-D", [1, 1, "a"]]]


@pytest.mark.parametrize("producer", ["input", "lookup", "full-compaction"])
def test_flightd_follows_what_java_logs(adbc, java, follow, producer):
    create(java, "t", producer, {})
    commits = [
        (["+I"], [[1, 1, "a"]]),
        (["-U", "+U"], [[1, 1, "a"], [1, 2, "b"]]),
        (["-D"], [[1, 2, "b"]]),
    ]
    for kinds, rows in commits:
        java.call("write", "t", rows=rows, kinds=kinds)
        if producer == "full-compaction":
            java.call("compact", "t")
    expected = [[kind, *row] for kind, row in follow("t")()]
    assert [row[0] for row in expected] == ["+I", "-U", "+U", "-D"]
    [[last]] = adbc.rows('SELECT max(snapshot_id) FROM "t$snapshots"')
    logged = adbc.rows(f"SELECT * FROM paimon_incremental_query('t$audit_log', 0, {last})")
    assert logged == expected
    source = "paimon_follow('t', 0, exact => true, marks => false)"
    assert adbc.rows(f"SELECT _ROW_KIND, id, a, b FROM {source} LIMIT 4") == expected

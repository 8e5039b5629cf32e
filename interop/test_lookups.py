"""Searching finds keys in each writer's order and pages."""

import random

import pyarrow as pa
import pytest

from interop import literals, model, spelling

EVERY_WRITER = pytest.mark.parametrize("writer", ["pypaimon", "java", "adbc"], indirect=True)


def check(adbc, table, live, keys):
    kind = table.schema.field("k").type
    listed = ", ".join(literals.literal(key, kind) for key in keys)
    got = adbc.query(f"SELECT * FROM {table.name} WHERE k IN ({listed})")
    spelling.assert_same_rows(spelling.rows(got), [row for row in live if row[0] in keys])


@EVERY_WRITER
def test_files_of_several_pages(writer, adbc):
    rng = random.Random(1)
    # UTF-16 and signed bytes would each order these otherwise.
    keys = [rng.choice("aé\uffee😀") + str(i) for i in range(25_000)]
    schema = pa.schema(
        [pa.field("k", pa.string(), nullable=False), ("n", pa.int32()), ("s", pa.string())]
    )

    def commit(chosen):
        numbers = [rng.choice([None, *range(9)]) for _ in chosen]
        texts = [None if rng.random() < 0.1 else str(rng.random()) for _ in chosen]
        return pa.table([chosen, numbers, texts], schema=schema)

    commits = [commit(keys[:24_000]), commit(rng.sample(keys, 4_000))]
    table = model.Table("paged", schema, commits, ("k",), options={"bucket": "1"})
    writer.fill(table)
    live = table.rows()
    for count in [1] * 20 + [2, 50]:
        check(adbc, table, live, rng.sample(keys, count))


@pytest.mark.parametrize("writer", ["java"], indirect=True)
@pytest.mark.parametrize(
    "name", [name for name, kind in model.SCALARS if not pa.types.is_floating(kind)]
)
def test_types_of_key(writer, adbc, name):
    table = model.keyed_by(name)
    writer.fill(table)
    live = table.rows()
    for row in live:
        check(adbc, table, live, [row[0]])

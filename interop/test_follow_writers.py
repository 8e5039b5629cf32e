"""paimon_follow over the commits of other processes."""

import pyarrow as pa
import pytest
from pyarrow import flight
from pypaimon import CatalogFactory

from interop import processes
from interop.test_stress import sql

KEYED = "(id BIGINT, v STRING, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '1')"


def follow(client, arguments):
    """Yields each snapshot's changes, as (kind, id, v)."""
    text = f"SELECT _ROW_KIND, id, v FROM paimon_follow({arguments})"
    [endpoint] = client.get_flight_info(flight.FlightDescriptor.for_command(text)).endpoints
    changes = []
    for chunk in client.do_get(endpoint.ticket, flight.FlightCallOptions(timeout=60)):
        for row in chunk.data.to_pylist():
            if row["_ROW_KIND"] == "COMMIT":
                yield changes
                changes = []
            else:
                changes.append(tuple(row.values()))


def test_pypaimons_commits_are_followed(server, warehouse, database):
    with flight.connect(server.url) as client:
        sql(client, f"CREATE TABLE {database}.t {KEYED}")
        sql(client, f"INSERT INTO {database}.t VALUES (1, 'ours')")
        snapshots = follow(client, f"'{database}.t'")
        assert next(snapshots) == [("+I", 1, "ours")]
        table = CatalogFactory.create({"warehouse": str(warehouse)}).get_table(f"{database}.t")
        builder = table.new_batch_write_builder()
        writer = builder.new_write()
        schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("v", pa.string())])
        writer.write_arrow(pa.table({"id": [1, 2], "v": ["theirs", "new"]}, schema))
        builder.new_commit().commit(writer.prepare_commit())
        assert next(snapshots) == [("-U", 1, "ours"), ("+U", 1, "theirs"), ("+I", 2, "new")]
        snapshots.close()


def test_a_table_of_a_rest_catalog_is_followed(tmp_path):
    with processes.flightd("--warehouse", tmp_path / "hub", "--http", "127.0.0.1:0") as hub:
        file = processes.catalogs_file(hub, tmp_path / "hub")
        with (
            processes.flightd("--warehouse", tmp_path / "own", "--catalogs", file) as server,
            flight.connect(hub.url) as far,
            flight.connect(server.url) as near,
        ):
            sql(far, f"CREATE TABLE t {KEYED}")
            snapshots = follow(near, "'hub.default.t'")
            assert next(snapshots) == []
            sql(far, "INSERT INTO t VALUES (1, 'far')")
            assert next(snapshots) == [("+I", 1, "far")]
            sql(near, "INSERT INTO hub.default.t VALUES (2, 'near')")
            assert next(snapshots) == [("+I", 2, "near")]
            sql(far, "CALL sys.rollback('t', 1)")
            with pytest.raises(pa.ArrowException, match="snapshot 2 was rolled back"):
                next(snapshots)

            sql(far, "CALL sys.create_branch('t', 'dev')")
            snapshots = follow(near, "'hub.default.t$branch_dev'")
            assert next(snapshots) == []
            sql(far, "INSERT INTO t VALUES (3, 'main')")
            sql(far, "INSERT INTO `t$branch_dev` VALUES (4, 'dev')")
            assert next(snapshots) == [("+I", 4, "dev")]
            sql(far, "DROP TABLE t")
            with pytest.raises(pa.ArrowException, match="dropped or renamed"):
                next(snapshots)

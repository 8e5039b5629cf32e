"""Starts two servers on one warehouse, reads a key table through both with Spark, and checks it."""

import os
import re
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as f

from examples.scale_out.source import Flightd
from interop import processes, toolchain

ROWS = 1_000_000
ENDPOINTS = 8
QUERY = "SELECT id, amount FROM orders"

# The second insert replaces every tenth row, so each endpoint has to merge.
FILL = f"""
CREATE TABLE orders (id BIGINT, amount BIGINT, PRIMARY KEY (id) NOT ENFORCED)
  WITH ('bucket' = '2', 'write-only' = 'true');
INSERT INTO orders SELECT range, range % 100 FROM range({ROWS});
INSERT INTO orders SELECT range, -range FROM range({ROWS}) WHERE range % 10 = 0;
"""


def local_spark(folder: Path) -> SparkSession:
    """Returns Spark with two workers, on loopback and without its web pages."""
    os.environ.update(
        PYSPARK_PYTHON=sys.executable, PYTHONPATH=str(toolchain.ROOT), SPARK_LOCAL_IP="127.0.0.1"
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "spark"),
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def streams_served(server: processes.Server) -> int:
    return len(re.findall(r"kind=query .*rows=[1-9]", server.log()))


def check(spark: SparkSession, servers: list[processes.Server]) -> None:
    spark.dataSource.register(Flightd)
    urls = ",".join(server.url for server in servers)
    source = spark.read.format("flightd").options(servers=urls, query=QUERY, endpoints=ENDPOINTS)
    orders = source.load().withColumn("part", f.spark_partition_id())
    expected = f.when(f.col("id") % 10 == 0, -f.col("id")).otherwise(f.col("id") % 100)
    right = (f.col("amount") == expected) & f.col("id").between(0, ROWS - 1)
    rows, right_ids, parts = orders.agg(
        f.count("*"), f.count_distinct(f.when(right, f.col("id"))), f.count_distinct("part")
    ).collect()[0]
    served = [streams_served(server) for server in servers]
    print(f"Spark read {rows:,} rows in {parts} partitions; {right_ids:,} are distinct and right.")
    for server, count in zip(servers, served, strict=True):
        print(f"{server.url} served {count} endpoints.")
    if (rows, right_ids, parts) != (ROWS, ROWS, ENDPOINTS) or 0 in served:
        sys.exit(f"expected {ROWS:,} right rows in {ENDPOINTS} partitions, from both servers")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        warehouse, key = folder / "warehouse", folder / "ticket.key"
        key.write_text(secrets.token_hex(32))
        fill = [str(toolchain.flightd()), "sql", "--warehouse", str(warehouse), "-c", FILL]
        subprocess.run(fill, check=True, stdout=subprocess.DEVNULL)
        flags = ("--warehouse", str(warehouse), "--ticket-key-file", str(key))
        with (
            processes.flightd(*flags) as first,
            processes.flightd(*flags) as second,
            local_spark(folder) as spark,
        ):
            check(spark, [first, second])


main()

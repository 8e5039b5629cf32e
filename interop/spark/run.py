"""Runs the statements in its first argument in a local Spark, and writes each one's rows as JSON.

The second argument holds Spark's settings, and the third names the file for the rows.
"""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

LOCAL = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "1g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
}

if __name__ == "__main__":
    statements, settings = map(json.loads, sys.argv[1:3])
    with SparkSession.builder.config(map=LOCAL | settings).getOrCreate() as spark:
        results = [spark.sql(statement).collect() for statement in statements]
    Path(sys.argv[3]).write_text(json.dumps(results, default=str))

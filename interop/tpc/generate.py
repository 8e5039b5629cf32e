"""Writes a benchmark's tables and queries: `python generate.py tpch|tpcds SCALE FOLDER`.

It runs in the environment of this folder's requirements.txt.
"""

import importlib.resources
import subprocess
import sys
from pathlib import Path

import duckdb


def main(name: str, scale: str, folder: Path) -> None:
    package = importlib.resources.files(f"duckdb_extension_{name}")
    connection = duckdb.connect()
    connection.load_extension(
        str(package / f"extensions/v{duckdb.__version__}/{name}.duckdb_extension")
    )
    for number, text in connection.execute(f"FROM {name}_queries()").fetchall():
        (folder / f"q{number:02}.sql").write_text(text)

    if name == "tpch":
        tpchgen = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([tpchgen, "parquet", "--quiet", "-s", scale, "-o", folder], check=True)
        return
    connection.execute(f"CALL dsdgen(sf = {float(scale)})")
    for (table,) in connection.execute("SHOW TABLES").fetchall():
        connection.table(table).write_parquet(str(folder / f"{table}.parquet"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))

"""Write DuckDB's answers into the files of queries/: python answers.py"""

import re
from pathlib import Path

import duckdb

CASE = re.compile(r"^(setup|run|run rowsort)\n(.*?)\n----\n(?:[^\n]+\n)*", re.M | re.S)
PAIMON_ONLY = re.compile(r" NOT ENFORCED|\s+PARTITIONED BY \(.*?\)|\s+WITH \('.*?\)")


def set_up(db: duckdb.DuckDBPyConnection, statement: str) -> None:
    # An INSERT into a key table is an upsert. The files end such tables' names with _by_key.
    statement = re.sub(r"INSERT (?=INTO \w+_by_key)", "INSERT OR REPLACE ", statement)
    db.execute(PAIMON_ONLY.sub("", statement))


def answer(db: duckdb.DuckDBPyConnection, query: str, rowsort: bool) -> list[str]:
    if query.startswith(("UPDATE", "DELETE", "MERGE")):
        return [f"ok {db.execute(query).fetchall()[0][0]}"]
    rows = db.sql(query).project("COLUMNS(*)::VARCHAR").fetchall()
    lines = [" | ".join("NULL" if cell is None else cell for cell in row) for row in rows]
    return (sorted(lines) if rowsort else lines) or ["no rows"]


def rewrite(path: Path) -> None:
    db = duckdb.connect()
    # DuckDB may move a division before its guard, which flightd must not.
    db.execute("SET error_on_division_by_zero = false")

    def run(case: re.Match[str]) -> str:
        command, script = case.groups()
        lines = []
        for statement in script.split(";\n"):
            if command == "setup":
                set_up(db, statement)
            else:
                lines += answer(db, statement, command.endswith("rowsort"))
        return "\n".join([command, script, "----", *lines, ""])

    path.write_text(CASE.sub(run, path.read_text()))


if __name__ == "__main__":
    for file in sorted((Path(__file__).parent / "queries").iterdir()):
        rewrite(file)

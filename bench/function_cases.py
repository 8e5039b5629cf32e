"""Reads function_cases.txt, and holds it to docs/functions.md."""

import dataclasses
import re
from pathlib import Path

from interop import toolchain

# Only a statement that writes can call these, and its time is the writer's.
UNTIMED = ["blob_from_upload", "blob_from_descriptor", "blob_from_path"]


@dataclasses.dataclass(frozen=True)
class Case:
    family: str
    expression: str
    notes: dict[str, str]

    @property
    def entry(self) -> str:
        return self.notes.get("for") or re.split(r"[ (]", self.expression)[0]

    @property
    def has_oracle(self) -> bool:
        return "table" not in self.notes and self.notes.get("duckdb") != "-"

    def _select(self, dialect: str, more: str, table: str) -> str:
        table = self.notes.get("table", table)
        expression = self.notes.get(dialect, self.expression)
        if self.family == "Aggregates":
            return f"SELECT g AS id, {expression} AS z FROM {table} GROUP BY g"
        return f"SELECT {more}{expression} AS z FROM {table}"

    def timed(self, dialect: str, nested: bool) -> str:
        """Reduces the results to one row, so that the wire has no part in the time."""
        reduced = "count(z)" if nested else "count(z), max(z)"
        return f"SELECT {reduced} FROM ({self._select(dialect, '', 't')}) AS results"

    def checked(self, dialect: str, value: str | None = None) -> str:
        rows = self._select(dialect, "id, ", "sample")
        value = value or self.notes.get("check", "z")
        return f"SELECT {value} FROM ({rows}) AS results ORDER BY id"


def read() -> list[Case]:
    cases, family = [], ""
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[([A-Z].*)\]", line):
            family = heading[1]
        elif line and not line.startswith("#"):
            expression, *notes = line.split(" ;; ")
            cases.append(Case(family, expression, dict(note.split(" ", 1) for note in notes)))
    return cases


def uncovered(cases: list[Case]) -> list[str]:
    """Returns the entries of docs/functions.md that no case times."""
    names = "|".join(map(re.escape, {*(case.entry for case in cases), *UNTIMED}))
    entries = re.findall(r"^- `(.*?)`", (toolchain.ROOT / "docs/functions.md").read_text(), re.M)
    return [entry for entry in entries if not re.match(rf"({names})($|[ (,])", entry)]

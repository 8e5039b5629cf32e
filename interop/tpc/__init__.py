"""TPC-H and TPC-DS: their data, as Parquet files and as Paimon tables, and their queries."""

import dataclasses
from pathlib import Path
from typing import Any

import duckdb

from interop import toolchain

HERE = Path(__file__).parent


@dataclasses.dataclass(frozen=True)
class Suite:
    """A benchmark, "tpch" or "tpcds", at one scale. Its files are made when first asked for."""

    name: str
    scale: float

    def source(self) -> Path:
        """Returns the folder of <table>.parquet and q<number>.sql."""
        return toolchain.cached(
            f"{self.name}-{self.scale:g}",
            [HERE / "generate.py", HERE / "requirements.txt"],
            lambda out: toolchain.run(
                toolchain.python("interop/tpc"),
                HERE / "generate.py",
                self.name,
                f"{self.scale:g}",
                out,
            ),
        )

    def warehouse(self, kind: str = "append") -> Path:
        """Returns a warehouse whose database `default` holds "append" or "key" tables."""
        source = self.source()
        return toolchain.cached(
            f"{source.name}-{kind}",
            [HERE / "load.py", source / ".inputs"],
            lambda out: toolchain.run(
                toolchain.python("interop"), "-m", "interop.tpc.load", kind, source, out
            ),
        )

    def query(self, number: int) -> str:
        return (self.source() / f"q{number:02}.sql").read_text()

    def oracle(self) -> Any:
        """Returns a DuckDB connection with a view of each generated file."""
        connection = duckdb.connect()
        for path in self.source().glob("*.parquet"):
            connection.read_parquet(str(path)).create_view(path.stem)
        return connection

"""flightd's SQL for sqlglot, by which Superset parses a user's query and writes it out again."""

from typing import Any, ClassVar

from sqlglot.dialects.duckdb import DuckDB
from sqlglot.tokens import TokenType


class Flightd(DuckDB):
    class Tokenizer(DuckDB.Tokenizer):
        IDENTIFIERS: ClassVar[Any] = ['"', "`"]
        HEX_STRINGS: ClassVar[Any] = [("x'", "'"), ("X'", "'")]
        VAR_SINGLE_TOKENS: ClassVar[Any] = {"$"}
        KEYWORDS: ClassVar[Any] = {
            **DuckDB.Tokenizer.KEYWORDS,
            "VERSION AS OF": TokenType.VERSION_SNAPSHOT,
            "TIMESTAMP AS OF": TokenType.TIMESTAMP_SNAPSHOT,
            "FOR SYSTEM_TIME": TokenType.TIMESTAMP_SNAPSHOT,
        }

    class Parser(DuckDB.Parser):
        # A call that sqlglot does not know is written as it was read, not translated for DuckDB.
        FUNCTIONS: ClassVar[Any] = {}

    class Generator(DuckDB.Generator):
        def sanitize_comment(self, comment: str) -> str:
            # A space before the + would make a comment of a hint, and time travel a read of today.
            sanitized = super().sanitize_comment(comment)
            return sanitized.lstrip() if comment.startswith("+") else sanitized

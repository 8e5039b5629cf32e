"""Where flightd's SQL differs from what SQLAlchemy writes by default."""

import datetime
from typing import Any

from sqlalchemy.sql import compiler


def time_literal(value: datetime.date | datetime.time) -> str:
    if isinstance(value, datetime.datetime):
        zone = " WITH LOCAL TIME ZONE" if value.tzinfo else ""
        return f"TIMESTAMP{zone} '{value.isoformat(' ')}'"
    return f"{'DATE' if isinstance(value, datetime.date) else 'TIME'} '{value.isoformat()}'"


class IdentifierPreparer(compiler.IdentifierPreparer):
    def _requires_quotes(self, value: str) -> bool:
        # Quotes do not change how flightd matches a name, and so no list of keywords is needed.
        return True


class StatementCompiler(compiler.SQLCompiler):
    def render_literal_value(self, value: Any, type_: Any) -> str:
        if isinstance(value, datetime.date | datetime.time):
            return time_literal(value)
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        return super().render_literal_value(value, type_)

    def limit_clause(self, select: Any, **kw: Any) -> str:
        clauses = {"LIMIT": select._limit_clause, "OFFSET": select._offset_clause}
        return "".join(
            f"\n{word} {self.process(count, **kw)}"
            for word, count in clauses.items()
            if count is not None
        )

    def visit_empty_set_expr(self, element_types: Any, **kw: Any) -> str:
        return f"SELECT {', '.join('NULL' for _ in element_types or [None])} WHERE false"

    def visit_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        operands = [self.process(binary.left, **kw), self.process(binary.right, **kw)]
        if flags := binary.modifiers["flags"]:
            operands.append(self.render_literal_value(flags, binary.right.type))
        return f"regexp_matches({', '.join(operands)})"

    def visit_not_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return f"NOT {self.visit_regexp_match_op_binary(binary, operator, **kw)}"


class DDLCompiler(compiler.DDLCompiler):
    def visit_primary_key_constraint(self, constraint: Any, **kw: Any) -> str:
        key = super().visit_primary_key_constraint(constraint, **kw)
        return key and f"{key} NOT ENFORCED"

    def visit_create_index(self, create: Any, *args: Any, **kw: Any) -> str:
        raise NotImplementedError(
            f"cannot create the index {create.element.name}: Paimon tables have only a primary "
            "key; with pandas, pass index=False to to_sql"
        )

"""Has Java Paimon make a table of a random design, and change it in random steps."""

import functools
import itertools
import json
from collections.abc import Iterator
from typing import Any

from interop import designs, spelling
from interop import paimon_values as values
from interop.paimon_values import Type
from interop.processes import Java, JavaError

# Types, and what they may become. Java refuses some of these changes, and takes others although old
# files then fail to read. Bytes never become text, which Java would store as invalid UTF-8.
RETYPES = [
    ([*values.NUMBERS, "BOOLEAN"], [*values.NUMBERS, "BOOLEAN", "STRING"]),
    ([*values.TIMES, *values.INSTANTS], [*values.TIMES, *values.INSTANTS, "STRING"]),
    (values.TEXTS, values.TEXTS + values.BINARIES),
    (values.BINARIES, values.BINARIES),
]


def numbered(kind: Type, ids: Iterator[int]) -> Type:
    """Gives each field inside the type an id."""
    if isinstance(kind, str):
        return kind
    if "fields" in kind:
        fields = [{**f, "id": next(ids), "type": numbered(f["type"], ids)} for f in kind["fields"]]
        return {**kind, "fields": fields}
    return {part: numbered(inner, ids) for part, inner in kind.items()}


def paths(kind: Type, path: list[str]) -> Iterator[tuple[list[str], Type]]:
    """Yields the type and all inside it, each with the path by which a schema change names it."""
    yield path, kind
    if isinstance(kind, dict):
        inner = {part: kind[part] for part in ("element", "value") if part in kind}
        inner |= {field["name"]: field["type"] for field in kind.get("fields", [])}
        for name, part in inner.items():
            yield from paths(part, [*path, name])


class History:
    def __init__(self, java: Java, database: str, family: str, number: int) -> None:
        self.name = f"{database}.{family}{number}"
        self.design = design = designs.Design(family, number)
        self.steps: list[str] = []
        self.refusals: list[str] = []
        self.java = java
        self._members = functools.cache(lambda bitmap: self.call("members", bitmap=bitmap))
        self._rng = design.rng
        self._columns = dict(design.columns)
        self._new_names = (f"n{i}" for i in itertools.count())
        self._keys = [self._random_key() for _ in range(self._rng.choice([15, 60, 150]))]
        self._partitions = [
            {name: values.nullable(self._columns[name], self._rng) for name in design.partitions}
            for _ in range(12)
        ]
        self._partitions = [p for p in self._partitions if self._fits(p)][:3] or [{}]
        self._create()
        self._run()

    def call(self, operation: str, **arguments: object) -> Any:
        return self.java.call(operation, table=self.name, **arguments)

    def settled(self, column: str, value: Any) -> Any:
        """Spells a column's value in one way, where Java leaves that open."""
        if not value or not self.is_unordered(column):
            return value
        if isinstance(value, str):
            return self._members(value)
        return sorted(value, key=spelling.compact)

    def is_unordered(self, column: str) -> bool:
        return column in self.design.functions and self.design.functions[column].unordered

    def _create(self) -> None:
        design = self.design
        schema = {
            "fields": numbered(values.row(**design.columns), itertools.count())["fields"],
            "partitionKeys": design.partitions,
            "primaryKeys": design.keys,
            "options": design.options,
        }
        self.call("create", schema=json.dumps(schema))

    def _run(self) -> None:
        design = self.design
        steps = [self._write] * 4 + [self._compact, self._alter, self._alter, self._change_format]
        if not design.keys and "deletion-vectors.enabled" in design.options:
            steps += [self._delete] * 3
        if "data-evolution.enabled" in design.options:
            steps += [self._update] * 4
        self._write()
        for step in self._rng.choices(steps, k=self._rng.randint(3, 8)):
            step()
        if design.bucket_mode == "rescaled":
            self._rescale()
        self._write()
        self._rng.choice(steps)()

    def _step(self, operation: str, **arguments: Any) -> None:
        """A step that Java refuses leaves the table as it was."""
        brief = {key: v for key, v in arguments.items() if key not in ("rows", "kinds")}
        self.steps.append(f"{operation} {brief}")
        try:
            self.call(operation, **arguments)
        except JavaError as error:
            self.refusals.append(f"{operation}: {error}")

    def _fits(self, partition: dict[str, Any]) -> bool:
        """Says whether it can be a folder's name, and a part of the key."""
        short = len(spelling.compact(partition)) < 100
        return short and not any(partition.get(key, "") is None for key in self.design.keys)

    def _random_key(self) -> dict[str, Any]:
        make = values.nullable if "primary-key.nullable" in self.design.options else values.value
        names = [name for name in self.design.keys if name not in self.design.partitions]
        return {name: make(self._columns[name], self._rng) for name in names}

    def _value(self, name: str) -> Any:
        function = self.design.functions.get(name)
        if function and function.name in designs.SKETCHES and self.design.chance(0.8):
            numbers = self._rng.sample(range(100_000), self._rng.choice([1, 3, 40]))
            return self.call("sketch", function=function.name, numbers=numbers)
        if function and function.name in designs.SKETCHES:
            return None
        return values.nullable(self._columns[name], self._rng, name in self.design.named)

    def _write(self, **arguments: object) -> None:
        design, rng = self.design, self._rng
        keys = rng.choices(self._keys, k=rng.choice([5, 40, 100]))
        if design.chance(0.5):
            # Java merges a key's rows as it writes; lone ones are stored as they come.
            keys = list({spelling.compact(k): k for k in keys}.values()) if design.keys else keys
        kinds = rng.choices(design.kinds, k=len(keys))
        rows = []
        for key, kind in zip(keys, kinds, strict=True):
            given = {
                **key,
                **rng.choice(self._partitions),
                design.options.get("rowkind.field", ""): kind,
            }
            rows.append([given[n] if n in given else self._value(n) for n in self._columns])
        if design.bucket_mode == "postpone" and self.steps and design.chance(0.8):
            arguments["buckets"] = 2
        # Without compaction, these tables hide what is written.
        hides = (
            "deletion-vectors.enabled" in design.options or "first-row" in design.options.values()
        )
        options = {"write-only": "true"} if design.chance(0.2 if hides else 0.7) else {}
        self._step("write", rows=rows, kinds=kinds, options=options, **arguments)

    def _compact(self) -> None:
        self._step("compact", full=self.design.chance(0.5), options={"write-only": "false"})

    def _delete(self) -> None:
        share = self._rng.choice([0.05, 0.3, 0.9])
        self._step("delete", seed=self._rng.randrange(1000), share=share)

    def _update(self) -> None:
        names = self._rng.sample(list(self._columns), self._rng.randint(1, 2))
        rows = [[self._value(name) for name in names] for _ in range(30)]
        options = {"target-file-row-num": "1000000"}
        self._step(
            "update", seed=self._rng.randrange(99), columns=names, rows=rows, options=options
        )

    def _set(self, options: dict[str, str]) -> None:
        for key, option in options.items():
            self._step("alter", change={"action": "setOption", "key": key, "value": option})

    def _change_format(self) -> None:
        self._set({"file.compression": "zstd"})
        self._set(self.design.file_options(self._rng.choice(list(designs.CODECS))))
        self._write()

    def _rescale(self) -> None:
        """Rewrites one partition with more buckets. The others can take no more rows."""
        self._set({"bucket": "5"})
        self._partitions = self._partitions[:1]
        self._write(overwrite=True)

    def _alter(self) -> None:
        for _ in range(self._rng.randint(1, 3)):
            self._step("alter", change=self._schema_change())
            self._columns = {f["name"]: f["type"] for f in self.call("fields")}

    def _schema_change(self) -> dict[str, Any]:
        design, rng = self.design, self._rng
        fixed = {*design.keys, *design.partitions, *design.named}
        free = [p for n, t in self._columns.items() if n not in fixed for p in paths(t, [n])]
        action = rng.choice(["add", "drop", "rename", "retype", "retype"])
        fields = [path for path, _ in free if path[-1] not in ("element", "value")]
        leaves = [(path, new) for path, kind in free for old, new in RETYPES if kind in old]
        if action == "retype" and leaves:
            path, kinds = rng.choice(leaves)
            return {
                "action": "updateColumnType",
                "fieldNames": path,
                "newDataType": rng.choice(kinds),
                "keepNullability": True,
            }
        if action == "rename" and fields:
            name = next(self._new_names)
            return {"action": "renameColumn", "fieldNames": rng.choice(fields), "newName": name}
        if action == "drop" and len(self._columns) > 2 and fields:
            return {"action": "dropColumn", "fieldNames": rng.choice(fields)}
        # A name that has been dropped or renamed comes back as another column.
        unused = [name for name in design.columns if name not in self._columns]
        parent = rng.choice([[], *(path for path, kind in free if values.root(kind) == "ROW")])
        return {
            "action": "addColumn",
            "fieldNames": [*parent, unused[0] if unused else next(self._new_names)],
            "dataType": numbered(values.random_type(rng), itertools.count()),
        }

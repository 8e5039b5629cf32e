"""Random definitions of tables. A table's number picks what must be covered in turn."""

import dataclasses
import json
import random
from collections.abc import Callable

from interop import paimon_values as values
from interop.paimon_values import NUMBERS, SCALARS, Type, array, mapping, row

CODECS = {
    "parquet": ["zstd", "snappy", "gzip", "lz4", "none"],
    "orc": ["zstd", "snappy", "zlib", "lz4", "lzo", "none"],
    "avro": ["zstd", "snappy", "deflate", "bzip2", "null"],
}
PARTITION_TYPES = ["STRING", "INT", "BOOLEAN", "DOUBLE", "DECIMAL(5, 2)", *values.TIMES]
ORDER_TYPES = [kind for kind in SCALARS if kind != "BOOLEAN"]
BUCKET_MODES = ["fixed", "dynamic", "rescaled", "cross-partition", "fixed", "postpone", "fixed"]
ELEMENT = row(k="INT", n="INT", s="STRING")
REMOVING_GROUP = "partial-update.remove-record-on-sequence-group"
SKETCHES = ["rbm32", "rbm64", "hll_sketch", "theta_sketch"]


@dataclasses.dataclass(frozen=True)
class Function:
    name: str
    types: list[Type]
    retracts: bool = False
    options: dict[str, str] = dataclasses.field(default_factory=dict)
    # Whether one result has several spellings, as a set in the order of a hash table has.
    unordered: bool = False


def nested(name: str, **options: str) -> Function:
    spelled = {key.replace("_", "-"): option for key, option in options.items()}
    return Function(
        name, [array(ELEMENT)], name == "nested_update", spelled, "nested_key" in options
    )


FUNCTIONS = [
    Function("sum", NUMBERS, True),
    Function("min", ORDER_TYPES),
    Function("last_value", [*SCALARS, ELEMENT], True),
    Function("listagg", ["STRING"]),
    Function("collect", [array("INT"), array("STRING"), array(ELEMENT)], True),
    Function("rbm32", ["BYTES"]),
    Function("product", NUMBERS[2:], True),
    Function("max", ORDER_TYPES),
    Function("last_non_null_value", [*SCALARS, array("INT")], True),
    Function("listagg", ["STRING"], options={"list-agg-delimiter": ";", "distinct": "true"}),
    Function("collect", [array("INT"), array("STRING")], True, {"distinct": "true"}, True),
    Function("rbm64", ["BYTES"], unordered=True),
    Function("first_value", [*SCALARS, ELEMENT]),
    Function("bool_and", ["BOOLEAN"]),
    Function("merge_map", [mapping("INT", "STRING"), mapping("STRING", ELEMENT)], True),
    nested("nested_update"),
    nested("nested_update", nested_key="k"),
    Function("hll_sketch", ["BYTES"]),
    Function("first_non_null_value", [*SCALARS, mapping("INT", "INT")]),
    Function("bool_or", ["BOOLEAN"]),
    Function("merge_map_with_keytime", [mapping("INT", ELEMENT)]),
    nested("nested_update", nested_key="k,s", nested_sequence_field="n"),
    nested("nested_partial_update", nested_key="k"),
    Function("theta_sketch", ["BYTES"]),
    nested("nested_update", count_limit="3"),
    nested("nested_update", nested_key="k", nested_key_null_strategy="ignore"),
    Function(
        "merge_map_with_keytime",
        [mapping("INT", row(t="STRING", n="INT"))],
        False,
        {"ts-field": "t"},
    ),
]


class Design:
    def __init__(self, family: str, number: int) -> None:
        self.rng = random.Random(f"{family} {number}")
        self.number = number
        self.columns: dict[str, Type] = {}
        self.keys: list[str] = []
        self.partitions: list[str] = []
        self.options: dict[str, str] = {}
        self.bucket_mode = "unaware"
        self.kinds = ["+I"]
        # Columns that options name; they get mild values, and keep their names.
        self.named: set[str] = set()
        self.functions: dict[str, Function] = {}
        self.storage()
        FAMILIES[family](self)
        order = self.rng.sample(list(self.columns), len(self.columns))
        # Java retracts the columns before one that removes the row, and may fail for nothing.
        order.sort(key=lambda name: name not in self.options.get(REMOVING_GROUP, "").split(","))
        self.columns = {name: self.columns[name] for name in order}
        if self.options["file.format"] == "avro":
            # Java's Avro has no nanoseconds.
            self.columns = json.loads(json.dumps(self.columns).replace("(9)", "(6)"))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def maybe(self, probability: float, option: str, *choices: str) -> bool:
        """Perhaps sets the option to one of the choices, or to true."""
        if chosen := self.chance(probability):
            self.options[option] = self.rng.choice(choices or ["true"])
        return chosen

    def column(self, prefix: str, kind: Type, named: bool = False) -> str:
        name = f"{prefix}{len(self.columns)}"
        self.columns[name] = kind
        if named:
            self.named.add(name)
        return name

    def plain_columns(self, count: int) -> list[str]:
        return [self.column("v", values.random_type(self.rng)) for _ in range(count)]

    def order_columns(self) -> str:
        kinds = self.rng.choices(ORDER_TYPES, k=self.rng.choice([1, 1, 2]))
        return ",".join(self.column("o", kind, named=True) for kind in kinds)

    def file_options(self, file_format: str) -> dict[str, str]:
        return {
            "file.format": file_format,
            "file.compression": self.rng.choice(CODECS[file_format]),
        }

    def storage(self) -> None:
        self.options |= self.file_options(self.rng.choice(["parquet", *CODECS]))
        self.maybe(0.5, "target-file-row-num", "7", "25")
        self.maybe(0.3, "metadata.stats-mode", "none", "counts", "full", "truncate(2)")
        self.maybe(0.3, "manifest.merge-min-count", "2")
        if self.chance(0.4):
            self.options |= {"parquet.page.row.count.limit": "5", "orc.row.index.stride": "1000"}
            self.options["parquet.page.size.row.check.min"] = "1"

    def partition(self) -> None:
        for kind in self.rng.sample(PARTITION_TYPES, self.rng.choice([1, 1, 2])):
            self.partitions.append(self.column("p", kind))
        self.maybe(0.5, "partition.legacy-name", "false")

    def key(self, engine: str, offset: int, modes: list[str] = BUCKET_MODES) -> None:
        """Adds a key, whose first type is the `offset`th after the table's number, and buckets."""
        self.options["merge-engine"] = engine
        self.bucket_mode = modes[self.number % len(modes)]
        first = SCALARS[(self.number + offset) % len(SCALARS)]
        others = self.rng.choices(SCALARS, k=self.rng.choice([first == "BOOLEAN", 1, 0, 2]))
        self.keys = [self.column("k", kind) for kind in [first, *others]]
        if self.bucket_mode in ("rescaled", "cross-partition") or self.chance(0.3):
            self.partition()
        if self.bucket_mode != "cross-partition":
            self.keys = self.rng.sample(
                self.keys + self.partitions, len(self.keys + self.partitions)
            )
        special = {"dynamic": "-1", "cross-partition": "-1", "postpone": "-2"}
        self.options["bucket"] = special.get(self.bucket_mode, self.rng.choice("1123"))
        if self.options["bucket"] == "-1":
            self.options["dynamic-bucket.target-row-num"] = "30"
        elif self.bucket_mode == "fixed":
            self.maybe(0.3, "bucket-key", *(k for k in self.keys if k not in self.partitions))
            self.maybe(0.3, "primary-key.nullable")
        self.maybe(0.3, "data-file.thin-mode")
        self.maybe(0.5, "num-sorted-run.compaction-trigger", "2", "3")
        self.options["num-levels"] = "6"

    def sequence(self) -> None:
        if self.bucket_mode != "cross-partition" and self.chance(0.4):
            self.options["sequence.field"] = self.order_columns()
            self.maybe(0.5, "sequence.field.sort-order", "descending")

    def vectors(self, probability: float) -> bool:
        if enabled := self.maybe(probability, "deletion-vectors.enabled"):
            self.maybe(0.5, "deletion-vectors.bitmap64")
            if self.keys:
                self.maybe(0.3, "deletion-vectors.merge-on-read")
        return enabled

    def retract(self) -> None:
        self.kinds = ["+I", "+I", "+I", "+U", "+U", "-U", "-D", "-D"]

    def aggregate(self, function: Function) -> str:
        name = self.column("a", self.rng.choice(function.types), named=True)
        self.functions[name] = function
        options = {"aggregate-function": function.name, **function.options}
        # Now and then a function meets a retraction that it cannot take.
        if self.chance(0.2 if function.retracts else 0.97):
            options["ignore-retract"] = "true"
        self.options |= {f"fields.{name}.{key}": option for key, option in options.items()}
        return name


def deduplicate(design: Design) -> None:
    design.key("deduplicate", 0)
    design.plain_columns(3)
    design.retract()
    design.sequence()
    design.vectors(0.3)
    design.maybe(0.15, "ignore-delete")
    design.maybe(0.1, "ignore-update-before")
    if design.bucket_mode != "cross-partition" and design.chance(0.2):
        design.options["rowkind.field"] = design.column("r", "STRING", named=True)


def snapshot_ordering(design: Design) -> None:
    design.key("deduplicate", 3, ["fixed"])
    design.plain_columns(2)
    design.retract()
    design.options |= {"sequence.snapshot-ordering": "true", "write-only": "true"}


def first_row(design: Design) -> None:
    design.key("first-row", 12)
    design.plain_columns(3)
    if design.maybe(0.5, "ignore-delete"):
        design.retract()


def clustered(design: Design) -> None:
    design.key(["deduplicate", "first-row"][design.number % 2], 5, ["fixed"])
    design.plain_columns(2)
    design.options.pop("primary-key.nullable", None)
    design.options["pk-clustering-override"] = "true"
    design.options["clustering.columns"] = design.order_columns()
    if design.number % 2 == 0:
        design.options["deletion-vectors.enabled"] = "true"
    if design.number % 4 == 0:
        # Where a file holds retractions, Java's planner reads its clustering bounds as keys.
        keys = [name for name in design.keys if name not in design.partitions]
        design.columns |= dict.fromkeys(keys, "INT")
        order = [design.column("o", "INT", named=True) for _ in keys]
        design.options["clustering.columns"] = ",".join(order)
        design.retract()


def partial_update(design: Design) -> None:
    design.key("partial-update", 16)
    design.plain_columns(3)
    design.sequence()
    design.vectors(0.2)
    rule = ["ignore-delete", "partial-update.remove-record-on-delete", None][design.number % 3]
    if rule:
        design.options[rule] = "true"
    if rule or design.chance(0.3):
        design.retract()


def sequence_groups(design: Design) -> None:
    design.key("partial-update", 20)
    design.plain_columns(1)
    design.vectors(0.15)
    orders = [design.order_columns() for _ in range(design.rng.randint(1, 3))]
    for order in orders:
        functions = design.rng.sample(FUNCTIONS, design.rng.randrange(3))
        members = design.plain_columns(1) + [design.aggregate(f) for f in functions]
        design.named.update(members)
        design.options[f"fields.{order}.sequence-group"] = ",".join(members)
    if design.chance(0.8):
        design.retract()
    if not design.maybe(0.4, REMOVING_GROUP, orders[0]):
        design.maybe(0.15, "ignore-delete")


def aggregation(design: Design) -> None:
    design.key("aggregation", 8)
    design.plain_columns(1)
    for i in range(4):
        design.aggregate(FUNCTIONS[(4 * design.number + i) % len(FUNCTIONS)])
    design.sequence()
    design.vectors(0.15)
    design.maybe(0.2, "fields.default-aggregate-function", "last_value")
    if design.maybe(0.25, "aggregation.remove-record-on-delete"):
        design.options = {k: v for k, v in design.options.items() if "ignore-retract" not in k}
        design.kinds = ["+I", "+U", "-D"]
    # Across partitions, Java retracts a partition column to NULL until the next compaction.
    elif design.chance(0.7) and design.bucket_mode != "cross-partition":
        design.retract()


def append(design: Design) -> None:
    design.plain_columns(5)
    design.options["compaction.min.file-num"] = "2"
    design.vectors(0.7)
    if design.chance(0.5):
        design.partition()
    if design.number % 3 == 1:
        design.bucket_mode = "fixed"
        design.options |= {"bucket": "2", "bucket-key": design.column("b", "INT", named=True)}
    elif design.number % 3 == 2:
        design.options["row-tracking.enabled"] = "true"


def data_evolution(design: Design) -> None:
    design.plain_columns(5)
    design.options |= {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
    design.options["compaction.min.file-num"] = "2"
    design.vectors(0.5)


FAMILIES: dict[str, Callable[[Design], None]] = {
    family.__name__: family
    for family in [
        deduplicate,
        snapshot_ordering,
        first_row,
        clustered,
        partial_update,
        sequence_groups,
        aggregation,
        append,
        data_evolution,
    ]
}

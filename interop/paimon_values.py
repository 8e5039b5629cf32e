"""Types as Paimon's schema files spell them, and random values as spelling.py spells them."""

import datetime
import random
import re
from typing import Any

from interop import spelling

Type = Any
INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}
NUMBERS = [*INTEGER_BITS, "FLOAT", "DOUBLE", "DECIMAL(5, 2)", "DECIMAL(18, 4)", "DECIMAL(38, 10)"]
TIMES = ["DATE", "TIME(3)", *(f"TIMESTAMP({digits})" for digits in (0, 3, 6, 9))]
INSTANTS = [f"TIMESTAMP({digits}) WITH LOCAL TIME ZONE" for digits in (3, 6, 9)]
TEXTS = ["STRING", "VARCHAR(4)", "CHAR(3)"]
BINARIES = ["BYTES", "BINARY(2)"]
SCALARS = ["BOOLEAN", *NUMBERS, *TIMES, *INSTANTS, *TEXTS, *BINARIES]
WORDS = ["", " ", "a", "b", "a,b", "b;a", "it's", "k=v/", "ü", "日本語", "🙂", "\uffee", "z" * 140]
ODD_FLOATS = ["NaN", "Infinity", "-Infinity", -0.0, 0.0, 1e30]


def array(element: Type) -> Type:
    return {"type": "ARRAY", "element": element}


def mapping(key: Type, value: Type) -> Type:
    return {"type": "MAP", "key": key, "value": value}


def row(**fields: Type) -> Type:
    return {"type": "ROW", "fields": [{"name": n, "type": kind} for n, kind in fields.items()]}


def root(kind: Type) -> str:
    """Returns the first word of the type's name."""
    return re.split(r"\W", kind if isinstance(kind, str) else kind["type"])[0]


def random_type(rng: random.Random, depth: int = 2) -> Type:
    if depth == 0 or rng.random() < 0.7:
        return rng.choice(SCALARS)
    a, b = random_type(rng, depth - 1), random_type(rng, depth - 1)
    return rng.choice([array(a), mapping(rng.choice(["INT", "STRING"]), a), row(a=a, b=b)])


def nullable(kind: Type, rng: random.Random, mild: bool = False) -> Any:
    return None if rng.random() < 0.2 else value(kind, rng, mild)


def value(kind: Type, rng: random.Random, mild: bool = False) -> Any:
    """Returns a value other than NULL. Mild ones are few, so they tie, and seldom overflow."""
    match root(kind):
        case "ARRAY":
            return [nullable(kind["element"], rng, mild) for _ in range(rng.randrange(4))]
        case "MAP":
            keys = dict.fromkeys(value(kind["key"], rng, True) for _ in range(rng.randrange(4)))
            return [[key, nullable(kind["value"], rng, mild)] for key in keys]
        case "ROW":
            return [nullable(field["type"], rng, mild) for field in kind["fields"]]
    return scalar(kind, rng, mild)


def scalar(kind: str, rng: random.Random, mild: bool) -> Any:
    def up_to(limit: int) -> int:
        if mild or rng.random() < 0.3:
            return rng.choice([-2, -1, 1, 2, 3])
        return rng.choice([-limit, limit, 0, *(rng.randint(-limit, limit) for _ in range(9))])

    name, sizes = root(kind), [int(size) for size in re.findall(r"\d+", kind)]
    match name:
        case "BOOLEAN":
            return rng.random() < 0.5
        case "FLOAT" | "DOUBLE":
            odd = not mild and rng.random() < 0.15
            return rng.choice(ODD_FLOATS) if odd else up_to(1_000_000) / 10
        case "DECIMAL":
            return f"{up_to(10 ** sizes[0] - 1)}e-{sizes[1]}" if not mild else str(up_to(0) / 2)
        case "DATE":
            return (spelling.EPOCH + datetime.timedelta(days=up_to(100_000))).date().isoformat()
        case "TIME":
            time = spelling.EPOCH + datetime.timedelta(milliseconds=up_to(86_399_999))
            return time.time().isoformat("milliseconds")
        case "TIMESTAMP":
            seconds, part = divmod(up_to(4 * 10 ** (9 + sizes[0])), 10 ** sizes[0])
            # ORC cannot store the last second before 1970.
            time = spelling.EPOCH + datetime.timedelta(seconds=seconds - (seconds == -1))
            return f"{time.isoformat()}.{part * 10 ** (9 - sizes[0]):09}"
        case "STRING" | "VARCHAR" | "CHAR":
            text = rng.choice(WORDS[:6]) if mild else rng.choice(WORDS) + str(up_to(99))
            return text[: sizes[0]] if sizes else text
        case "BYTES" | "VARBINARY" | "BINARY":
            size = sizes[0] if sizes else rng.choice([0, 1, 2, 9])
            return bytes(rng.choices([0, 97] if mild else [0, 49, 97, 127, 128, 255], k=size)).hex()
    return up_to(2 ** (INTEGER_BITS[name] - 1) - 1)


def with_sorted_maps(spelled: Any, kind: Type) -> Any:
    """Puts the pairs of Java's maps in the order of spelling.py."""
    if spelled is None or isinstance(kind, str):
        return spelled
    if root(kind) == "ARRAY":
        return [with_sorted_maps(element, kind["element"]) for element in spelled]
    if root(kind) == "MAP":
        pairs = ([key, with_sorted_maps(item, kind["value"])] for key, item in spelled)
        return sorted(pairs, key=spelling.compact)
    return [with_sorted_maps(v, f["type"]) for v, f in zip(spelled, kind["fields"], strict=True)]

"""TPC-H's substitution parameters: other values for the constants of each query.

The stored queries have the specification's validation values. A draw maps pieces of that text
to pieces with random values from the specification's ranges.
"""

import datetime
import random
import re
from collections.abc import Callable

NATIONS_BY_REGION = {
    "AFRICA": ["ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"],
    "AMERICA": ["ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"],
    "ASIA": ["INDIA", "INDONESIA", "JAPAN", "CHINA", "VIETNAM"],
    "EUROPE": ["FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"],
    "MIDDLE EAST": ["EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"],
}
REGIONS = list(NATIONS_BY_REGION)
NATIONS = [nation for nations in NATIONS_BY_REGION.values() for nation in nations]
SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD"]
MODES = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"]
TYPE_WORDS = [
    ["STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO"],
    ["ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED"],
    ["TIN", "NICKEL", "BRASS", "STEEL", "COPPER"],
]
CONTAINER_WORDS = [
    ["SM", "LG", "MED", "JUMBO", "WRAP"],
    ["CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM"],
]
# Some of the 92 words of which parts' names are made. All are equally common.
COLORS = ["almond", "azure", "coral", "forest", "green", "ivory", "khaki", "navy", "plum", "wheat"]

Pieces = dict[str, str]


class Draw(random.Random):
    def words(self, lists: list[list[str]]) -> str:
        return " ".join(self.choice(words) for words in lists)

    def brand(self) -> str:
        return f"Brand#{self.randint(1, 5)}{self.randint(1, 5)}"

    def year(self) -> Pieces:
        year = self.randint(1993, 1997)
        return {"1994-01-01": f"{year}-01-01", "1995-01-01": f"{year + 1}-01-01"}

    def months(self, start: str, end: str, length: int, among: range) -> Pieces:
        """A period that starts in one of some months, which count from January 1993."""
        first = self.choice(among)
        days = (f"{1993 + month // 12}-{month % 12 + 1:02}-01" for month in (first, first + length))
        return dict(zip((start, end), days, strict=True))

    def distinct(self, old: list[str], among: list[str]) -> Pieces:
        return dict(zip(old, self.sample(among, len(old)), strict=True))

    def numbers(self, among: range, count: int, form: str) -> str:
        return ", ".join(form.format(number) for number in self.sample(among, count))


def q6(draw: Draw) -> Pieces:
    discount = draw.randint(2, 9)
    return draw.year() | {
        "0.05": f"0.{discount - 1:02}",
        "0.07": f"0.{discount + 1:02}",
        "< 24": f"< {draw.randint(24, 25)}",
    }


def q8(draw: Draw) -> Pieces:
    region = draw.choice(REGIONS)
    return {
        "BRAZIL": draw.choice(NATIONS_BY_REGION[region]),
        "AMERICA": region,
        "ECONOMY ANODIZED STEEL": draw.words(TYPE_WORDS),
    }


def q19(draw: Draw) -> Pieces:
    pieces = {brand: draw.brand() for brand in ("Brand#12", "Brand#23", "Brand#34")}
    for least, most in (1, 10), (10, 20), (20, 30):
        between = "l_quantity >= {0} AND l_quantity <= {0} + 10"
        pieces[between.format(least)] = between.format(draw.randint(least, most))
    return pieces


PIECES: dict[int, Callable[[Draw], Pieces]] = {
    1: lambda d: {
        "1998-09-02": str(datetime.date(1998, 12, 1) - datetime.timedelta(d.randint(60, 120)))
    },
    2: lambda d: {
        "= 15": f"= {d.randint(1, 50)}",
        "BRASS": d.choice(TYPE_WORDS[2]),
        "EUROPE": d.choice(REGIONS),
    },
    3: lambda d: {"BUILDING": d.choice(SEGMENTS), "1995-03-15": f"1995-03-{d.randint(1, 31):02}"},
    4: lambda d: d.months("1993-07-01", "1993-10-01", 3, range(58)),
    5: lambda d: d.year() | {"ASIA": d.choice(REGIONS)},
    6: q6,
    7: lambda d: d.distinct(["FRANCE", "GERMANY"], NATIONS),
    8: q8,
    9: lambda d: {"green": d.choice(COLORS)},
    10: lambda d: d.months("1993-10-01", "1994-01-01", 3, range(1, 25)),
    11: lambda d: {"GERMANY": d.choice(NATIONS)},
    12: lambda d: d.year() | d.distinct(["MAIL", "SHIP"], MODES),
    13: lambda d: {
        "special": d.choice(["special", "pending", "unusual", "express"]),
        "requests": d.choice(["packages", "requests", "accounts", "deposits"]),
    },
    14: lambda d: d.months("1995-09-01", "1995-10-01", 1, range(60)),
    15: lambda d: d.months("1996-01-01", "1996-04-01", 3, range(58)),
    16: lambda d: {
        "Brand#45": d.brand(),
        "MEDIUM POLISHED": d.words(TYPE_WORDS[:2]),
        "49, 14, 23, 45, 19, 3, 36, 9": d.numbers(range(1, 51), 8, "{}"),
    },
    17: lambda d: {"Brand#23": d.brand(), "MED BOX": d.words(CONTAINER_WORDS)},
    18: lambda d: {"> 300": f"> {d.randint(312, 315)}"},
    19: q19,
    20: lambda d: d.year() | {"forest": d.choice(COLORS), "CANADA": d.choice(NATIONS)},
    21: lambda d: {"SAUDI ARABIA": d.choice(NATIONS)},
    22: lambda d: {"'13', '31', '23', '29', '30', '18', '17'": d.numbers(range(10, 35), 7, "'{}'")},
}


def substitute(sql: str, pieces: Pieces) -> str:
    if missing := [piece for piece in pieces if piece not in sql]:
        raise ValueError(f"the query lacks {missing}: {sql}")
    return re.sub("|".join(map(re.escape, pieces)), lambda found: pieces[found[0]], sql)


def variants(number: int, sql: str, count: int) -> list[str]:
    """Returns the query and then others, the same each time. They repeat only when few exist."""
    draw, found = Draw(number), [" ".join(sql.split())]
    while len(found) < count:
        tries = [substitute(found[0], PIECES[number](draw)) for _ in range(20)]
        found.append(next((text for text in tries if text not in found), tries[0]))
    return found

"""What random expressions are made of.

A {kind} is an expression of that kind. A {same} is of the kind asked for, a {any} is of one kind
throughout its form, and a {constant} is a constant of that kind. Only FALLIBLE forms can fail.
"""


def rounded(form: str) -> str:
    """Makes an integer of a DOUBLE whose last digits depend on the engine.

    The offset keeps round numbers away from the step.
    """
    return f"TRY_CAST(floor(({form}) * 100 + 0.318309886) AS BIGINT)"


DATE_PARTS = ["year", "quarter", "month", "week", "day", "dow", "doy", "isodow"]
FORMS = {
    "integer": [
        "{integer} + {integer}",
        "{integer} - {integer}",
        "{integer} * 3",
        "{integer} % 7",
        "{integer} % nullif({integer}, 0)",
        "{integer} // nullif({integer}, 0)",
        "- {integer}",
        "abs({integer})",
        "length({string})",
        "strpos({string}, {string})",
        "CAST({boolean} AS INT)",
        "CAST({decimal} AS BIGINT)",
        "CAST(floor({double}) AS BIGINT)",
        "TRY_CAST({string} AS INT)",
        "{date} - {date}",
        "date_diff('month', {date}, {date})",
        "hour({timestamp})",
        "[{integer}, {integer}][{integer} % 4]",
        # The cast is for DuckDB, in which a part of a constant NULL is a DOUBLE.
        *(f"CAST(EXTRACT({part} FROM {{date}}) AS BIGINT)" for part in DATE_PARTS),
    ],
    "double": [
        "{double} + {double}",
        "{double} * ({integer} % 9)",
        "{integer} / 4",
        "abs({double})",
        "ceil({double})",
        "round({double})",
        "CAST({decimal} AS DOUBLE)",
    ],
    "decimal": [
        "{decimal} + {decimal}",
        "{decimal} - {decimal}",
        "{decimal} * 2",
        "- {decimal}",
        "round({decimal})",
        "floor({decimal})",
        "CAST({integer} AS DECIMAL(18, 2))",
    ],
    "string": [
        "{string} || {string}",
        "concat({string}, {integer})",
        "concat_ws('-', {string}, {string})",
        "upper({string})",
        "lower({string})",
        "trim({string})",
        "reverse({string})",
        "substring({string}, {integer} % 4, 2)",
        "left({string}, {integer} % 5)",
        "right({string}, 2)",
        "lpad({string}, 4, 'xy')",
        "replace({string}, 'a', {string})",
        "split_part({string}, 'b', 2)",
        "regexp_replace({string}, '[ab]+', '#')",
        "md5({string})",
        "strftime({timestamp}, '%d %b %H:%M')",
        *(f"CAST({{{kind}}} AS VARCHAR)" for kind in ["integer", "date", "timestamp", "boolean"]),
    ],
    "date": [
        "{date} + CAST({integer} % 100 AS INT)",
        "CAST({date} + INTERVAL 1 MONTH AS DATE)",
        "CAST(date_trunc('week', {date}) AS DATE)",
        "CAST({timestamp} AS DATE)",
        "last_day({date})",
    ],
    "timestamp": [
        "{timestamp} - INTERVAL '1 year 90 minutes'",
        "{timestamp} + INTERVAL ({integer} % 100) HOUR",
        "date_trunc('hour', {timestamp})",
        "CAST({date} AS TIMESTAMP)",
    ],
    "boolean": [
        *["{boolean} AND {boolean}", "{boolean} OR {boolean}"] * 3,
        "NOT {boolean}",
        "{boolean} IS NOT TRUE",
        "{string} LIKE 'a%'",
        "{string} NOT LIKE '%b_'",
        "{string} ILIKE '%A%'",
        "starts_with({string}, {string})",
        "regexp_matches({string}, '^.?[a-c]')",
        "{integer} < {double}",
        "{decimal} >= {integer}",
        "{extreme_long} > {integer}",
        "{date} <= {timestamp}",
        *(f"{{any}} {operator} {{any}}" for operator in ["=", "<>", "<", "<=", ">", ">="]),
        *(f"{{any}} {operator} {{constant}}" for operator in ["<>", "<", "<=", ">", ">="]),
        "{any} IS NULL",
        "{any} IS NOT NULL",
        "{any} IS DISTINCT FROM {any}",
        "{any} BETWEEN {any} AND {any}",
        "{any} IN ({constant}, {constant}, {constant})",
        "{any} NOT IN ({constant}, {constant})",
        "{any} NOT IN ({constant}, NULL)",
    ],
    "extreme_long": [
        "CAST({extreme_long} // 2 AS BIGINT)",
        "CAST(TRY_CAST({extreme_long} AS INT) AS BIGINT)",
        "TRY_CAST({extreme_double} AS BIGINT)",
        rounded("{integer} / nullif({decimal}, 0)"),
        rounded("sqrt(abs({double}))"),
    ],
    "extreme_double": ["- {extreme_double}", "CAST({extreme_long} AS DOUBLE)"],
    "extreme_decimal": ["- {extreme_decimal}", "CAST({extreme_long} AS DECIMAL(38, 4))"],
    "extreme_date": [],
}
FORMS_OF_ANY_KIND = [
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "greatest({same}, {same})",
    "CASE WHEN {boolean} THEN {same} ELSE {same} END",
    "CASE WHEN {boolean} THEN {same} END",
]

# Each with the kind of its result. In a grouped query, ALL may become DISTINCT.
AGGREGATES = [
    *[("count(*)", "integer"), ("count(ALL {any})", "integer")] * 2,
    *[("min({same})", "same"), ("max({same})", "same")] * 2,
    *((f"sum(ALL {{{kind}}})", kind) for kind in ["integer", "double", "decimal"]),
    *((f"avg(ALL {{{kind}}})", "inexact") for kind in ["integer", "double", "decimal"]),
    ("bool_and({boolean})", "boolean"),
    ("bool_or({boolean})", "boolean"),
    ("stddev_samp(ALL {double})", "inexact"),
    ("var_pop({double})", "inexact"),
    ("covar_pop({double}, {double})", "inexact"),
    ("median({double})", "inexact"),
    ("quantile_disc({same}, 0.25)", "same"),
]
# DuckDB's own sums have 38 digits. Its functions refuse such an integer. Where it needs one type
# for such a decimal and another, it rounds the other to the sum's scale; flightd keeps the digits.
SUM_TYPES = {"integer": "BIGINT", "double": "DOUBLE", "decimal": "DECIMAL(18, 2)"}
# Window functions that give peers one value, and those that tell them apart.
RANKS = [
    ("rank()", "integer"),
    ("dense_rank()", "integer"),
    ("percent_rank()", "inexact"),
    ("cume_dist()", "inexact"),
]
POSITIONS = [
    ("row_number()", "integer"),
    ("ntile(3)", "integer"),
    ("lag({same})", "same"),
    ("lead({same}, 2)", "same"),
]
FRAME_VALUES = [
    ("first_value({same})", "same"),
    ("last_value({same})", "same"),
    ("last_value({same} IGNORE NULLS)", "same"),
    ("nth_value({same}, 2)", "same"),
]

# What flightd is asked, and what makes DuckDB fail for the same rows. DuckDB fails by itself on
# overflow and a failed cast. {0} and {1} are of the kinds that follow.
BY_ZERO = "CASE WHEN {1} = 0 AND {0} IS NOT NULL THEN error('division by zero') ELSE %s END"
FALLIBLE = [
    *(
        (form, BY_ZERO % form, kinds)
        for form in ["{0} / {1}", "{0} % {1}"]
        for kinds in [("integer", "integer"), ("double", "double"), ("decimal", "decimal")]
    ),
    *(
        (form, form, kinds)
        for form, kinds in [
            ("{0} + {1}", ("extreme_long", "extreme_long")),
            ("{0} - {1}", ("extreme_long", "extreme_long")),
            ("{0} * {1}", ("extreme_long", "extreme_long")),
            ("{0} + {1}", ("extreme_decimal", "extreme_decimal")),
            ("abs({0})", ("extreme_long",)),
            ("CAST({0} AS INT)", ("extreme_long",)),
            ("CAST({0} AS BIGINT)", ("extreme_double",)),
            ("CAST({0} AS DECIMAL(20, 2))", ("extreme_decimal",)),
            ("CAST({0} AS INT)", ("string",)),
        ]
    ),
]

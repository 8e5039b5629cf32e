package sql

import (
	"fmt"
	"math/rand/v2"
)

// generator writes statements that mean the same in MySQL and in standard SQL. It writes text, not
// trees: operators are strung together without parentheses, and the parsers decide how they bind.
// Every rule takes how many more levels may nest inside it.
type generator struct{ random *rand.Rand }

func (g generator) oneOf(choices ...string) string { return pick(g.random, choices...) }

// maybe returns prefix and part one time in three.
func (g generator) maybe(prefix string, part func(int) string, depth int) string {
	if g.random.IntN(3) > 0 {
		return ""
	}
	return prefix + part(depth)
}

// chain joins one to three parts, each pair with any of the separators.
func (g generator) chain(part func(int) string, depth int, separators ...string) string {
	text := part(depth)
	for range pick(g.random, 0, 0, 0, 1, 1, 2) {
		text += g.oneOf(separators...) + part(depth)
	}
	return text
}

func (g generator) statement() string {
	if g.random.IntN(4) > 0 {
		return g.query(1)
	}
	start := "INSERT INTO " + g.tableName() + g.oneOf(" ", " (a, b) ", " (`select`, C) ")
	if g.random.IntN(3) == 0 {
		return start + g.query(1)
	}
	row := func(depth int) string { return "(" + g.value(depth) + ", " + g.condition(depth) + ")" }
	return start + "VALUES " + g.chain(row, 1, ", ")
}

func (g generator) query(depth int) string {
	body := g.selectBody(depth)
	if g.random.IntN(5) == 0 {
		body = g.chain(g.selectBody, 0, " UNION ", " union all ", " UNION DISTINCT ") + " UNION " + body
	}
	key := func(depth int) string { return g.value(depth) + g.oneOf("", " ASC", " desc") }
	keys := func(depth int) string { return g.chain(key, depth, ", ") }
	return body + g.maybe(" ORDER BY ", keys, 0) + g.oneOf("", "", " LIMIT 10", " limit 5 offset 20")
}

func (g generator) selectBody(depth int) string {
	item := func(depth int) string {
		if g.random.IntN(6) == 0 {
			return g.oneOf("*", "t.*", "db.t.*")
		}
		return pick(g.random, g.value, g.condition)(depth) + g.oneOf("", "", " AS x", " y", " as `a b`")
	}
	return g.oneOf("SELECT ", "select ", "SELECT DISTINCT ") + g.chain(item, depth, ", ") +
		g.oneOf(" FROM ", "\nfrom ", " /* a comment */ FROM ", " -- a comment\nFROM ") + g.chain(g.joins, depth, ", ") +
		g.maybe(" WHERE ", g.condition, depth) + g.maybe(" GROUP BY ", g.values, 0) + g.maybe(" HAVING ", g.condition, 0)
}

func (g generator) tableName() string { return g.oneOf("t", "Orders", "db.t", "`from`.`t$files`") }

func (g generator) joins(depth int) string {
	text := g.table(depth)
	for range pick(g.random, 0, 0, 0, 1, 2) {
		text += g.join(depth)
	}
	return text
}

func (g generator) join(depth int) string {
	if g.random.IntN(4) == 0 {
		return g.oneOf(" CROSS JOIN ", " NATURAL JOIN ", " NATURAL LEFT JOIN ") + g.table(depth)
	}
	return g.oneOf(" JOIN ", " INNER JOIN ", " left join ", " LEFT OUTER JOIN ", " RIGHT JOIN ") + g.table(depth) +
		g.oneOf(" ON "+g.condition(0), " USING (a, b)")
}

func (g generator) table(depth int) string {
	switch choice := g.random.IntN(10); {
	case depth > 0 && choice == 0:
		return "(" + g.query(depth-1) + ")" + g.oneOf(" AS d", " d")
	case depth > 0 && choice == 1:
		return "(" + g.table(0) + g.join(depth-1) + ")"
	}
	return g.tableName() + g.oneOf("", " u", " AS v")
}

func (g generator) condition(depth int) string {
	term := func(depth int) string {
		return g.oneOf("", "", "", "NOT ", "not NOT ") + g.predicate(depth) +
			g.oneOf("", "", "", "", "", " IS NULL", " is not null", " IS TRUE", " IS NOT FALSE")
	}
	return g.chain(term, depth, " AND ", " OR ", " and ", " or ")
}

func (g generator) predicate(depth int) string {
	left, not := g.value(depth), g.oneOf(" ", " NOT ")
	switch choice := g.random.IntN(12); {
	case choice == 0:
		return left
	case choice == 1:
		return left + not + "BETWEEN " + g.value(0) + " AND " + g.value(0)
	case choice == 2:
		return left + not + "IN (" + g.values(0) + ")"
	case choice == 3:
		return left + not + "LIKE " + g.value(0) + g.oneOf("", " ESCAPE '!'")
	case choice == 4 && depth > 0:
		return left + not + "IN (" + g.query(depth-1) + ")"
	case choice == 5 && depth > 0:
		return "EXISTS (" + g.query(depth-1) + ")"
	}
	return left + g.oneOf(" = ", "=", " <> ", " != ", " < ", "<=", " > ", " >= ") + g.value(0)
}

func (g generator) values(depth int) string { return g.chain(g.value, depth, ", ") }

// value mixes arithmetic with one kind of bit operator, since the dialects rank those differently.
func (g generator) value(depth int) string {
	return g.chain(g.operand, depth, " + ", " - ", " * ", "*", " / ", " % ", g.oneOf(" & ", " | ", " << ", " >> "))
}

func (g generator) operand(depth int) string {
	if depth == 0 || g.random.IntN(3) > 0 {
		return g.oneOf("a", "B", "t.c", "db.t.d", "`order`", "`a``b`", "-a", "+b", "- - c", "?", "NULL", "true", "FALSE",
			fmt.Sprint(g.random.IntN(2000)-1000), "1.50", ".5", "2e-3", "'x'", "''", "'it''s; -- é'", "X'0aFF'", "count(*)")
	}
	depth--
	sign := g.oneOf("", "", "-")
	switch g.random.IntN(7) {
	case 0:
		return sign + g.oneOf("f(", "Coalesce(", "SUM(DISTINCT ") + g.values(depth) + ")"
	case 1:
		when := func(depth int) string { return "WHEN " + g.condition(depth) + " THEN " + g.value(depth) }
		return sign + "CASE " + g.oneOf("", "a ") + g.chain(when, depth, " ") + g.maybe(" ELSE ", g.value, depth) + " END"
	case 2:
		return sign + "CAST(" + g.condition(depth) + " AS " + g.oneOf("DATE", "char(3)", "DECIMAL(10, 2)") + ")"
	case 3:
		return sign + "(" + g.query(depth) + ")"
	case 4:
		return "(" + g.value(depth) + ", " + g.value(depth) + ")"
	}
	return sign + "(" + g.condition(depth) + ")"
}

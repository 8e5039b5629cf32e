package sql

import "strings"

// QuoteName spells a dotted name so that it parses to the same parts. Backticks are
// the quotes that Flink and Spark read too.
func QuoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}

// QuoteText spells text as a literal.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

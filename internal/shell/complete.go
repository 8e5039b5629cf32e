package shell

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flightd/flightd/internal/sql"
)

const (
	statementWords = `ALTER CALL CREATE DELETE DESCRIBE DROP EXPLAIN INSERT KILL MERGE RESET SELECT SET SHOW TRUNCATE UPDATE USE VALUES WITH`
	// otherWords are keywords that the parser does not reserve.
	otherWords = `ADD ANALYZE ARRAY ASC BETWEEN BIGINT BLOB BOOLEAN BY BYTES CASCADE CAST CATALOG CATALOGS COLUMN COLUMNS COMMENT DATABASE
		DATABASES DATE DECIMAL DEFAULT DESC DOUBLE EXISTS FILTER FIRST FLOAT FOLLOWING FUNCTIONS IF ILIKE INT INTERVAL KEY LAST LIKE MAP
		MATCHED NULLS OPTIONS OVER OVERWRITE PARTITION PARTITIONED PRECEDING PRIMARY RECURSIVE RENAME REPLACE ROWS SMALLINT STRING TABLE
		TABLES TIME TIMESTAMP TINYINT UNBOUNDED VARCHAR VARIANT VERSION VIEW VIEWS`
)

// tableWords come before the name of a table.
var tableWords = []string{"FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW", "DESCRIBE", "TRUNCATE", "OVERWRITE", "USING", "EXISTS"}

// patterns are compiled at the first Tab, and not at every start.
var patterns = sync.OnceValue(func() (p struct{ token, part, plain *regexp.Regexp }) {
	const part = "(?:\"(?:[^\"]|\"\")*\"?|`(?:[^`]|``)*`?|[\\pL\\pM\\pN_$]+)"
	p.token = regexp.MustCompile(`(?s)'[^']*'?|--[^\n]*|/\*.*?(?:\*/|$)|` + part + `(?:\.` + part + `)*\.?|\S`)
	p.part = regexp.MustCompile(part)
	p.plain = regexp.MustCompile(`^[\pL_][\pL\pM\pN_$]*$`)
	return p
})

// completion holds what may replace the word before the cursor.
type completion struct {
	word    string
	choices []string
}

// offer adds the choices that the word begins. None can steer a terminal.
func (c *completion) offer(suffix string, spell func(string) string, names ...string) {
	typed := strings.ToLower(unquote(c.word))
	for _, name := range names {
		if strings.HasPrefix(strings.ToLower(name), typed) && Escape(name) == name {
			c.choices = append(c.choices, spell(name)+suffix)
		}
	}
}

func asIs(text string) string { return text }

// spellName quotes a name that needs it, or that was begun with a quote.
func (c *completion) spellName(name string) string {
	_, reserved := slices.BinarySearch(reservedWords(), strings.ToUpper(name))
	switch {
	case strings.HasPrefix(c.word, "`"):
		return sql.QuoteName(name)
	case strings.HasPrefix(c.word, `"`), reserved, !patterns().plain.MatchString(name):
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

var reservedWords = sync.OnceValue(sql.Keywords)

// spellKeyword follows the case of what was typed.
func (c *completion) spellKeyword(keyword string) string {
	if c.word != strings.ToUpper(c.word) {
		return strings.ToLower(keyword)
	}
	return keyword
}

func unquote(part string) string {
	if part == "" || part[0] != '"' && part[0] != '`' {
		return part
	}
	quote := part[:1]
	return strings.ReplaceAll(strings.TrimSuffix(part[1:], quote), quote+quote, quote)
}

// nameParts returns the parts of a dotted name, or nothing for another token.
func nameParts(token string) (parts []string) {
	if at := patterns().part.FindStringIndex(token); at == nil || at[0] > 0 {
		return nil
	}
	for _, part := range patterns().part.FindAllString(token, -1) {
		parts = append(parts, unquote(part))
	}
	return parts
}

// complete returns the choices at the cursor, which lies between two texts.
func (s *Shell) complete(ctx context.Context, before, after string) completion {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	var c completion
	if line := strings.TrimLeft(before[strings.LastIndexByte(before, '\n')+1:], " "); strings.IndexAny(line, `\.`) == 0 {
		c = s.completeCommand(ctx, line)
	} else {
		c = s.completeSQL(ctx, before, after)
	}
	slices.SortFunc(c.choices, func(a, b string) int { return strings.Compare(strings.ToLower(a)+a, strings.ToLower(b)+b) })
	c.choices = slices.Compact(c.choices)
	return c
}

func (s *Shell) completeCommand(ctx context.Context, line string) completion {
	found, name, argument, _ := findCommand(line)
	c := completion{word: argument}
	switch kind := strings.Trim(found.argument, "[]"); {
	case name == line:
		c.word = line
		c.offer(" ", asIs, commandNames()...)
	case kind == "TABLE":
		return s.completeSQL(ctx, "DESCRIBE "+argument, "")
	case kind == "DATABASE":
		return s.completeSQL(ctx, "USE "+argument, "")
	case kind == "FORMAT":
		c.offer("", asIs, Formats...)
	case kind == "FILE":
		var dir string
		dir, c.word = filepath.Split(argument)
		entries, _ := os.ReadDir(filePath(dir + "."))
		for _, entry := range entries {
			if entry.IsDir() {
				c.offer("/", asIs, entry.Name())
			} else {
				c.offer("", asIs, entry.Name())
			}
		}
	case strings.Contains(kind, "|"):
		c.offer("", asIs, strings.Split(kind, "|")...)
	}
	return c
}

func (s *Shell) completeSQL(ctx context.Context, before, after string) (c completion) {
	earlier, later := patterns().token.FindAllString(before, -1), patterns().token.FindAllString(after, -1)
	var qualifier []string
	if n := len(earlier) - 1; n >= 0 && strings.HasSuffix(before, earlier[n]) {
		last := earlier[n]
		if last[0] == '\'' || strings.HasPrefix(last, "--") || strings.HasPrefix(last, "/*") {
			return c
		}
		if qualifier = nameParts(last); qualifier != nil {
			earlier = earlier[:n]
			if parts := patterns().part.FindAllString(last, -1); strings.HasSuffix(last, parts[len(parts)-1]) {
				c.word, qualifier = parts[len(parts)-1], qualifier[:len(parts)-1]
			}
		}
	}
	for slices.Contains(earlier, ";") {
		earlier = earlier[slices.Index(earlier, ";")+1:]
	}
	if end := slices.Index(later, ";"); end >= 0 {
		later = later[:end]
	}
	if len(earlier) == 0 {
		c.offer(" ", c.spellKeyword, strings.Fields(statementWords)...)
		return c
	}
	previous, in := strings.ToUpper(earlier[len(earlier)-1]), ""
	if len(qualifier) > 0 {
		in = " IN " + sql.QuoteName(qualifier...)
	}
	switch {
	case previous == "CATALOG":
		c.offer("", c.spellName, s.lookUp(ctx, "SHOW CATALOGS")...)
	case previous == "USE", previous == "DATABASE", previous == "IN" && strings.EqualFold(earlier[0], "SHOW"):
		c.offer("", c.spellName, s.lookUp(ctx, "SHOW DATABASES"+in)...)
	case namesTable(earlier):
		c.offer("", c.spellName, s.lookUp(ctx, "SHOW TABLES"+in)...)
		c.offer(".", c.spellName, s.lookUp(ctx, "SHOW DATABASES"+in)...)
		if in == "" && c.word != "" && len(c.choices) == 0 {
			c.offer(".", c.spellName, s.lookUp(ctx, "SHOW CATALOGS")...)
			s.offerWords(ctx, &c)
		}
	default:
		for _, table := range tablesIn(slices.Concat(earlier, []string{"?"}, later), qualifier) {
			c.offer("", c.spellName, s.lookUp(ctx, "DESCRIBE "+sql.QuoteName(table...))...)
		}
		if in == "" && c.word != "" {
			s.offerWords(ctx, &c)
		}
	}
	return c
}

// offerWords adds keywords and functions. A keyword that is a function too is offered once.
func (s *Shell) offerWords(ctx context.Context, c *completion) {
	if c.word != unquote(c.word) {
		return
	}
	keywords := slices.Concat(reservedWords(), strings.Fields(statementWords), strings.Fields(otherWords))
	functions := s.lookUp(ctx, "SHOW FUNCTIONS")
	c.offer(" ", c.spellKeyword, keywords...)
	for _, name := range functions {
		if patterns().plain.MatchString(name) && !slices.Contains(keywords, strings.ToUpper(name)) {
			c.offer("(", asIs, name)
		}
	}
}

// namesTable reports whether a table's name comes after the tokens.
func namesTable(tokens []string) bool {
	if len(tokens) == 0 {
		return false
	}
	last := strings.ToUpper(tokens[len(tokens)-1])
	if last != "," {
		return slices.Contains(tableWords, last)
	}
	for _, token := range slices.Backward(tokens) {
		word := strings.ToUpper(token)
		if _, reserved := slices.BinarySearch(reservedWords(), word); reserved && word != "AS" || word == "(" || word == "SET" {
			return word == "FROM"
		}
	}
	return false
}

// tablesIn returns the tables that a statement names: all, or those that a qualifier can mean.
func tablesIn(tokens, qualifier []string) (tables [][]string) {
	for i, token := range tokens {
		name := nameParts(token)
		if name == nil || !namesTable(tokens[:i]) {
			continue
		}
		called := []string{name[len(name)-1]}
		if rest := tokens[i+1:]; len(rest) > 1 && strings.EqualFold(rest[0], "AS") {
			called = append(called, unquote(rest[1]))
		} else if len(rest) > 0 {
			called = append(called, unquote(rest[0]))
		}
		if len(qualifier) == 0 || slices.ContainsFunc(called, func(n string) bool { return strings.EqualFold(n, qualifier[len(qualifier)-1]) }) {
			tables = append(tables, name)
		}
	}
	return tables
}

// common returns the start that all choices share, whatever its case.
func (c completion) common() string {
	shared := []rune(c.choices[0])
	for _, choice := range c.choices[1:] {
		n := 0
		for _, r := range choice {
			if n == len(shared) || !strings.EqualFold(string(r), string(shared[n])) {
				break
			}
			n++
		}
		shared = shared[:n]
	}
	return string(shared)
}

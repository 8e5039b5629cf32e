package sql

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/flightd/flightd/internal/fault"
)

// TestFiles runs testdata. Each command takes a case on each line of its input or, with the argument
// "whole", all its input as one case:
//
//	parse      prints a statement's tree
//	expr       prints the tree of an expression
//	type       prints the tree of a column's type
//	from       prints the tree of what follows FROM
//	positions  prints where each node is
//	split      prints the statements of a script
func TestFiles(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			var out strings.Builder
			for _, text := range casesOf(d) {
				fmt.Fprintln(&out, runCase(d.Cmd, text))
			}
			return out.String()
		})
	})
}

// casesOf returns the cases of a command, each made into a whole statement.
func casesOf(d *datadriven.TestData) []string {
	cases := strings.Split(d.Input, "\n")
	if d.HasArg("whole") {
		cases = []string{d.Input}
	}
	around := map[string]string{"expr": "SELECT %s", "type": "CREATE TABLE t (c %s)", "from": "SELECT * FROM %s"}
	if format, ok := around[d.Cmd]; ok {
		for i, text := range cases {
			cases[i] = fmt.Sprintf(format, text)
		}
	}
	return cases
}

var kindNames = map[fault.Kind]string{fault.Invalid: "invalid", fault.Unsupported: "unsupported", fault.Limit: "limit"}

func showError(err error) string { return kindNames[fault.KindOf(err)] + ": " + err.Error() }

func runCase(command, text string) string {
	if command == "split" {
		statements, err := Split(text)
		if err != nil {
			return showError(err)
		}
		return show(statements)
	}
	stmt, params, err := Parse(text)
	if err != nil {
		return showError(err)
	}
	if params > 0 {
		return fmt.Sprintf("%s with %d parameters", showPart(command, stmt), params)
	}
	return showPart(command, stmt)
}

func showPart(command string, stmt Statement) string {
	switch command {
	case "parse":
		return show(stmt)
	case "expr":
		return showAll(stmt.(*Query).Body.(*Select).Items, ", ")
	case "from":
		return show(stmt.(*Query).Body.(*Select).From)
	case "type":
		return show(stmt.(*CreateTable).Columns[0].Type)
	case "positions":
		var places []string
		walk(reflect.ValueOf(stmt), 0, func(node Node, _ int) {
			pos := node.Position()
			places = append(places, fmt.Sprintf("%s@%d:%d", reflect.TypeOf(node).Elem().Name(), pos.Line, pos.Column))
		})
		return strings.Join(places, " ")
	}
	panic("unknown command " + command)
}

func TestBytesThatTextFilesCannotHold(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "line 1, column 1: found the end of the statement, expected a statement",
		"SELECT\r\n 'é\xff'":         "line 2, column 4: found the byte 0xFF, expected UTF-8 text",
		"SELECT '\uFFFD' -- \xc3":    "line 1, column 15: found the byte 0xC3",
		"SELECT 1\x00, 2":            `line 1, column 9: found "\x00"`,
		"SELECT 'a\x00b'":            "Items=['a\x00b']",
		"\uFEFFSELECT\u00a01\t\v\f;": "Items=[1]",
		"SELECT 1 -- one\r+ 2":       "Items=[(1 + 2)]",
	} {
		if got := runCase("parse", text); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want it to contain %q", text, got, want)
		}
	}
	if _, err := Split("SELECT '\xff'"); fault.KindOf(err) != fault.Invalid {
		t.Errorf("Split of bad UTF-8: %v", err)
	}
}

var roughToken = regexp.MustCompile(`(?s)/\*\+|\*/|'[^']*'|\w+|\S`)

// TestMutatedStatements damages the cases of testdata. A panic fails the test.
func TestMutatedStatements(t *testing.T) {
	var seeds [][]string
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			for _, text := range casesOf(d) {
				seeds = append(seeds, roughToken.FindAllString(text, -1))
			}
			return d.Expected
		})
	})
	random, parsed := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		text := mutate(random, seeds)
		stmt, _, err := Parse(text)
		if (stmt == nil) == (err == nil) {
			t.Fatalf("%q: tree %v, error %v", text, stmt, err)
		}
		if err == nil {
			parsed++
			checkPositions(t, text, stmt)
		} else if kindNames[fault.KindOf(err)] == "" || !strings.Contains(err.Error(), "line ") {
			t.Fatalf("%q: error without a kind or a place: %v", text, err)
		}
		if _, splitErr := Split(text); splitErr != nil && err == nil {
			t.Fatalf("%q parses, but Split says: %v", text, splitErr)
		}
	}
	if parsed < 1000 {
		t.Errorf("only %d mutants parse, so they test little but the first error", parsed)
	}
}

func checkPositions(t *testing.T, text string, stmt Statement) {
	walk(reflect.ValueOf(stmt), 0, func(node Node, _ int) {
		if pos := node.Position(); pos.Line < 1 || pos.Column < 1 || int(pos.Column) > len(text) {
			t.Fatalf("%q: %T is at %s", text, node, pos.Location())
		}
	})
}

func mutate(random *rand.Rand, seeds [][]string) string {
	tokens := slices.Clone(pick(random, seeds...))
	for range 1 + random.IntN(3) {
		donor := pick(random, seeds...)
		from, at := random.IntN(len(donor)), random.IntN(len(tokens)+1)
		graft := donor[from:min(from+random.IntN(4), len(donor))]
		tokens = slices.Replace(tokens, at, min(at+random.IntN(3), len(tokens)), graft...)
	}
	text := []byte(strings.Join(tokens, " "))
	if len(text) > 0 && random.IntN(4) == 0 {
		at := random.IntN(len(text))
		text[at] = byte(random.IntN(256))
		text = text[:pick(random, at+1, len(text))]
	}
	return string(text)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

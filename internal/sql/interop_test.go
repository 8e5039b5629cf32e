//go:build interop

package sql

import (
	"os"
	"strings"
	"testing"
)

func TestStatementsOfBITools(t *testing.T) {
	script, err := os.ReadFile("../../../shared/sql/bi.sql")
	if err != nil {
		t.Fatal(err)
	}
	cases := strings.Split(string(script), "\n-- name: ")[1:]
	for _, c := range cases {
		name, text, _ := strings.Cut(c, "\n")
		if _, params, err := Parse(text); err != nil || params != 0 {
			t.Errorf("%s: %d parameters, error %v", name, params, err)
		}
	}
	statements, err := Split(string(script))
	if err != nil || len(cases) == 0 || len(statements) != len(cases) {
		t.Errorf("Split found %d statements under %d names, error %v", len(statements), len(cases), err)
	}
}

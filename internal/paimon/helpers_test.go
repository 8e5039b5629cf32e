package paimon

import (
	"reflect"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantError(t testing.TB, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v (kind %d), want kind %d with %q", err, fault.KindOf(err), kind, text)
	}
}

// columns reads "name TYPE; name TYPE".
func columns(list string) []types.Field {
	var fields []types.Field
	for column := range strings.SplitSeq(list, "; ") {
		name, spelling, _ := strings.Cut(column, " ")
		t, err := parseType(spelling, 0)
		if err != nil {
			panic(err)
		}
		fields = append(fields, types.Field{ID: len(fields), Name: name, Type: t})
	}
	return fields
}

// options reads "key=value key=value".
func options(list string) Options {
	o := Options{}
	for pair := range strings.FieldsSeq(list) {
		key, value, _ := strings.Cut(pair, "=")
		o[key] = value
	}
	return o
}

func emptyTable(t testing.TB) *Table {
	return &Table{Database: "d", Name: "t", Dir: "d.db/t", FS: storagetest.Local(t, t.TempDir())}
}

func createTable(t testing.TB, columnList, optionList string) *Table {
	t.Helper()
	table := emptyTable(t)
	check(t, table.Create(t.Context(), Definition{Fields: columns(columnList), Options: options(optionList)}))
	table, err := table.Load(t.Context())
	check(t, err)
	return table
}

// bucketerOf makes all the fields the bucket key.
func bucketerOf(fields []types.Field, function string) *Bucketer {
	s := Schema{Fields: fields, PrimaryKeys: types.Names(fields), Options: Options{"bucket-function.type": function}}
	return s.NewBucketer()
}

// Package datafiletest holds a reader of any format to the rows that its file
// was made from.
package datafiletest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// ReadAll reads the first n rows of a file.
func ReadAll(reader datafile.Reader, fields []types.Field, n int) (*vector.Batch, error) {
	rows := vector.NewBatch(fields)
	rows.Len = n
	for c, field := range fields {
		column, err := reader.Column(field)
		if err != nil {
			return nil, err
		}
		defer column.Close()
		for from := 0; from < n; from += vector.BatchRows {
			v, err := column.Read(int64(from), min(n-from, vector.BatchRows), nil)
			if err != nil {
				return nil, err
			}
			rows.Columns[c].Append(v)
		}
	}
	return rows, nil
}

// Check reads each column whole, then with random gaps and picks, and tests that
// pruning loses no row.
func Check(t *testing.T, r *rand.Rand, reader datafile.Reader, fields []types.Field, want *vector.Batch) {
	t.Helper()
	if reader.Rows() != int64(want.Len) {
		t.Fatalf("the file has %d rows, want %d", reader.Rows(), want.Len)
	}
	all, err := ReadAll(reader, fields, want.Len)
	if err != nil {
		t.Fatal(err)
	}
	for c, field := range fields {
		expectEqual(t, field, 0, all.Columns[c], want.Columns[c])
		for range 3 {
			checkSkipping(t, r, reader, field, want.Columns[c])
			checkPruning(t, r, reader, field, want.Columns[c])
		}
	}
}

func expectEqual(t *testing.T, field types.Field, from int, got, want *vector.Vector) {
	t.Helper()
	text := func(v *vector.Vector) []string {
		return vectortest.Text(&vector.Batch{Len: v.Len, Columns: []*vector.Vector{v}})
	}
	if got.Len != want.Len || got.HasNulls() && len(got.Valid) != got.Len {
		t.Fatalf("%s from row %d: read %d rows and %d flags, want %d", field.Type, from, got.Len, len(got.Valid), want.Len)
	}
	wantText := text(want)
	for i, value := range text(got) {
		if value != wantText[i] {
			t.Fatalf("%s, value %d from row %d: read %s, want %s", field.Type, i, from, value, wantText[i])
		}
	}
}

func checkSkipping(t *testing.T, r *rand.Rand, reader datafile.Reader, field types.Field, want *vector.Vector) {
	t.Helper()
	column, err := reader.Column(field)
	if err != nil {
		t.Fatal(err)
	}
	defer column.Close()
	gap := func() int { return r.IntN(2) * r.IntN(want.Len/2+1) }
	for from := gap(); from < want.Len; from += gap() {
		n := 1 + r.IntN(min(want.Len-from, want.Len/4+1, vector.BatchRows))
		expected, picks := want.Slice(from, from+n), []int32(nil)
		if share := []float64{0.01, 0.5, 0.95, 1}[r.IntN(4)]; share < 1 {
			picks = []int32{}
			for i := range int32(n) {
				if r.Float64() < share {
					picks = append(picks, i)
				}
			}
			picked := vector.New(field.Type)
			picked.Take(expected, picks)
			expected = picked
		}
		got, err := column.Read(int64(from), n, picks)
		if err != nil {
			t.Fatalf("%s from row %d: %v", field.Type, from, err)
		}
		expectEqual(t, field, from, got, expected)
		from += n
	}
}

func checkPruning(t *testing.T, r *rand.Rand, reader datafile.Reader, field types.Field, want *vector.Vector) {
	t.Helper()
	if field.Type.IsNested() || want.Len == 0 {
		return
	}
	test := vectortest.Test(r, field, want.Value(r.IntN(want.Len)))
	groups, err := reader.Select(test)
	if err != nil {
		t.Fatal(err)
	}
	kept := slices.Concat(groups...)
	for row := range int64(want.Len) {
		for len(kept) > 0 && kept[0].To <= row {
			kept = kept[1:]
		}
		if (len(kept) == 0 || row < kept[0].From) && vectortest.Holds(test, func(types.Field) types.Value { return want.Value(int(row)) }) {
			t.Fatalf("%s: %s pruned row %d", field.Type, test, row)
		}
	}
}

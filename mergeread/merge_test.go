package mergeread_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// keyShape spells the n-th key of a table; keys ascend with n.
type keyShape struct {
	types []*types.Type
	key   func(n int64) []types.Value
}

var keyShapes = map[string]keyShape{
	"int": {[]*types.Type{types.IntType}, func(n int64) []types.Value { return []types.Value{n - 100} }},
	"spread": {[]*types.Type{types.BigIntType}, func(n int64) []types.Value {
		return []types.Value{math.MinInt64 + n/4*(math.MaxInt64/600) + n%4}
	}},
	"text": {[]*types.Type{types.StringType}, func(n int64) []types.Value {
		return []types.Value{fmt.Sprintf("%03d/a long shared middle/", n/30) + string(make([]byte, n%30))}
	}},
	"numbers": {[]*types.Type{types.IntType, types.BigIntType}, func(n int64) []types.Value {
		return []types.Value{n/70 - 9, (n%70 - 5) << (n / 400 * 11)}
	}},
	"padded": {[]*types.Type{types.StringType}, func(n int64) []types.Value {
		return []types.Value{fmt.Sprintf("%02d/order/%03d", n/300, n%300/3) + string(make([]byte, n%3))}
	}},
	"long": {[]*types.Type{types.IntType, types.StringType}, func(n int64) []types.Value {
		return []types.Value{n / 50, fmt.Sprintf("%0150d", n)}
	}},
	"composite": {[]*types.Type{types.DoubleType, types.StringType}, func(n int64) []types.Value {
		return []types.Value{float64(n/500 - 2), fmt.Sprintf("%04d", n)}
	}},
}

type version struct {
	n, sequence, kind int64
}

// memoryFile serves the rows of a batch in small blocks.
type memoryFile struct {
	rows           *vector.Batch
	size, from, to int
}

func (f *memoryFile) Next() (int64, int) {
	f.from, f.to = f.to, min(f.to+f.size, f.rows.Len)
	return int64(f.from), f.to - f.from
}

func (f *memoryFile) Column(i int) (*vector.Vector, error) {
	return f.rows.Columns[i].Slice(f.from, f.to), nil
}

func (*memoryFile) Deleted() *datafile.Mask { return nil }
func (*memoryFile) Close()                  {}

// liveVersions merges files, each a list of versions in the order of their keys.
func liveVersions(t *testing.T, r *rand.Rand, shape keyShape, contents [][]version, ignoreRetracts bool) (live []version, err error) {
	schema := &paimon.Schema{}
	for i, keyType := range shape.types {
		schema.Fields = append(schema.Fields, types.Field{ID: i, Name: fmt.Sprint(i), Type: keyType.WithNotNull(true)})
	}
	schema.PrimaryKeys = types.Names(schema.Fields)
	rules, err := mergeread.NewRules(schema, paimon.Options{"ignore-delete": fmt.Sprint(ignoreRetracts)})
	if err != nil {
		t.Fatal(err)
	}
	var files []mergeread.File
	for i, versions := range contents {
		bySequence := func(a, b version) int { return cmp.Compare(a.sequence, b.sequence) }
		files = append(files, mergeread.File{
			ID: i, Rows: int64(len(versions)), MinKey: shape.key(versions[0].n), MaxKey: shape.key(versions[len(versions)-1].n),
			MinSequence: slices.MinFunc(versions, bySequence).sequence, MaxSequence: slices.MaxFunc(versions, bySequence).sequence,
		})
	}
	for _, section := range mergeread.Sections(rules.KeyFields, files) {
		open := func(file int, columns []types.Field, _ *predicate.Predicate) (mergeread.Reader, error) {
			rows := vector.NewBatch(columns)
			for _, v := range contents[section.Files[file].ID] {
				rows.AppendValues(append(shape.key(v.n), v.kind, v.sequence)...)
			}
			return &memoryFile{rows: rows, size: 1 + r.IntN(700)}, nil
		}
		masks := make([]mergeread.Live, len(section.Files))
		cuts := []types.Value{shape.key(r.Int64N(1000))[0], shape.key(1000 + r.Int64N(1000))[0]}
		for _, keys := range (mergeread.KeyRange{}).Split(cuts[:r.IntN(3)]) {
			part, err := mergeread.Choose(t.Context(), mergeread.Job{Rules: rules, Section: section, Open: open, Keys: keys})
			if err != nil {
				return nil, err
			}
			for f := range part {
				masks[f].Include(&part[f])
			}
		}
		for f, mask := range masks {
			for _, rows := range mask.Rows {
				for row := rows.From; row < rows.To; row++ {
					if picks := mask.Dropped.Picks(new([]int32), row, 1); picks == nil || len(picks) == 1 {
						live = append(live, contents[section.Files[f].ID][row])
					}
				}
			}
		}
	}
	return live, nil
}

func TestDeduplicateMatchesAModel(t *testing.T) {
	for name, shape := range keyShapes {
		for seed := range uint64(40) {
			r := rand.New(rand.NewPCG(seed, 0))
			ignoreRetracts, interleaved := r.IntN(3) == 0, r.IntN(2) == 0
			contents, model := make([][]version, 1+r.IntN(12)), map[int64]version{}
			for f := range contents {
				from, share := r.Int64N(2000), r.Float64()
				for n := from; n < min(from+1+int64(seed*seed), 2400); n++ {
					if n > from && r.Float64() > share {
						continue
					}
					v := version{n: n, sequence: int64(f)<<20 + r.Int64N(1<<20), kind: r.Int64N(4) * r.Int64N(2)}
					if interleaved {
						v.sequence = r.Int64N(1<<20)<<8 + int64(f)
					}
					contents[f] = append(contents[f], v)
					if old, ok := model[n]; (!ok || old.sequence < v.sequence) && (!ignoreRetracts || v.kind%2 == 0) {
						model[n] = v
					}
				}
			}
			byKey := func(a, b version) int { return cmp.Compare(a.n, b.n) }
			want := slices.DeleteFunc(slices.SortedFunc(maps.Values(model), byKey), func(v version) bool { return v.kind%2 == 1 })
			r.Shuffle(len(contents), func(i, j int) { contents[i], contents[j] = contents[j], contents[i] })
			got, err := liveVersions(t, r, shape, contents, ignoreRetracts)
			if slices.SortFunc(got, byKey); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s keys, seed %d: %d live rows and error %v, want the model's %d", name, seed, len(got), err, len(want))
			}
		}
	}
}

func TestUnsortedFileIsRefused(t *testing.T) {
	contents := [][]version{{{n: 1}, {n: 5}, {n: 3}, {n: 9}}, {{n: 2, sequence: 1}, {n: 9, sequence: 1}}}
	if _, err := liveVersions(t, rand.New(rand.NewPCG(1, 0)), keyShapes["int"], contents, false); fault.KindOf(err) != fault.Corrupt {
		t.Errorf("got %v, want a damaged file", err)
	}
}

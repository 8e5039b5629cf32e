package mergeread

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread/aggregate"
)

// Folder makes one row of each key's versions, for the engines that fold. It
// belongs to one goroutine.
type Folder struct {
	program *program
	inputs  []types.Field // the wanted columns, then the others that order them
	columns []foldedColumn
	kinds   []byte
}

type foldedColumn struct {
	function aggregate.Function
	role     role
}

// NewFolder returns a folder of some of the table's columns.
func (r *Rules) NewFolder(fields []types.Field) (*Folder, error) {
	f := &Folder{program: newProgram(r, fields), inputs: slices.Clone(fields)}
	for _, field := range fields {
		function, role, err := f.program.functionOf(field)
		if err != nil {
			return nil, Error{err}
		}
		f.columns = append(f.columns, foldedColumn{function, role})
	}
	for _, g := range f.program.groups {
		for _, field := range g.order {
			if !hasField(f.inputs, field) {
				f.inputs = append(f.inputs, field)
			}
		}
	}
	return f, nil
}

// Versions are the records of some keys that have several each. A key with one
// record is never folded: its row, kind and sequence number stay as they are.
type Versions struct {
	// Values has no dictionaries. It starts with the folder's columns, which are
	// enough if they are all the table's.
	Values []*vector.Vector
	Kinds  []byte  // per row of Values
	Rows   []int32 // of Values: each key's together, oldest first
	Ends   []int32 // key k's are Rows[Ends[k-1]:Ends[k]]
}

// Fold appends a row per key to dst, and lends their kinds: +I, or -D where the
// key has no row. A result takes the sequence number of its key's last version.
func (f *Folder) Fold(dst []*vector.Vector, v Versions) (kinds []byte, err error) {
	for _, g := range f.program.groups {
		g.values = g.values[:0]
		for _, field := range g.order {
			g.values = append(g.values, v.Values[indexOfField(f.inputs, field)])
		}
	}
	if err := f.program.compile(v); err != nil {
		return nil, err
	}
	for i, column := range f.columns {
		if err := column.function.Fold(dst[i], f.program.versions(column.role, v.Values[i])); err != nil {
			return nil, Error{fmt.Errorf("merging column %q: %w", f.inputs[i].Name, err)}
		}
	}
	f.kinds = f.kinds[:0]
	for _, exists := range f.program.exists {
		f.kinds = append(f.kinds, deleteKind*byte(types.Bit(!exists)))
	}
	return f.kinds, nil
}

// The aggregate functions whose result is the same however the versions are
// grouped, and those for which their order does not matter either.
var (
	commutative = []string{"sum", "min", "max", "bool_and", "bool_or", "rbm32", "rbm64"}
	associative = append([]string{
		"", "last_value", "last_non_null_value", "first_value", "first_non_null_value", "first_not_null_value",
		"listagg", "collect", "merge_map",
	}, commutative...)
)

// FoldsInParts reports whether some of a key's additions can be folded apart from
// older ones without a change to its row. That never holds for a retraction,
// which would not reach the older versions.
func (r *Rules) FoldsInParts() bool {
	if len(r.orderFields) > 0 { // an older version may belong between them
		return false
	}
	for _, field := range r.schema.Fields {
		name := r.options.AggregateFunction(field.Name)
		isGrouped := slices.ContainsFunc(r.groups, func(g sequenceGroup) bool { return hasField(g.columns, field) })
		if !slices.Contains(associative, name) || isGrouped && name != "" && !slices.Contains(commutative, name) {
			return false
		}
	}
	return true
}

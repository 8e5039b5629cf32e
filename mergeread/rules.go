package mergeread

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Rules are a table's rules for merging.
type Rules struct {
	KeyFields []types.Field

	schema      *paimon.Schema
	options     paimon.Options
	engine      string
	orderFields []types.Field // compared before sequence numbers
	order       vector.Order
	groups      []sequenceGroup

	ignoresDelete, removesOnDelete, looksUp bool
}

type sequenceGroup struct {
	order, columns []types.Field
	removes        bool // a -D record that is not older removes the row
}

// NewRules reads the rules from a key table's options.
func NewRules(schema *paimon.Schema, options paimon.Options) (*Rules, error) {
	r := &Rules{KeyFields: schema.KeyFields(), schema: schema, options: options, engine: options.MergeEngine()}
	r.ignoresDelete, r.removesOnDelete = options.IgnoreDelete(), options.RemovesOnDelete()
	r.looksUp = options.LooksUp()
	var err error
	columns := func(option string, names []string) (fields []types.Field) {
		for _, name := range names {
			if i := slices.Index(types.Names(schema.Fields), name); i >= 0 {
				fields = append(fields, schema.Fields[i])
			} else {
				err = fault.Invalidf("its %s names column %q, which it does not have", option, name)
			}
		}
		return fields
	}
	names, descending := options.SequenceFields()
	r.orderFields, r.order = columns("'sequence.field'", names), vector.KeyOrder
	r.order.Descending = descending
	if r.engine == paimon.PartialUpdate {
		groups, removing := options.SequenceGroups()
		for _, g := range groups {
			r.groups = append(r.groups, sequenceGroup{
				columns("sequence group", g.Order), columns("sequence group", g.Columns),
				slices.ContainsFunc(g.Order, func(name string) bool { return slices.Contains(removing, name) }),
			})
		}
	}
	return r, err
}

// Folds reports whether a key's row is made from all its versions, rather than
// being one of them.
func (r *Rules) Folds() bool { return r.options.Folds() }

// Supersedes reports whether a key's version in one file makes that in another
// irrelevant, whatever the two hold.
func (r *Rules) Supersedes(newer, older *File) bool {
	return r.engine == paimon.Deduplicate && len(r.orderFields) == 0 && older.precedes(newer)
}

// Identity spells all of the rules that the result of Choose depends on.
func (r *Rules) Identity() string {
	identity := fmt.Sprint(r.engine, r.ignoresDelete, r.order, r.options.SnapshotOrdering())
	for _, f := range r.orderFields {
		identity += fmt.Sprint(f.ID, f.Type)
	}
	return identity
}

func (r *Rules) refuseRetract() error {
	return Error{fault.Invalidf(
		"it holds a deleted row, which its merge engine %s cannot apply without an option such as 'ignore-delete'", r.engine)}
}

// CheckFunctions refuses an aggregate function that does not exist, does not suit
// its column or has bad options.
func CheckFunctions(schema *paimon.Schema) error {
	r, err := NewRules(schema, schema.Options)
	if err == nil && r.Folds() {
		_, err = r.NewFolder(schema.Fields)
	}
	return err
}

package paimon

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// checkMerging holds the options that say how rows merge to the table's columns.
// Whether an aggregate function suits its column is for package mergeread to say.
func (s *Schema) checkMerging() error {
	if engine := s.Options.MergeEngine(); engine != Deduplicate && len(s.PrimaryKeys) == 0 {
		return fault.Invalidf("'merge-engine' = '%s' needs a primary key", engine)
	}
	names, _ := s.Options.SequenceFields()
	for _, name := range names {
		if err := s.checkOrdering("sequence.field", name); err != nil {
			return err
		}
	}
	return s.checkSequenceGroups()
}

// optionColumn finds a column that an option names. Java takes only its exact spelling.
func (s *Schema) optionColumn(key, name string) (types.Field, error) {
	if i := s.indexOf(name); i >= 0 {
		return s.Fields[i], nil
	}
	return types.Field{}, fault.Invalidf("option %q: column %q not found%s", key, name, fault.Suggest(name, types.Names(s.Fields)))
}

func (s *Schema) checkRowKindField() error {
	if !s.Options.has("rowkind.field") {
		return nil
	}
	f, err := s.optionColumn("rowkind.field", s.Options.RowKindField())
	switch {
	case err != nil:
		return err
	case len(s.PrimaryKeys) == 0:
		return fault.Invalidf("'rowkind.field' needs a primary key")
	case !f.Type.IsText():
		return fault.Invalidf("the 'rowkind.field' %q must be text, not %s", f.Name, f.Type.Name())
	}
	return nil
}

func (s *Schema) checkOrdering(key, name string) error {
	f, err := s.optionColumn(key, name)
	if err == nil && !fitsInRow(f.Type) {
		return fault.Invalidf("option %q: column %q of type %s cannot order rows", key, name, f.Type.Name())
	}
	return err
}

func (s *Schema) checkSequenceGroups() error {
	o := s.Options
	if o.MergeEngine() != PartialUpdate {
		return nil
	}
	groups, _ := o.SequenceGroups()
	var ordering, grouped []string
	for _, g := range groups {
		key := "fields." + strings.Join(g.Order, ",") + ".sequence-group"
		for _, name := range g.Order {
			if err := s.checkOrdering(key, name); err != nil {
				return err
			}
		}
		for _, name := range strings.Split(o[key], ",") { // as Java does, without trimming
			if _, err := s.optionColumn(key, name); err != nil {
				return err
			}
		}
		for _, name := range slices.Concat(g.Order, g.Columns) {
			if slices.Contains(s.PrimaryKeys, name) {
				return fault.Invalidf("option %q: primary key column %q cannot be in a sequence group", key, name)
			}
			if slices.Contains(grouped, name) {
				return fault.Invalidf("option %q: column %q is in a sequence group already", key, name)
			}
		}
		ordering, grouped = append(ordering, g.Order...), slices.Concat(grouped, g.Order, g.Columns)
	}
	for _, f := range s.Fields {
		function := o.AggregateFunction(f.Name)
		if function != "" && function != "last_non_null_value" &&
			!slices.Contains(grouped, f.Name) && !slices.Contains(s.PrimaryKeys, f.Name) {
			return fault.Invalidf("column %q needs a sequence group for its aggregate function %s", f.Name, function)
		}
	}
	return o.checkRemoval(ordering)
}

// checkRemoval checks the ways in which a partial-update table takes -D records.
func (o Options) checkRemoval(ordering []string) error {
	const onDelete, onGroup = "partial-update.remove-record-on-delete", "partial-update.remove-record-on-sequence-group"
	switch {
	case o.IgnoreDelete() && (o.RemovesOnDelete() || o.has(onGroup)):
		return fault.Invalidf("'ignore-delete' conflicts with '%s' and '%s'", onDelete, onGroup)
	case o.RemovesOnDelete() && len(ordering) > 0:
		return fault.Invalidf("'%s' conflicts with sequence groups; use '%s'", onDelete, onGroup)
	case !o.has(onGroup):
		return nil
	}
	for _, name := range strings.Split(o[onGroup], ",") {
		if !slices.Contains(ordering, name) {
			return fault.Invalidf("option %q: column %q orders no sequence group", onGroup, name)
		}
	}
	return nil
}

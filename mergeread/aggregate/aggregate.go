package aggregate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Step is what one version does to its key's accumulator.
type Step uint8

// The steps.
const (
	Skip     Step = iota
	Add           // the accumulator becomes f(accumulator, value)
	AddOlder      // the accumulator becomes f(value, accumulator)
	Retract       // the value is taken back
	Replace       // the accumulator becomes the value; the function keeps its other state
)

// Versions holds one column of the versions of some keys.
type Versions struct {
	Values *vector.Vector // has no dictionary
	Rows   []int32        // rows of Values: each key's versions together, oldest first
	Steps  []Step         // one per element of Rows
	Ends   []int32        // key k's versions are Rows[Ends[k-1]:Ends[k]]
}

// Function is an aggregate function for one column. It belongs to one goroutine.
type Function interface {
	// Fold appends one value per key to dst. Each key's accumulator starts as NULL.
	Fold(dst *vector.Vector, v Versions) error
}

// A definition says which types a function takes and how to make it.
type definition struct {
	takes   string
	accepts func(*types.Type) bool
	make    func(*column) (Function, error)
}

func anyType(*types.Type) bool { return true }

func ofKind(kind types.Kind) func(*types.Type) bool {
	return func(t *types.Type) bool { return t.Kind == kind }
}

func isComparable(t *types.Type) bool { return t.Kind < types.Blob }

func isString(t *types.Type) bool { return t.Equal(types.StringType) }

func isTable(t *types.Type) bool { return t.Kind == types.Array && t.Fields[0].Type.Kind == types.Row }

func isTimedMap(t *types.Type) bool {
	return t.Kind == types.Map && t.Fields[1].Type.Kind == types.Row && len(t.Fields[1].Type.Fields) >= 2
}

var definitions = map[string]definition{
	"last_value":             {"", anyType, choosing(last)},
	"last_non_null_value":    {"", anyType, choosing(lastNonNull)},
	"first_value":            {"", anyType, choosing(first)},
	"first_non_null_value":   {"", anyType, choosing(firstNonNull)},
	"first_not_null_value":   {"", anyType, choosing(firstNonNull)},
	"primary-key":            {"", anyType, choosing(primaryKey)},
	"min":                    {"a comparable type", isComparable, choosing(least)},
	"max":                    {"a comparable type", isComparable, choosing(greatest)},
	"bool_and":               {"BOOLEAN", ofKind(types.Boolean), choosing(least)},
	"bool_or":                {"BOOLEAN", ofKind(types.Boolean), choosing(greatest)},
	"sum":                    {"a numeric type", (*types.Type).IsNumeric, newSum},
	"product":                {"a numeric type", (*types.Type).IsNumeric, newProduct},
	"listagg":                {"STRING", isString, newListagg},
	"collect":                {"an ARRAY", ofKind(types.Array), newCollect},
	"merge_map":              {"a MAP", ofKind(types.Map), newMergeMap},
	"merge_map_with_keytime": {"a MAP to a ROW of two or more fields", isTimedMap, newMergeMapWithKeyTime},
	"nested_update":          {"an ARRAY of ROW", isTable, newNestedUpdate},
	"nested_partial_update":  {"an ARRAY of ROW", isTable, newNestedPartialUpdate},
	"rbm32":                  {"VARBINARY", ofKind(types.VarBinary), uniting(uniteBitmaps32)},
	"rbm64":                  {"VARBINARY", ofKind(types.VarBinary), uniting(uniteBitmaps64)},
	"hll_sketch":             {"VARBINARY", ofKind(types.VarBinary), uniting(pairwise(uniteHLL))},
	"theta_sketch":           {"VARBINARY", ofKind(types.VarBinary), uniting(pairwise(uniteTheta))},
}

// New returns the named function for a column of a table with the given options.
func New(name string, field types.Field, options map[string]string) (Function, error) {
	c := &column{function: name, field: field, options: options}
	d, known := definitions[name]
	if !known {
		return nil, fault.New(fault.Unsupported, "column %q: aggregate function %q is not supported%s",
			field.Name, name, fault.Suggest(name, slices.Sorted(maps.Keys(definitions))))
	}
	if !d.accepts(field.Type) {
		return nil, c.wrap(fault.Invalidf("needs %s, not %s", d.takes, field.Type.Name()))
	}
	var err error
	if c.ignoreRetract, err = c.flag("ignore-retract"); err != nil {
		return nil, c.wrap(err)
	}
	if c.ignoreRetract && strings.EqualFold(options["aggregation.remove-record-on-delete"], "true") {
		return nil, c.wrap(fault.Invalidf("%s conflicts with aggregation.remove-record-on-delete", c.key("ignore-retract")))
	}
	f, err := d.make(c)
	return f, c.wrap(err)
}

// Last returns last_value without options, for a column that is not aggregated.
func Last() Function { return &chooser{column: &column{}, rule: last} }

// A column is a function's use on one field.
type column struct {
	function      string
	field         types.Field
	options       map[string]string
	ignoreRetract bool
}

func (c *column) key(option string) string { return "fields." + c.field.Name + "." + option }

func (c *column) option(name string) (text string, set bool) {
	text, set = c.options[c.key(name)]
	return text, set
}

func (c *column) flag(option string) (bool, error) {
	text, set := c.option(option)
	on := strings.EqualFold(text, "true")
	if set && !on && !strings.EqualFold(text, "false") {
		return false, fault.Invalidf("option %s must be true or false, not %q", c.key(option), text)
	}
	return on, nil
}

func (c *column) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s of column %q: %w", c.function, c.field.Name, err)
}

func (c *column) cannotRetract() error {
	return fault.Invalidf("a value cannot be retracted; set %s to true to ignore retractions", c.key("ignore-retract"))
}

// find returns the position of the nested field that an option names.
func (c *column) find(option, name string, fields []types.Field) (int, error) {
	names := types.Names(fields)
	at := slices.Index(names, name)
	if at < 0 {
		return 0, fault.Invalidf("option %s names the unknown field %q%s", c.key(option), name, fault.Suggest(name, names))
	}
	return at, nil
}

package aggregate

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// nestedTable treats an ARRAY of ROW as a table: nested_update and nested_partial_update.
type nestedTable struct {
	key      *keyer // nil without nested-key
	sequence *keyer // nil without nested-sequence-field
	wholeRow *keyer
	nullKeys string // merge, ignore or error
	limit    int
}

func newNestedTable(c *column) (t *nestedTable, err error) {
	t = &nestedTable{wholeRow: newKeyer(c.field.Type.Fields, 0), nullKeys: "merge", limit: math.MaxInt32}
	if t.key, err = c.nestedFields("nested-key"); err != nil {
		return nil, err
	}
	const option = "nested-key-null-strategy"
	if text, set := c.option(option); set {
		if t.nullKeys = strings.ToLower(text); !slices.Contains([]string{"merge", "ignore", "error"}, t.nullKeys) {
			return nil, fault.Invalidf("option %s must be merge, ignore or error, not %q", c.key(option), text)
		}
	}
	return t, nil
}

// nestedFields reads an option that lists fields of the rows. It returns nil if the option is not set.
func (c *column) nestedFields(option string) (*keyer, error) {
	text, set := c.option(option)
	if !set {
		return nil, nil
	}
	fields := c.field.Type.Fields[0].Type.Fields
	var picks []int
	for name := range strings.SplitSeq(strings.TrimRight(text, ","), ",") {
		at, err := c.find(option, strings.TrimSpace(name), fields)
		if err != nil {
			return nil, err
		}
		picks = append(picks, at)
	}
	return newKeyer(fields, picks...), nil
}

func newNestedUpdate(c *column) (Function, error) {
	t, err := newNestedTable(c)
	if err != nil {
		return nil, err
	}
	if t.sequence, err = c.nestedFields("nested-sequence-field"); err != nil {
		return nil, err
	}
	if text, set := c.option("count-limit"); set {
		if t.limit, err = strconv.Atoi(text); err != nil {
			return nil, fault.Invalidf("option %s must be an integer, not %q", c.key("count-limit"), text)
		}
	}
	if t.key != nil {
		return &combiner{column: c, add: givenRows(t.upsert), retract: t.retractKeys}, nil
	}
	for _, option := range []string{"nested-key-null-strategy", "nested-sequence-field"} {
		if _, set := c.option(option); set {
			return nil, fault.Invalidf("option %s needs %s", c.key(option), c.key("nested-key"))
		}
	}
	return &combiner{column: c, add: givenRows(t.appendRows), retract: t.retractRows}, nil
}

func newNestedPartialUpdate(c *column) (Function, error) {
	t, err := newNestedTable(c)
	if err != nil {
		return nil, err
	}
	if t.key == nil {
		return nil, fault.Invalidf("option %s is needed", c.key("nested-key"))
	}
	return &combiner{column: c, add: givenRows(t.updateFields)}, nil
}

// givenRows returns an operation that calls op with the inputs that are not NULL, if there are any.
func givenRows(op operation) operation {
	return func(accumulator types.Value, inputs []types.Value) (types.Value, error) {
		if inputs = withoutNulls(inputs); len(inputs) == 0 {
			return accumulator, nil
		}
		return op(accumulator, inputs)
	}
}

func (t *nestedTable) appendRows(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	rows := parts(accumulator)
	room := t.limit - len(rows) // NULL rows take room from the first input, though they are dropped
	if room > 0 {
		rows = withoutNulls(rows)
	}
	for _, input := range inputs {
		added := withoutNulls(parts(input))
		rows = append(rows, added[:max(0, min(room, len(added)))]...)
		room = t.limit - len(rows)
	}
	return rows, nil
}

func (t *nestedTable) retractRows(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	gone := map[string]bool{}
	for _, row := range elements(inputs...) {
		gone[t.wholeRow.of(row)] = true
	}
	isGone := func(row types.Value) bool { return row == nil || gone[t.wholeRow.of(row)] }
	return slices.DeleteFunc(parts(accumulator), isGone), nil
}

// eachKeyed visits the rows of an accumulator and then of inputs, but for NULL rows and ignored NULL keys.
func (t *nestedTable) eachKeyed(
	accumulator types.Value, inputs []types.Value, visit func(key string, row []types.Value, isInput bool),
) error {
	for i, item := range append(parts(accumulator), elements(inputs...)...) {
		switch row := parts(item); {
		case item == nil:
		case t.nullKeys == "merge" || !slices.ContainsFunc(t.key.picks, func(at int) bool { return row[at] == nil }):
			visit(t.key.of(row...), row, i >= len(parts(accumulator)))
		case t.nullKeys == "error":
			return fault.Invalidf("a nested key holds NULL")
		}
	}
	return nil
}

func (t *nestedTable) upsert(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	table := newOrderedMap()
	err := t.eachKeyed(accumulator, inputs, func(key string, row []types.Value, isInput bool) {
		switch held := table.get(key); {
		case held == nil && isInput && len(table.index) >= t.limit:
		case held == nil || t.sequence == nil || t.sequence.of(row...) >= t.sequence.of(held...):
			table.put(key, row)
		}
	})
	return table.finish(), err
}

func (t *nestedTable) retractKeys(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	table := newOrderedMap()
	err := t.eachKeyed(accumulator, inputs, func(key string, row []types.Value, isInput bool) {
		if isInput {
			table.remove(key)
		} else {
			table.put(key, row)
		}
	})
	return table.finish(), err
}

func (t *nestedTable) updateFields(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	table := newOrderedMap()
	err := t.eachKeyed(accumulator, inputs, func(key string, row []types.Value, _ bool) {
		for i, held := range table.get(key) {
			if row[i] == nil {
				row[i] = held
			}
		}
		table.put(key, row)
	})
	return table.finish(), err
}

package aggregate

import (
	"slices"
	"unicode/utf16"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

type mergeMap struct{ key *keyer }

func newMergeMap(c *column) (Function, error) {
	m := mergeMap{newKeyer(c.field.Type.Fields, 0)}
	return &combiner{column: c, add: skippingNulls(m.add), retract: m.retract}, nil
}

func (m mergeMap) load(entries []types.Value) *orderedMap {
	merged := newOrderedMap()
	for _, entry := range entries {
		merged.put(m.key.of(parts(entry)...), entry)
	}
	return merged
}

func (m mergeMap) add(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	return m.load(append(parts(accumulator), elements(inputs...)...)).finish(), nil
}

func (m mergeMap) retract(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	merged := m.load(parts(accumulator))
	for _, entry := range elements(inputs...) {
		merged.remove(m.key.of(parts(entry)...))
	}
	return merged.finish(), nil
}

// timedMap is merge_map_with_keytime: of two rows under a key it keeps the later.
type timedMap struct {
	mergeMap
	time      int // the position in a row of timeField
	timeField types.Field
}

func newMergeMapWithKeyTime(c *column) (Function, error) {
	fields := c.field.Type.Fields[1].Type.Fields
	time := len(fields) - 1
	if name, set := c.option("ts-field"); set {
		var err error
		if time, err = c.find("ts-field", name, fields); err != nil {
			return nil, err
		}
	}
	m := timedMap{mergeMap{newKeyer(c.field.Type.Fields, 0)}, time, fields[time]}
	return &combiner{column: c, add: skippingNulls(m.add)}, nil
}

// timeOf returns the time of a map entry, or nil if the entry, its row or its time is missing.
func (m timedMap) timeOf(entry []types.Value) types.Value {
	if entry == nil || entry[1] == nil {
		return nil
	}
	return parts(entry[1])[m.time]
}

func (m timedMap) add(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	merged := m.load(parts(accumulator))
	for _, item := range elements(inputs...) {
		entry := parts(item)
		key := m.key.of(entry...)
		switch held, offered := m.timeOf(merged.get(key)), m.timeOf(entry); {
		case entry[1] == nil:
			merged.remove(key)
		case offered == nil:
		case held != nil && !m.timeField.Type.IsText():
			return nil, fault.Unsupportedf("comparing times of type %s in field %q",
				m.timeField.Type.Name(), m.timeField.Name)
		case held == nil || slices.Compare(javaChars(offered), javaChars(held)) > 0:
			merged.put(key, item)
		}
	}
	return merged.finish(), nil
}

func javaChars(text types.Value) []uint16 { return utf16.Encode([]rune(text.(string))) }

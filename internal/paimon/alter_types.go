package paimon

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// evolved returns the type that a column of type from gets when it is declared as to.
func (d *Draft) evolved(name string, from, to *types.Type) (*types.Type, error) {
	const tightening, casting = "alter-column-null-to-not-null.disabled", "disable-explicit-type-casting"
	switch {
	case to.NotNull && !from.NotNull && d.Old.Options.isOn(tightening, true):
		return nil, fault.Invalidf("column %q may hold NULLs; if it holds none, set '%s' = 'false' first", name, tightening)
	case from.IsVariant() || from.IsVector() || from.Kind == types.Multiset || !from.IsNested() || from.Kind != to.Kind:
		if from.Equal(to) {
			return from.WithNotNull(to.NotNull), nil
		}
		if !javaCasts(from, to) {
			return nil, fault.Invalidf("column %q cannot change from %s to %s", name, from.Name(), to.Name())
		}
		if !isImplicitCast(from, to) && d.Old.Options.isOn(casting, false) {
			return nil, fault.Invalidf("column %q cannot change from %s to %s under '%s'", name, from.Name(), to.Name(), casting)
		}
		return d.adoptType(name, to, 0)
	case from.Kind == types.Map && !from.Fields[0].Type.Equal(to.Fields[0].Type):
		return nil, fault.Invalidf("the keys of column %q cannot change their type", name)
	}
	return d.evolvedParts(name, from, to)
}

// evolvedParts matches fields by name, as Flink does: those that to lacks are dropped.
func (d *Draft) evolvedParts(name string, from, to *types.Type) (_ *types.Type, err error) {
	result := *to
	result.Fields = slices.Clone(to.Fields)
	for i, f := range to.Fields {
		old := slices.IndexFunc(from.Fields, func(old types.Field) bool { return old.Name == f.Name })
		switch {
		case old < 0:
			f, err = d.adoptNew(name+".", f)
		case from.Kind == types.Map && i == 0:
			f = from.Fields[0]
		default:
			if f.ID = from.Fields[old].ID; f.Comment == "" {
				f.Comment = from.Fields[old].Comment
			}
			f.Type, err = d.evolved(name+"."+f.Name, from.Fields[old].Type, f.Type)
		}
		if err != nil {
			return nil, err
		}
		result.Fields[i] = f
	}
	return &result, nil
}

// javaCasts reports whether Java both allows a change of type and can read old files after it.
func javaCasts(from, to *types.Type) bool {
	isTime := func(t *types.Type) bool { return t.Kind == types.Date || t.Kind == types.Time }
	switch {
	case !from.IsPlain() || !to.IsPlain() || from.Find(types.Blob) != nil || to.Kind == types.Blob || to.IsNested():
		return false
	case to.IsText():
		return from.Kind != types.Multiset
	case from.IsText():
		return true
	case from.IsBinary():
		return to.IsBinary()
	case from.Kind == types.Boolean:
		return to.IsNumeric()
	case from.IsNumeric():
		return to.IsNumeric() || from.IsInteger() && to.Kind == types.Boolean ||
			(from.Kind == types.Int || from.Kind == types.BigInt) && to.IsTimestamp()
	case from.IsTimestamp():
		return to.IsTimestamp() || isTime(to) || to.Kind == types.Int || to.Kind == types.BigInt
	}
	return isTime(from) && to.IsTimestamp()
}

// isImplicitCast reports whether Java counts one of javaCasts as losing nothing.
func isImplicitCast(from, to *types.Type) bool {
	switch {
	case from.Kind == to.Kind, from.IsTimestamp() && to.IsTimestamp():
		return true
	case from.IsNumeric() && to.IsNumeric():
		return to.Kind >= types.Double || from.Kind < to.Kind || from.Kind == types.Decimal && to.Kind == types.Float
	}
	return from.IsText() && to.Kind == types.VarChar || from.IsBinary() && to.Kind == types.VarBinary ||
		from.Kind == types.Timestamp && (to.Kind == types.Date || to.Kind == types.Time)
}

// isOn reads a boolean option that only alterations heed.
func (o Options) isOn(key string, fallback bool) bool {
	if value, ok := o[key]; ok {
		return strings.EqualFold(strings.TrimSpace(value), "true")
	}
	return fallback
}

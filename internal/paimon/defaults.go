package paimon

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// DefaultText returns a stored default without its quotes. As in Java, nothing
// inside them is escaped.
func DefaultText(stored string) (text string, quoted bool) {
	if len(stored) >= 2 && stored[0] == '\'' && stored[len(stored)-1] == '\'' {
		return stored[1 : len(stored)-1], true
	}
	return stored, false
}

var wholeNumber = regexp.MustCompile(`^\s*[+-]?\d+\s*$`)

// DefaultValue returns what writers put in place of a NULL in a column, or nil.
func (s *Schema) DefaultValue(f types.Field) (types.Value, error) {
	stored, ok := s.Defaults[f.Name]
	if !ok {
		return nil, nil
	}
	text, _ := DefaultText(stored)
	from := types.StringType
	switch t := f.Type; {
	case t.IsNested() || t.Kind == types.Blob:
		return nil, fault.Unsupportedf("a default value of type %s (column %q)", t.Name(), f.Name)
	case t.IsInteger() && !wholeNumber.MatchString(text): // Java would cut off what a cast rounds
		return nil, fault.Invalidf("column %q: its default value %s is not an integer", f.Name, stored)
	case t.IsBinary(): // Java takes the text's own bytes
		from = types.BytesType
	case t.Kind == types.Char:
		text += strings.Repeat(" ", max(0, t.Length-utf8.RuneCountInString(text)))
	}
	assign, err := cast.LookupAssign(from, f.Type)
	if err == nil {
		var v *vector.Vector
		if v, err = assign(vector.Of(from, text)); err == nil {
			return v.Value(0), nil
		}
	}
	return nil, fault.Invalidf("column %q: its default value: %w", f.Name, err)
}

// normalizeDefaults spells each default in the plainest way, which Java parses too.
func (s *Schema) normalizeDefaults() error {
	for _, f := range s.Fields {
		value, err := s.DefaultValue(f)
		if err != nil {
			return err
		}
		if value == nil {
			continue
		}
		text, _ := DefaultText(s.Defaults[f.Name])
		if !f.Type.IsText() && !f.Type.IsBinary() {
			if value, err = cast.Value(value, f.Type, types.StringType); err != nil {
				return err
			}
			text = strings.TrimSuffix(value.(string), "+00")
		}
		switch {
		case f.Type.IsNumeric() && strings.ContainsAny(text, "nN"):
			return fault.Unsupportedf("the default value %s (column %q)", text, f.Name)
		case !f.Type.IsNumeric() && f.Type.Kind != types.Boolean:
			text = "'" + text + "'"
		}
		s.Defaults[f.Name] = text
	}
	return nil
}

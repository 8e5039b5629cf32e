package paimon

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// MaxTypeDepth bounds how deep types nest.
const MaxTypeDepth = 100

// maxVectorLength bounds a VECTOR that can be read, since even a NULL is sent at full length.
const maxVectorLength = 1 << 20

// fieldJSON is a field in a schema file. Type is a string, or an object for a
// nested type.
type fieldJSON struct {
	ID          int     `json:"id"`
	Name        string  `json:"name"`
	Type        any     `json:"type"`
	Description string  `json:"description,omitempty"`
	Default     *string `json:"defaultValue,omitempty"`
}

type nestedTypeJSON struct {
	Type    string      `json:"type"`
	Element any         `json:"element,omitempty"`
	Length  int         `json:"length,omitempty"`
	Key     any         `json:"key,omitempty"`
	Value   any         `json:"value,omitempty"`
	Fields  []fieldJSON `json:"fields,omitempty"`
}

func fieldsToJSON(fields []types.Field) []fieldJSON {
	out := make([]fieldJSON, len(fields))
	for i, f := range fields {
		out[i] = fieldJSON{ID: f.ID, Name: f.Name, Type: typeToJSON(f.Type), Description: f.Comment}
	}
	return out
}

func typeToJSON(t *types.Type) any {
	if !t.IsNested() || t.IsVariant() {
		return t.String()
	}
	out := nestedTypeJSON{Type: t.Kind.String()}
	if t.IsVector() {
		out.Type, out.Length = "VECTOR", t.Length
	}
	if t.NotNull {
		out.Type += " NOT NULL"
	}
	switch t.Kind {
	case types.Row:
		out.Fields = fieldsToJSON(t.Fields)
	case types.Map:
		out.Key, out.Value = typeToJSON(t.Fields[0].Type), typeToJSON(t.Fields[1].Type)
	default:
		out.Element = typeToJSON(t.Fields[0].Type)
	}
	return out
}

// parseRowFields reads the fields of a ROW, as encoding/json decoded them.
func parseRowFields(node any, depth int) ([]types.Field, error) {
	items, ok := node.([]any)
	if !ok {
		return nil, errors.New("a ROW has no fields")
	}
	fields := make([]types.Field, len(items))
	for i, item := range items {
		object, _ := item.(map[string]any)
		id, hasID := object["id"].(float64)
		name, hasName := object["name"].(string)
		if !hasID || !hasName {
			return nil, errors.New("a ROW field has no id or no name")
		}
		t, err := parseType(object["type"], depth)
		if err != nil {
			return nil, err
		}
		comment, _ := object["description"].(string)
		fields[i] = types.Field{ID: int(id), Name: name, Type: t, Comment: comment}
	}
	return fields, nil
}

func parseType(node any, depth int) (*types.Type, error) {
	if depth > MaxTypeDepth {
		return nil, fault.Unsupportedf("a type nested more than %d deep", MaxTypeDepth)
	}
	object, isNested := node.(map[string]any)
	if isNested {
		node = object["type"]
	}
	text, ok := node.(string)
	if !ok {
		return nil, errors.New("a type is missing")
	}
	text, notNull := cutNullability(text)
	if nullable, ok := object["nullable"].(bool); ok { // pypaimon's addition
		notNull = !nullable
	}
	var t *types.Type
	var err error
	if isNested {
		t, err = parseNestedType(text, object, depth+1)
	} else {
		t, err = parseAtomicType(text)
	}
	if err != nil {
		return nil, err
	}
	return t.WithNotNull(notNull), nil
}

func cutNullability(text string) (rest string, notNull bool) {
	text = strings.TrimSpace(text)
	for _, suffix := range []string{" NOT NULL", " NULL"} {
		if at := len(text) - len(suffix); at > 0 && strings.EqualFold(text[at:], suffix) {
			return strings.TrimSpace(text[:at]), suffix == " NOT NULL"
		}
	}
	return text, false
}

func parseNestedType(text string, object map[string]any, depth int) (*types.Type, error) {
	kind, _, _ := strings.Cut(text, "<") // pypaimon spells out MAP<K, V>
	switch kind {
	case "ROW":
		fields, err := parseRowFields(object["fields"], depth)
		return types.RowOf(fields...), err
	case "MAP":
		key, err := parseType(object["key"], depth)
		if err != nil {
			return nil, err
		}
		value, err := parseType(object["value"], depth)
		return types.MapOf(key, value), err
	case "ARRAY", "MULTISET", "VECTOR":
		element, err := parseType(object["element"], depth)
		switch {
		case err != nil:
			return nil, err
		case kind == "ARRAY":
			return types.ArrayOf(element), nil
		case kind == "MULTISET":
			return types.MultisetOf(element), nil
		}
		length, _ := object["length"].(float64)
		if length >= 1 && length <= maxVectorLength && (element.Kind >= types.Boolean && element.Kind <= types.Double) {
			return types.VectorOf(element, int(length)), nil
		}
		text = fmt.Sprintf("VECTOR<%s, %v>", element, object["length"])
	}
	return &types.Type{Kind: types.Opaque, Spelling: text}, nil
}

// atomicTypes holds each spelling's type when it has no parameters.
var atomicTypes = map[string]*types.Type{
	"BOOLEAN": types.BooleanType, "TINYINT": types.TinyIntType, "SMALLINT": types.SmallIntType,
	"INT": types.IntType, "INTEGER": types.IntType, "BIGINT": types.BigIntType,
	"FLOAT": types.FloatType, "DOUBLE": types.DoubleType, "DOUBLE PRECISION": types.DoubleType,
	"DECIMAL": types.DecimalOf(10, 0), "DEC": types.DecimalOf(10, 0), "NUMERIC": types.DecimalOf(10, 0),
	"CHAR": {Kind: types.Char, Length: 1}, "VARCHAR": {Kind: types.VarChar, Length: 1},
	"BINARY": {Kind: types.Binary, Length: 1}, "VARBINARY": {Kind: types.VarBinary, Length: 1},
	"STRING": types.StringType, "BYTES": types.BytesType, "BLOB": types.BlobType, "DATE": types.DateType,
	"VARIANT": types.VariantType,
	"TIME":    {Kind: types.Time}, "TIME WITHOUT TIME ZONE": {Kind: types.Time},
	"TIMESTAMP": types.TimestampOf(6), "TIMESTAMP WITHOUT TIME ZONE": types.TimestampOf(6),
	"TIMESTAMP_LTZ":                  {Kind: types.TimestampLTZ, Precision: 6},
	"TIMESTAMP WITH LOCAL TIME ZONE": {Kind: types.TimestampLTZ, Precision: 6},
}

var atomicTypePattern = regexp.MustCompile(`^([A-Z_]+)\s*(?:\(\s*(\d{1,10})\s*(?:,\s*(\d{1,10})\s*)?\))?([A-Z ]*)$`)

// parseAtomicType makes what it does not know Opaque, so that the other columns
// stay readable.
func parseAtomicType(text string) (*types.Type, error) {
	if t := atomicTypes[text]; t != nil {
		return t, nil
	}
	if name, _, _ := strings.Cut(strings.ToUpper(text), "("); name == "GEOMETRY" || name == "GEOGRAPHY" {
		return types.Spatial(text), nil
	}
	var base *types.Type
	match := atomicTypePattern.FindStringSubmatch(strings.ToUpper(text))
	if match != nil {
		base = atomicTypes[strings.Join(strings.Fields(match[1]+" "+match[4]), " ")]
	}
	if base == nil {
		return &types.Type{Kind: types.Opaque, Spelling: text}, nil
	}
	if match[2] == "" {
		return base, nil
	}
	t := *base
	first, _ := strconv.Atoi(match[2])
	t.Scale, _ = strconv.Atoi(match[3])
	if t.IsText() || t.IsBinary() {
		t.Length = first
	} else {
		t.Precision = first
	}
	return &t, checkTypeParameters(&t)
}

func checkTypeParameters(t *types.Type) error {
	switch {
	case t.Kind == types.Decimal:
		if t.Precision < 1 || t.Precision > types.MaxDecimalPrecision || t.Scale < 0 || t.Scale > t.Precision {
			return fault.Invalidf("%s needs a precision of 1 to %d and a scale no greater", t, types.MaxDecimalPrecision)
		}
	case t.IsText() || t.IsBinary():
		if t.Length < 1 || t.Length > types.MaxLength || t.Scale != 0 {
			return fault.Invalidf("%s needs one length of 1 to %d", t, types.MaxLength)
		}
	case t.Kind == types.Time || t.IsTimestamp():
		if t.Precision < 0 || t.Precision > types.MaxTimePrecision || t.Scale != 0 {
			return fault.Invalidf("%s needs one precision of 0 to %d", t, types.MaxTimePrecision)
		}
	case t.Precision != 0 || t.Scale != 0:
		return fault.Invalidf("%s takes no parameters", t)
	}
	return nil
}

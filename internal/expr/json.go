package expr

import (
	"strconv"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
	"github.com/flightd/flightd/internal/vector"
)

var jsonFunctions = []function{
	{
		name: "json_extract", aliases: []string{"json_extract_path", "json_query"}, bind: atPath(types.JSONType, putJSON),
		doc: "json_extract(JSON or VARIANT, path) or value -> path: the JSON there, or NULL. " +
			`A path is like $.a."b c"[0][#-1] or /a/0, or is one key or index`,
	},
	{
		name: "json_extract_string", aliases: []string{"json_extract_path_text", "get_json_object"},
		doc: "json_extract_string(JSON or VARIANT, path) or value ->> path: the same as text, a string without its quotes",
		bind: atPath(types.StringType, func(out *vector.Vector, j jsonText) {
			switch j[0] {
			case 'n':
				out.AppendNulls(1)
			case '"':
				putText(out, j.text())
			default:
				putJSON(out, j)
			}
		}),
	},
	{
		name: "json_value",
		doc:  "json_value(JSON or VARIANT, path): the JSON there if it is a scalar, a string with its quotes",
		bind: atPath(types.StringType, func(out *vector.Vector, j jsonText) {
			if j[0] == '{' || j[0] == '[' || j == "null" {
				out.AppendNulls(1)
			} else {
				putJSON(out, j)
			}
		}),
	},
	{
		name: "json_exists", doc: "json_exists(JSON or VARIANT, path): there is something there",
		bind: following(types.BooleanType, func(out *vector.Vector, j jsonText) { putFixed(out, j != "") }),
	},
	{
		name: "json_type",
		doc:  "json_type(JSON or VARIANT[, path]): OBJECT, ARRAY, VARCHAR, BOOLEAN, DOUBLE, BIGINT, UBIGINT or NULL",
		bind: atPath(types.StringType, func(out *vector.Vector, j jsonText) { putText(out, j.typeName()) }),
	},
	{
		name: "json_array_length", doc: "json_array_length(JSON or VARIANT[, path]): the elements of an array, or 0",
		bind: atPath(types.BigIntType, func(out *vector.Vector, j jsonText) { putFixed(out, int64(j.length())) }),
	},
	{
		name: "json_keys", aliases: []string{"json_object_keys"},
		doc: "json_keys(JSON or VARIANT[, path]): an array of an object's keys",
		bind: atPath(textsType, func(out *vector.Vector, j jsonText) {
			for key := range j.members() {
				if key != "" {
					putText(out.Children[0], key.text())
				}
			}
			endList(out)
		}),
	},
	{
		name: "json_valid", doc: "json_valid(text): it is JSON that nests at most 10,000 deep", total: true,
		bind: ofTexts(1, types.BooleanType, map1(isJSON)),
	},
	{
		name: "json", doc: "json(text) or text::JSON: the same JSON without spaces",
		bind: taking(1, 1, atPath(types.JSONType, putJSON)),
	},
	{name: "to_json", doc: "to_json(value): as JSON", bind: taking(1, 1, spellingJSON("", ""))},
	{name: "json_array", doc: "json_array(value, ...): a JSON array", bind: spellingJSON("[", "]")},
	{name: "json_object", doc: "json_object(key, value, ...): a JSON object", bind: spellingJSON("{", "}")},
	{
		name: "variant_get", aliases: []string{"try_variant_get", "variant_extract"}, bind: taking(2, 2, bindVariantGet),
		doc: "variant_get(VARIANT, path[, 'type']): the VARIANT there, or its cast to the type; try_variant_get uses TRY_CAST",
	},
}

func putJSON(out *vector.Vector, j jsonText) {
	out.Data = j.append(out.Data)
	endText(out)
}

func (j jsonText) typeName() string {
	switch j[0] {
	case '{':
		return "OBJECT"
	case '[':
		return "ARRAY"
	case '"':
		return "VARCHAR"
	case 't', 'f':
		return "BOOLEAN"
	case 'n':
		return "NULL"
	}
	if _, err := strconv.ParseUint(string(j), 10, 64); err == nil {
		return "UBIGINT"
	} else if _, err = strconv.ParseInt(string(j), 10, 64); err == nil {
		return "BIGINT"
	}
	return "DOUBLE"
}

// acceptPath makes the arguments text or a VARIANT, and the text of a path.
func (c *Call) acceptPath() (err error) {
	if len(c.Args) == 1 {
		c.Args = append(c.Args, Text("$"))
	}
	if len(c.Args) == 2 && c.Args[1].Type().IsInteger() {
		if c.Args[1], err = NewCall("||", Text("$["), c.Args[1]); err != nil {
			return err
		}
		if c.Args[1], err = NewCall("||", c.Args[1], Text("]")); err != nil {
			return err
		}
	}
	if len(c.Args) == 2 && c.Args[0].Type().IsVariant() {
		return c.accept(types.VariantType, types.StringType)
	}
	return c.accept(types.StringType, types.StringType)
}

// following binds a function of the JSON that a path leads to, or of none.
func following(result *types.Type, add func(out *vector.Vector, j jsonText)) binder {
	return func(c *Call) (Expr, error) {
		if err := c.acceptPath(); err != nil {
			return nil, err
		}
		if !c.Args[0].Type().IsVariant() {
			return parsing(c, result, 1, parseJSONPath, func(out *vector.Vector, r row, path jsonPath) error {
				j, err := parseJSON(r.text(0))
				add(out, j.follow(path))
				return err
			})
		}
		return parsingPerKernel(c, result, 1, parseJSONPath, func() parsedStep[jsonPath] {
			var text []byte
			return func(out *vector.Vector, r row, path jsonPath) error {
				value, metadata, err := variantAt(r, path)
				if text = text[:0]; value != nil {
					text, err = variant.AppendJSON(text, value, metadata)
				}
				if err == nil {
					add(out, jsonText(asString(text)))
				}
				return err
			}
		})
	}
}

// atPath is following for a function that is NULL where the path leads nowhere.
func atPath(result *types.Type, add func(out *vector.Vector, j jsonText)) binder {
	return following(result, func(out *vector.Vector, j jsonText) {
		if j == "" {
			out.AppendNulls(1)
		} else {
			add(out, j)
		}
	})
}

func variantAt(r row, path jsonPath) (value, metadata []byte, err error) {
	v, i := r.at(0)
	metadata = v.Children[1].Bytes(i)
	value, err = path.inVariant(v.Children[0].Bytes(i), metadata)
	return value, metadata, err
}

func bindVariantGet(c *Call) (Expr, error) {
	if err := c.acceptPath(); err != nil || !c.Args[0].Type().IsVariant() {
		return nil, errMismatch
	}
	return parsing(c, types.VariantType, 1, parseJSONPath, func(out *vector.Vector, r row, path jsonPath) error {
		value, metadata, err := variantAt(r, path)
		if value == nil {
			out.AppendNulls(1)
			return err
		}
		out.MarkValid(1)
		out.Len++
		out.Children[0].AppendBytes(value)
		out.Children[1].AppendBytes(metadata)
		return nil
	})
}

// VariantAs casts what a VARIANT holds to a scalar type, by way of its text.
func VariantAs(e Expr, to *types.Type, try bool) (Expr, error) {
	if to.IsVariant() {
		return e, nil
	}
	if to.IsNested() || to.IsBinary() {
		return nil, fault.Unsupportedf("a cast from VARIANT to %s", to.Name())
	}
	text, err := NewCall("json_extract_string", e)
	if err != nil {
		return nil, err
	}
	return Cast(text, to, try)
}

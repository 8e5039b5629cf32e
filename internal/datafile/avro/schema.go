package avro

import (
	"encoding/json"
	"slices"

	"github.com/flightd/flightd/internal/fault"
)

type kind uint8

const (
	kindBoolean kind = iota
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBytes // also string
	kindFixed
	kindRecord
	kindArray
	kindMap
)

var kinds = map[string]kind{
	"boolean": kindBoolean, "int": kindInt, "long": kindLong, "float": kindFloat, "double": kindDouble,
	"bytes": kindBytes, "string": kindBytes, "fixed": kindFixed, "record": kindRecord, "array": kindArray, "map": kindMap,
}

var widths = map[kind]int{kindBoolean: 1, kindFloat: 4, kindDouble: 8}

// node is a type of the writer's schema. Every value takes a byte at least, so
// the bytes of a block bound the work on it.
type node struct {
	kind kind
	// A nullable value starts with the number of its union's branch, in one byte.
	nullable      bool
	null, present byte
	width         int // of a value of fixed size, else 0

	children []*node  // a record's fields, an array's item, or a map's key and value
	names    []string // of a record's fields

	spelling, logical string
	scale             int
}

// field returns the position of a record's field, or -1.
func (n *node) field(name string) int { return slices.Index(n.names, name) }

func parseSchema(text []byte) (*node, error) {
	var schema any
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, fault.Corruptf("its schema is not JSON: %w", err)
	}
	root, err := namedTypes{}.parse(schema)
	if err == nil && root.kind != kindRecord {
		err = errSchema
	}
	return root, err
}

var errSchema = fault.Corruptf("its schema is malformed")

// namedTypes holds the types whose definitions are complete, so none holds itself.
type namedTypes map[string]*node

func (named namedTypes) parse(schema any) (*node, error) {
	switch schema := schema.(type) {
	case string:
		if n := named[schema]; n != nil {
			return n, nil
		}
		return named.parseObject(map[string]any{"type": schema})
	case []any:
		return named.parseUnion(schema)
	case map[string]any:
		return named.parseObject(schema)
	}
	return nil, errSchema
}

func (named namedTypes) parseUnion(branches []any) (*node, error) {
	null := slices.IndexFunc(branches, func(branch any) bool { return branch == "null" })
	if len(branches) != 2 || null < 0 {
		return nil, fault.Unsupportedf("an Avro union other than of null and one type")
	}
	inner, err := named.parse(branches[1-null])
	if err != nil {
		return nil, err
	}
	if inner.nullable {
		return nil, errSchema
	}
	n := *inner
	n.nullable, n.null, n.present = true, byte(2*null), byte(2-2*null)
	return &n, nil
}

func (named namedTypes) parseObject(object map[string]any) (*node, error) {
	n := &node{}
	n.spelling, _ = object["type"].(string)
	n.logical, _ = object["logicalType"].(string)
	scale, _ := object["scale"].(float64)
	var known bool
	if n.kind, known = kinds[n.spelling]; !known {
		return nil, fault.Unsupportedf("the Avro type %q", n.spelling)
	}
	n.width, n.scale = widths[n.kind], int(scale)
	var children []any
	switch n.kind {
	case kindFixed:
		size, _ := object["size"].(float64)
		if n.width = int(size); size < 1 || size > maxBlockSize {
			return nil, errSchema
		}
	case kindArray:
		children = []any{object["items"]}
	case kindMap:
		children = []any{"string", object["values"]}
	case kindRecord:
		fields, _ := object["fields"].([]any)
		if len(fields) == 0 {
			return nil, errSchema
		}
		for _, field := range fields {
			field, _ := field.(map[string]any)
			name, _ := field["name"].(string)
			n.names, children = append(n.names, name), append(children, field["type"])
		}
	}
	for _, schema := range children {
		child, err := named.parse(schema)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if name, ok := object["name"].(string); ok {
		named[name] = n
	}
	return n, nil
}

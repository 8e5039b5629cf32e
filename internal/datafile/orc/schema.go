package orc

import (
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// maxSchemaDepth bounds a file's nesting, and with it the readers' recursion.
const maxSchemaDepth = 255

// kind is ORC's Type.Kind.
type kind int64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarChar
	kindChar
	kindInstant
)

// scalarTypes gives the type that holds every value of a kind without parameters.
var scalarTypes = map[kind]*types.Type{
	kindBoolean: types.BooleanType, kindByte: types.TinyIntType, kindShort: types.SmallIntType,
	kindInt: types.IntType, kindLong: types.BigIntType, kindFloat: types.FloatType, kindDouble: types.DoubleType,
	kindString: types.StringType, kindVarChar: types.StringType, kindChar: types.StringType,
	kindBinary: types.BytesType, kindDate: types.DateType, kindTimestamp: types.TimestampOf(types.MaxTimePrecision),
	kindInstant: {Kind: types.TimestampLTZ, Precision: types.MaxTimePrecision},
}

// node is one column of a file's schema, at any depth.
type node struct {
	id               int
	kind             kind
	precision, scale int64
	size             int64 // roughly, of all its values in memory
	childIDs         []int64
	names            []string // of a struct's children
	children         []*node
	byName           map[string]*node
}

func parseNode(p *parser, id int, message []byte) *node {
	n := &node{id: id}
	for field, value := range p.fields(message) {
		switch field {
		case 1:
			n.kind = kind(value.size())
		case 2:
			n.childIDs = p.appendRepeated(n.childIDs, value)
		case 3:
			n.names = append(n.names, string(value.bytes))
		case 5:
			n.precision = value.size()
		case 6:
			n.scale = value.size()
		}
	}
	return n
}

// valueSize is what a value is taken to need in memory, besides the bytes of a string.
const valueSize = 8

// sizeOf estimates a node's size from its ColumnStatistics.
func sizeOf(p *parser, stats []byte) int64 {
	count, _ := p.find(stats, 1)
	text, _ := p.find(stats, 4)
	textSize, _ := p.find(text.bytes, 3)
	binary, _ := p.find(stats, 8)
	binarySize, _ := p.find(binary.bytes, 1)
	return valueSize*count.size() + (textSize.size()+binarySize.size())/2 // both are zigzag
}

// linkNodes turns the nodes, which are listed in pre-order, into a tree.
func linkNodes(nodes []*node) error {
	next := 1
	var link func(n *node, depth int) bool
	link = func(n *node, depth int) bool {
		for _, id := range n.childIDs {
			if id != int64(next) || next == len(nodes) || depth == maxSchemaDepth {
				return false
			}
			next++
			if n.children = append(n.children, nodes[id]); !link(nodes[id], depth+1) {
				return false
			}
		}
		return n.finish()
	}
	if len(nodes) == 0 || !link(nodes[0], 0) || next != len(nodes) {
		return fault.Corruptf("the schema is not a tree of types of at most %d levels", maxSchemaDepth)
	}
	if nodes[0].kind != kindStruct {
		return fault.Unsupportedf("an ORC file whose rows are not structs")
	}
	return nil
}

// finish indexes n's children, and reports whether n is a possible type.
func (n *node) finish() bool {
	switch n.kind {
	case kindStruct:
		if len(n.names) != len(n.children) {
			return false
		}
		n.byName = make(map[string]*node, len(n.names))
		for i, name := range n.names {
			n.byName[name] = n.children[i]
		}
		return true
	case kindList:
		return len(n.children) == 1
	case kindMap:
		return len(n.children) == 2
	case kindDecimal:
		if n.precision == 0 { // Hive 0.11 had no parameters
			n.precision, n.scale = types.MaxDecimalPrecision, 10
		}
		return n.precision <= types.MaxDecimalPrecision && n.scale <= n.precision && n.children == nil
	}
	return n.kind == kindUnion || n.children == nil
}

// Fields returns the file's own columns, for files that no schema describes.
func (f *File) Fields() []types.Field { return f.nodes[0].ownType().Fields }

func (n *node) ownType() *types.Type {
	switch n.kind {
	case kindDecimal:
		return types.DecimalOf(int(n.precision), int(n.scale))
	case kindList:
		return types.ArrayOf(n.children[0].ownType())
	case kindMap:
		return types.MapOf(n.children[0].ownType(), n.children[1].ownType())
	case kindStruct:
		fields := make([]types.Field, len(n.children))
		for i, child := range n.children {
			fields[i] = types.Field{ID: child.id, Name: n.names[i], Type: child.ownType()}
		}
		return types.RowOf(fields...)
	}
	if t := scalarTypes[n.kind]; t != nil {
		return t
	}
	return &types.Type{Kind: types.Opaque, Spelling: "a union or another unknown type"}
}

// readsAs reports whether n's values fit t, leaving aside those of its children.
func (n *node) readsAs(t *types.Type) bool {
	layout := t.Layout()
	switch n.kind {
	case kindBoolean:
		return t.Kind == types.Boolean
	case kindByte, kindShort, kindInt, kindLong:
		return (t.IsInteger() || t.Kind == types.Time) && layout.Width() >= scalarTypes[n.kind].Layout().Width()
	case kindDate:
		return t.Kind == types.Date
	case kindFloat:
		return t.IsFloating()
	case kindDouble:
		return t.Kind == types.Double
	case kindString, kindVarChar, kindChar, kindBinary:
		return layout == types.Strings
	case kindTimestamp, kindInstant:
		return t.IsTimestamp()
	case kindDecimal:
		return t.Kind == types.Decimal && (layout == types.Int128s || n.precision <= types.MaxShortDecimal)
	case kindList, kindMap:
		return layout == types.Lists && len(t.Fields) == len(n.children)
	case kindStruct:
		isStored := func(f types.Field) bool { return n.byName[f.Name] != nil }
		return layout == types.Structs && slices.ContainsFunc(t.Fields, isStored)
	}
	return false
}

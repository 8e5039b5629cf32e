package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/fault"
)

// maxSchemaDepth bounds a file's nesting, so that a level fits in a byte.
const maxSchemaDepth = 255

// node is one element of a file's schema.
type node struct {
	*format.SchemaElement
	children []*node
	byName   map[string]*node
	leaf     int   // the number of its column chunks, if it has no children
	def, rep int32 // the levels at which it is present, and at which it repeats
}

func (n *node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

// parseSchema turns the flattened schema into a tree, and counts its leaves.
func parseSchema(elements []format.SchemaElement) (root *node, leaves int, err error) {
	var parse func(parent *node, depth int) *node
	parse = func(parent *node, depth int) *node {
		if len(elements) == 0 || depth > maxSchemaDepth {
			return nil
		}
		n := &node{SchemaElement: &elements[0], leaf: leaves}
		elements = elements[1:]
		if parent != nil {
			n.def, n.rep = parent.def, parent.rep
			if n.RepetitionType.V != format.Required {
				n.def++
			}
			if n.isRepeated() {
				n.rep++
			}
		}
		if n.NumChildren.V > 0 {
			n.byName = map[string]*node{}
		} else if parent != nil {
			leaves++
		}
		for range n.NumChildren.V {
			child := parse(n, depth+1)
			if child == nil {
				return nil
			}
			n.children = append(n.children, child)
			n.byName[child.Name] = child
		}
		return n
	}
	if root = parse(nil, 0); root == nil || len(elements) > 0 {
		return nil, 0, fault.Corruptf("the schema is not a tree of at most %d levels", maxSchemaDepth)
	}
	return root, leaves, nil
}

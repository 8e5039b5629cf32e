package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
)

// fieldUse is the parts of a ROW that a plan reads.
type fieldUse struct {
	isWhole bool
	fields  map[string]*fieldUse
}

// pruneFields narrows each scanned ROW to the fields that are read.
func pruneFields(root *plan.Output) {
	uses, scans := map[expr.ColumnID]*fieldUse{}, []*plan.Scan(nil)
	var nodes []plan.Node
	eachNode(root, func(node plan.Node) {
		if s, ok := node.(*plan.Scan); ok && !s.Source.ComparesRows() {
			scans = append(scans, s)
			for _, column := range s.Read {
				if column.Type().Kind == types.Row {
					uses[column.ID] = &fieldUse{}
				}
			}
		}
		nodes = append(nodes, node)
	})
	if len(uses) == 0 {
		return
	}
	for _, node := range nodes {
		for _, e := range readBy(node) {
			noteUses(e, uses)
		}
	}
	narrowed := map[expr.ColumnID]*expr.Column{}
	for _, s := range scans {
		for i, column := range s.Read {
			if use := uses[column.ID]; use != nil && use.fields != nil && !use.isWhole {
				s.Read[i].Field.Type = use.narrow(column.Type())
				s.Read[i].Column = expr.NewColumn(column.ID, column.Name, s.Read[i].Field.Type)
				narrowed[column.ID] = s.Read[i].Column
			}
		}
	}
	for _, node := range nodes {
		retype(node, narrowed)
	}
}

// readBy lists what a node needs of its inputs, apart from what it only passes on.
func readBy(node plan.Node) (exprs []expr.Expr) {
	switch node := node.(type) {
	case *plan.Output:
		return asExprs(node.Columns())
	case *plan.Reference:
		return node.Definitions.Values()
	case *plan.Project:
		return slices.DeleteFunc(slices.Clone(node.Definitions), plan.Definition.Passes).Values()
	}
	return plan.Map(node.Exprs(), func(e *expr.Expr) expr.Expr { return *e })
}

// fieldPath takes apart column.a.b. The column is nil for any other expression.
func fieldPath(e expr.Expr) (*expr.Column, []expr.Expr) {
	if call, ok := e.(*expr.Call); ok && call.Name == "field" {
		column, names := fieldPath(call.Args[0])
		return column, append(names, call.Args[1])
	}
	column, _ := e.(*expr.Column)
	return column, nil
}

func noteUses(e expr.Expr, uses map[expr.ColumnID]*fieldUse) {
	expr.Walk(e, func(e expr.Expr) bool {
		column, names := fieldPath(e)
		if column == nil || uses[column.ID] == nil {
			return column == nil
		}
		use := uses[column.ID]
		for _, name := range names {
			text := name.(*expr.Constant).Value.(string)
			if use.fields == nil {
				use.fields = map[string]*fieldUse{}
			}
			if use.fields[text] == nil {
				use.fields[text] = &fieldUse{}
			}
			use = use.fields[text]
		}
		use.isWhole = true
		return false
	})
}

func (use *fieldUse) narrow(t *types.Type) *types.Type {
	if use.isWhole || t.Kind != types.Row {
		return t
	}
	narrowed := *t
	narrowed.Fields = nil
	for _, field := range t.Fields {
		if inner := use.fields[field.Name]; inner != nil {
			field.Type = inner.narrow(field.Type)
			narrowed.Fields = append(narrowed.Fields, field)
		}
	}
	return &narrowed
}

// retype makes a node use the narrowed columns, whose fields have new positions.
func retype(node plan.Node, narrowed map[expr.ColumnID]*expr.Column) {
	for _, e := range node.Exprs() {
		*e = expr.Transform(*e, func(e expr.Expr) expr.Expr {
			column, names := fieldPath(e)
			if column == nil || narrowed[column.ID] == nil {
				return nil
			}
			e = narrowed[column.ID]
			for _, name := range names {
				e = rebind("field", e, name)
			}
			return e
		})
	}
	if project, ok := node.(*plan.Project); ok {
		for i, d := range project.Definitions {
			if column := narrowed[d.Column.ID]; column != nil {
				project.Definitions[i].Column = column
			}
		}
	}
}

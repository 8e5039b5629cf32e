package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Target opens a table to be written, as an INSERT does.
func (p Planner) Target(ctx context.Context, database, table string) (*paimon.Table, error) {
	t, err := p.newBinder(ctx, nil).target(&sql.Insert{Table: sql.Name{{Name: database}, {Name: table}}})
	return t.table, err
}

// Fitter turns uploaded rows into rows of a table. Columns and the fields of ROWs
// match by name, and those that the upload lacks are NULL.
type Fitter struct {
	fields      []types.Field
	arrangement *arrangement
	evaluators  []*expr.Evaluator // nil for a column that is of its type already
	rows        int64
}

// NewFitter returns the Fitter of rows that have the uploaded columns.
func (p Planner) NewFitter(ctx context.Context, uploaded []types.Field, schema *paimon.Schema) (*Fitter, error) {
	table := schema.Fields
	s, err := newArrangement(types.RowOf(uploaded...), types.RowOf(table...))
	if err != nil {
		return nil, err
	}
	f := &Fitter{fields: table, arrangement: s, evaluators: make([]*expr.Evaluator, len(table))}
	for i, field := range table {
		from := s.typ.Fields[i].Type
		if !from.IsNested() && from.Equal(field.Type) && from.Length == field.Type.Length && !schema.BlobMode(field).IsPointer() {
			continue
		}
		input := expr.NewColumn(0, field.Name, from)
		assigned, err := expr.Assign(input, field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		f.evaluators[i] = expr.Compile(p.checked(ctx, schema, field, assigned), []expr.ColumnID{input.ID})
	}
	return f, nil
}

// Fit returns the next rows, which last until the next call.
func (f *Fitter) Fit(b *vector.Batch) (*vector.Batch, error) {
	fitted := &vector.Batch{Len: b.Len, Columns: f.arrangement.apply(&vector.Vector{Len: b.Len, Children: b.Columns}).Children}
	for i, evaluator := range f.evaluators {
		if evaluator == nil {
			continue
		}
		assigned, row, err := evalColumn(evaluator, fitted.Columns[i])
		if err != nil {
			return nil, fmt.Errorf("row %d: column %q: %w", f.rows+int64(row)+1, f.fields[i].Name, err)
		}
		fitted.Columns[i] = assigned
	}
	f.rows += int64(b.Len)
	return fitted, nil
}

// evalColumn evaluates a function of one column. With an error it returns the
// first row that fails.
func evalColumn(evaluator *expr.Evaluator, column *vector.Vector) (_ *vector.Vector, failed int, err error) {
	all := &vector.Batch{Len: column.Len, Columns: []*vector.Vector{column}}
	result, err := evaluator.Eval(all)
	if err == nil {
		return result, 0, nil
	}
	for row := range all.Len {
		if _, rowErr := evaluator.Eval(all.Slice(row, row+1)); rowErr != nil {
			return nil, row, rowErr
		}
	}
	return nil, 0, err
}

// arrangement puts the fields of ROWs, at any depth, in the order of another type.
type arrangement struct {
	typ      *types.Type // of the result
	sources  []int       // for each child, its position in the source, or -1
	children []*arrangement
}

func newArrangement(from, to *types.Type) (_ *arrangement, err error) {
	if !from.IsNested() || from.Kind != to.Kind {
		return &arrangement{typ: from}, nil
	}
	s := &arrangement{typ: &types.Type{Kind: from.Kind, Fields: slices.Clone(to.Fields)}, sources: []int{0, 1}}
	if from.Kind == types.Row {
		if s.sources, err = matchFields(from.Fields, to.Fields); err != nil {
			return nil, err
		}
	}
	for i, field := range to.Fields {
		child := &arrangement{typ: field.Type.WithNotNull(false)}
		if source := s.sources[i]; source >= 0 {
			if child, err = newArrangement(from.Fields[source].Type, field.Type); err != nil {
				return nil, fmt.Errorf("in %q: %w", field.Name, err)
			}
		}
		s.typ.Fields[i].Type, s.children = child.typ, append(s.children, child)
	}
	return s, nil
}

// matchFields returns the position among given of each wanted field, or -1.
func matchFields(given, wanted []types.Field) ([]int, error) {
	exact := make(map[string]int, len(wanted))
	for i, f := range wanted {
		exact[f.Name] = i
	}
	sources := slices.Repeat([]int{-1}, len(wanted))
	for source, f := range given {
		i, ok := exact[f.Name]
		if !ok {
			switch found := matching(wanted, f.Name, func(f types.Field) string { return f.Name }); len(found) {
			case 0:
				return nil, fault.Invalidf("column %q not found%s", f.Name, fault.Suggest(f.Name, types.Names(wanted)))
			case 1:
				i = exact[found[0].Name]
			default:
				return nil, fault.Invalidf("column %q is ambiguous", f.Name)
			}
		}
		if sources[i] >= 0 {
			return nil, fault.Invalidf("column %q is given twice", wanted[i].Name)
		}
		sources[i] = source
	}
	return sources, nil
}

func (s *arrangement) apply(v *vector.Vector) *vector.Vector {
	if s.children == nil {
		return v
	}
	view := *v
	view.Type, view.Children = s.typ, make([]*vector.Vector, len(s.children))
	for i, child := range s.children {
		if source := s.sources[i]; source >= 0 {
			view.Children[i] = child.apply(v.Children[source])
		} else {
			view.Children[i] = vector.New(child.typ)
			view.Children[i].AppendNulls(v.Len)
		}
	}
	return &view
}

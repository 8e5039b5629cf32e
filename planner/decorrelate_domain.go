package planner

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// domain is the columns that tell which values of the parameters a row is for.
type domain = []*expr.Column

// joinOverDomain holds the left rows, computes the right input for the different
// values that they give the parameters, and joins the two on those values. This is
// the method of Neumann and Kemper, "Unnesting Arbitrary Queries".
func (d *decorrelator) joinOverDomain(j *plan.Join) (plan.Node, error) {
	var computed plan.Definitions
	for _, value := range d.params.values() {
		if holdsBlob(value) {
			return nil, errImpossible("an outer BLOB in this correlated subquery")
		}
		definition := d.define(value.String(), value)
		if d.outerColumns = append(d.outerColumns, definition.Column); !definition.Passes() {
			computed = append(computed, definition)
		}
	}
	d.outer = &plan.With{Name: "outer rows", Definition: withColumns(j.Left, computed...), Body: j}
	j.Left = &plan.Reference{With: d.outer, Definitions: passing(d.outer.Definition.Columns())}
	values, err := d.overDomain(&j.Right)
	if err != nil {
		return nil, err
	}
	return d.outer, joinOnSame(j, d.outerColumns, values)
}

func (d *decorrelator) newDomain() plan.Node {
	return distinctRows(d.reference(d.outer, d.outerColumns))
}

// overDomain makes a node yield its rows for every value of the parameters.
func (d *decorrelator) overDomain(place *plan.Node) (domain, error) {
	if !d.correlated[*place] {
		values := d.newDomain()
		if isOneRow(*place) {
			*place = values
		} else {
			*place = &plan.Join{Left: *place, Right: values}
		}
		return values.Columns(), nil
	}
	switch node := (*place).(type) {
	case *plan.Join:
		return d.joinedOverDomain(place, node)
	case *plan.Union:
		return d.unionOverDomain(node)
	case *plan.Limit:
		return d.limitOverDomain(place, node)
	case *plan.With:
		if d.correlated[node.Definition] {
			values, err := d.overDomain(&node.Definition)
			if d.withDomains[node] = values; err != nil {
				return nil, err
			}
		}
		return d.overDomain(&node.Body)
	case *plan.Reference:
		values := d.reference(node.With, d.withDomains[node.With])
		node.Definitions = append(node.Definitions, values.Definitions...)
		return values.Columns(), nil
	}
	return d.unaryOverDomain(place)
}

func (d *decorrelator) unaryOverDomain(place *plan.Node) (domain, error) {
	values, err := d.overDomain((*place).Inputs()[0])
	if err != nil {
		return nil, err
	}
	d.substituteIn(*place, asExprs(values))
	switch node := (*place).(type) {
	case *plan.Filter, *plan.Sort, *plan.Unnest, *plan.Expand:
	case *plan.Window:
		node.PartitionBy = slices.Concat(node.PartitionBy, asExprs(values))
	case *plan.Project:
		node.Definitions = alsoPassing(node.Definitions, values)
	case *plan.Aggregate:
		grouped := len(node.Keys) > 0
		if node.Keys = alsoPassing(node.Keys, values); grouped {
			break
		}
		j := &plan.Join{Left: d.newDomain(), Right: node}
		if err := joinOnSame(j, j.Left.Columns(), values); err != nil {
			return nil, err
		}
		*place, err = d.withEmptyGroups(j, node)
		return j.Left.Columns(), err
	case *plan.Recursion:
		return nil, errImpossible("a recursive query that reads outer columns")
	case *plan.IfEmpty:
		return nil, errImpossible("an empty grouping set, as of ROLLUP or CUBE, in a correlated subquery")
	default:
		return nil, errImpossible(fmt.Sprintf("a correlated subquery with the step %q", node))
	}
	return values, nil
}

func (d *decorrelator) joinedOverDomain(place *plan.Node, j *plan.Join) (values domain, err error) {
	both := d.correlated[j.Right] || j.Kind == plan.Full
	first := &j.Left
	if j.Kind == plan.Inner && both && !d.correlated[j.Left] {
		first, both = &j.Right, false
	}
	if values, err = d.overDomain(first); err != nil {
		return nil, err
	}
	if d.substituteIn(j, asExprs(values)); !both {
		return values, nil
	}
	right, err := d.overDomain(&j.Right)
	if err != nil {
		return nil, err
	}
	if err := joinOnSame(j, values, right); err != nil || j.Kind != plan.Full {
		return values, err
	}
	either, err := pairwise("coalesce", values, right)
	if err != nil {
		return nil, err
	}
	merged := make(plan.Definitions, len(either))
	for i, e := range either {
		merged[i] = d.define(values[i].Name, e)
	}
	*place = withColumns(j, merged...)
	return merged.Columns(), nil
}

func (d *decorrelator) unionOverDomain(u *plan.Union) (domain, error) {
	for i := range u.Branches {
		branch := &u.Branches[i]
		values, err := d.overDomain(&branch.Input)
		if err != nil {
			return nil, err
		}
		for c, e := range branch.Values {
			branch.Values[c] = d.substitute(e, asExprs(values))
		}
		branch.Values = slices.Concat(branch.Values, asExprs(values))
	}
	values := plan.Map(d.outerColumns, d.renamed)
	u.Header = slices.Concat(u.Header, values)
	return values, nil
}

// limitOverDomain numbers the rows for each value of the parameters, in the order
// of the sort below the limit.
func (d *decorrelator) limitOverDomain(place *plan.Node, limit *plan.Limit) (domain, error) {
	keys := keepOrder(limit.Input)
	if sort, ok := limit.Input.(*plan.Sort); ok {
		limit.Input = sort.Input
	}
	values, err := d.overDomain(&limit.Input)
	if err != nil {
		return nil, err
	}
	*place, err = d.limitEach(limit, asExprs(values), keys)
	return values, err
}

// keepOrder returns the keys that a node's rows are sorted by, and makes it yield
// their columns.
func keepOrder(node plan.Node) (keys []plan.SortKey) {
	switch node := node.(type) {
	case *plan.Sort:
		return slices.Clone(node.Keys)
	case *plan.Filter, *plan.Limit:
		return keepOrder(*node.Inputs()[0])
	case *plan.With:
		return keepOrder(node.Body)
	case *plan.Project:
		keys = keepOrder(node.Input)
		for _, key := range keys {
			node.Definitions = alsoPassing(node.Definitions, columnsIn(key.Expr))
		}
	}
	return keys
}

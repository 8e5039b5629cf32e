package planner

import (
	"errors"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/scan"
)

const (
	followCall       = "paimon_follow"
	rowKindColumn    = "_ROW_KIND"
	snapshotIDColumn = "_SNAPSHOT_ID"
)

// followParameters are those of paimon_follow. The first two may be given by position.
var followParameters = []string{"table", "after_snapshot", "exact", "marks", "consumer"}

func followArguments(f *sql.TableFunc) (map[string]sql.Expr, error) {
	if len(f.Args) > 2 || f.Ordinality {
		return nil, invalid(f, "%s takes (table[, after_snapshot][, name => value]...)", followCall)
	}
	args := map[string]sql.Expr{}
	for i, arg := range f.Args {
		args[followParameters[i]] = arg
	}
	for _, arg := range f.Named {
		switch name := strings.ToLower(arg.Name.Name); {
		case !slices.Contains(followParameters, name):
			return nil, invalid(arg.Name, "%s has no argument %q%s", followCall, arg.Name.Name, fault.Suggest(name, followParameters))
		case args[name] != nil:
			return nil, invalid(arg.Name, "%s is given %s twice", followCall, name)
		default:
			args[name] = arg.Value
		}
	}
	if args["table"] == nil {
		return nil, invalid(f, "%s needs a table, as in %[1]s('db.orders')", followCall)
	}
	return args, nil
}

// follow binds paimon_follow.
func (b *binder) follow(f *sql.TableFunc) (plan.Node, *scope, error) {
	args, err := followArguments(f)
	if err != nil {
		return nil, nil, err
	}
	name, err := b.tableArgument(args["table"], followCall)
	if err != nil {
		return nil, nil, err
	}
	r, err := b.relation(&sql.Table{Pos: f.Pos, Name: name})
	if errors.Is(err, catalog.ErrView) {
		err = invalid(f, "%s is a view, which has no snapshots to follow", name)
	} else if err == nil {
		err = at(f, checkFollowable(r))
	}
	if err != nil {
		return nil, nil, err
	}
	node := &plan.Follow{Source: r.source, Marks: true}
	if err := b.followOptions(node, args); err != nil {
		return nil, nil, err
	}
	kind := scan.RowKindField
	kind.Name = rowKindColumn
	var results []plan.Result
	for _, field := range append([]types.Field{kind, {ID: -1, Name: snapshotIDColumn, Type: types.BigIntType}}, r.fields...) {
		column := b.newColumn(field.Name, field.Type.WithNotNull(false))
		b.noteBlobs(column, r.source, field)
		node.Read = append(node.Read, plan.ScanColumn{Column: column, Field: field})
		results = append(results, plan.Result{Name: field.Name, Column: column})
	}
	node.Kind, node.Snapshot, b.follows = node.Read[0].Column, node.Read[1].Column, true
	s, err := newScope(results, []string{r.table.Name}, f.Alias)
	return node, s, err
}

func checkFollowable(r *relation) error {
	t := r.table
	switch {
	case t.System != "":
		return fault.Unsupportedf("following %s, which is a system table,", t)
	case t.Options.HoldsPlainFiles():
		return fault.Unsupportedf("following %s, which has no snapshots,", t)
	case t.Options.Travels():
		return fault.Invalidf("%s cannot start at the snapshot that a scan option chooses; reset the option, and give after_snapshot", followCall)
	}
	if r.source.Changes() != nil {
		return fault.Invalidf("%s cannot read the range that an incremental option chooses; reset the option", followCall)
	}
	if other, _ := r.source.Companion(); other != nil {
		return fault.Unsupportedf("following %s, which is read together with its branch %q,", t, other.Table().BranchName())
	}
	for _, field := range r.fields {
		if strings.EqualFold(field.Name, rowKindColumn) || strings.EqualFold(field.Name, snapshotIDColumn) {
			return fault.Unsupportedf("following %s, which has a column %s of its own,", t, field.Name)
		}
	}
	return nil
}

// followOptions takes a NULL as an argument that is left out, so that one prepared statement starts and resumes.
func (b *binder) followOptions(node *plan.Follow, args map[string]sql.Expr) error {
	if e := args["after_snapshot"]; e != nil {
		id, known, err := b.integer(e, "after_snapshot")
		if err != nil {
			return err
		}
		if known {
			node.After = &id
		}
	}
	if e := args["consumer"]; e != nil {
		name, err := b.constant(e, "consumer", types.StringType)
		if err == nil && name != nil {
			node.Consumer = name.(string)
			err = at(e, paimon.CheckConsumerName(node.Consumer))
		}
		if err != nil {
			return err
		}
	}
	for name, flag := range map[string]*bool{"exact": &node.Exact, "marks": &node.Marks} {
		if args[name] == nil {
			continue
		}
		value, err := b.constant(args[name], name, types.BooleanType)
		if err != nil {
			return err
		}
		if value != nil {
			*flag = value.(bool)
		}
	}
	return nil
}

// finishFollow checks a query's plan that may hold paimon_follow, and fits the two to each other.
func (b *binder) finishFollow(root *plan.Output) error {
	var node *plan.Follow
	eachNode(root, func(n plan.Node) {
		if found, ok := n.(*plan.Follow); ok {
			node = found
		}
	})
	if node == nil {
		return nil
	}
	var steps []plan.Node // from the top down
	for step := root.Input; step != node; step = *step.Inputs()[0] {
		if need := needsEnd(step); need != "" {
			return fault.Unsupportedf("%s over %s, whose rows never end,", need, followCall)
		}
		steps = append(steps, step)
	}
	origins, keepsKeys := traceFollow(node, steps)
	missingKeys := slices.Clone(node.Source.Table().Schema.PrimaryKeys)
	for i, result := range root.Results {
		switch origin := origins[result.Column.ID]; origin {
		case rowKindColumn:
			node.KindResults = append(node.KindResults, i)
		case snapshotIDColumn:
			node.SnapshotResults = append(node.SnapshotResults, i)
		default:
			missingKeys = slices.DeleteFunc(missingKeys, func(key string) bool { return key == origin })
		}
		root.Results[i].Column = expr.NewColumn(result.Column.ID, result.Column.Name, result.Column.Type().WithNotNull(false))
	}
	// An upsert says nothing of the row that it replaces, so it is of use only by its key.
	node.Exact = node.Exact || !keepsKeys || len(missingKeys) > 0
	node.ReadsOtherTables = len(b.pointers) > 0 || len(b.viewHomes) > 0 || b.references != nil
	node.Marks = node.Marks && len(node.KindResults) > 0
	return nil
}

// needsEnd names what a node stands for, unless it passes each row on as it comes.
func needsEnd(node plan.Node) string {
	switch node.(type) {
	case *plan.Filter, *plan.Project, *plan.Limit, *plan.Unnest:
		return ""
	case *plan.Aggregate, *plan.Expand, *plan.IfEmpty:
		return "an aggregate, GROUP BY or DISTINCT"
	case *plan.Sort:
		return "ORDER BY"
	case *plan.Window:
		return "a window function"
	case *plan.Union:
		return "a set operation, or more than one row of parameters,"
	case *plan.With, *plan.Recursion:
		return "a CTE that is read more than once"
	}
	return "a join, or a subquery in an expression,"
}

// traceFollow names the followed column that each column repeats, if any. keepsKeys is
// whether the steps treat all versions of a key alike: each passes once, or none does.
func traceFollow(node *plan.Follow, steps []plan.Node) (origins map[expr.ColumnID]string, keepsKeys bool) {
	origins, keepsKeys = map[expr.ColumnID]string{}, true
	for _, column := range node.Read {
		origins[column.ID] = column.Field.Name
	}
	isValue := func(id expr.ColumnID) bool {
		return origins[id] != snapshotIDColumn && !slices.Contains(node.Source.Table().Schema.PrimaryKeys, origins[id])
	}
	for _, step := range slices.Backward(steps) {
		switch step := step.(type) {
		case *plan.Project:
			for _, d := range step.Definitions {
				if column, ok := d.Expr.(*expr.Column); ok {
					origins[d.Column.ID] = origins[column.ID]
				}
			}
		case *plan.Filter:
			keepsKeys = keepsKeys && !slices.ContainsFunc(expr.Columns(step.Conjuncts...), isValue)
		case *plan.Unnest:
			keepsKeys = false
		}
	}
	return origins, keepsKeys
}

// pruneFollowed gives paimon_follow the predicate that the filter above it implies.
func pruneFollowed(node plan.Node) plan.Node {
	if filter, ok := node.(*plan.Filter); ok {
		if f, ok := filter.Input.(*plan.Follow); ok {
			stored := slices.DeleteFunc(slices.Clone(f.Read), func(c plan.ScanColumn) bool { return c.Column == f.Kind || c.Column == f.Snapshot })
			f.Predicate = impliedByAll(&plan.Scan{Read: stored, Filters: filter.Conjuncts})
		}
	}
	return node
}

package planner

import (
	"errors"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// incrementalFunction is a table function that stands for a hint, whose value is the
// arguments after the table's name.
type incrementalFunction struct {
	option string
	params []string
}

var incrementalFunctions = map[string]incrementalFunction{
	"paimon_incremental_query":             {paimon.BetweenOption, []string{"table", "start", "end"}},
	"paimon_incremental_between_timestamp": {paimon.BetweenTimestampOption, []string{"table", "start", "end"}},
	"paimon_incremental_to_auto_tag":       {paimon.ToAutoTagOption, []string{"table", "tag"}},
	"paimon_diff":                          {paimon.ExactBetweenOption, []string{"table", "start", "end"}},
}

func (b *binder) incremental(f *sql.TableFunc, name string, function incrementalFunction) (plan.Node, *scope, error) {
	if len(f.Args) != len(function.params) || f.Ordinality {
		return nil, nil, invalid(f, "%s takes (%s), and no WITH ORDINALITY", name, strings.Join(function.params, ", "))
	}
	table, err := b.tableArgument(f.Args[0], name)
	if err != nil {
		return nil, nil, err
	}
	texts, isKnown := make([]string, len(f.Args)), true
	for i := 1; i < len(f.Args); i++ {
		value, err := b.constant(f.Args[i], name, types.StringType)
		switch {
		case err != nil:
			return nil, nil, err
		case value != nil:
			texts[i] = value.(string)
		case !b.describing():
			return nil, nil, invalid(f.Args[i], "the %s of %s must not be NULL", function.params[i], name)
		default:
			isKnown = false
		}
	}
	if function.option == paimon.ExactBetweenOption {
		table[len(table)-1].Name += "$" + paimon.AuditLog
	}
	option := sql.Option{Key: function.option, Value: strings.Join(texts[1:], ",")}
	if !isKnown { // a parameter has no value yet, and an empty range has the same columns
		option = sql.Option{Key: paimon.BetweenTimestampOption, Value: "0,0"}
	}
	node, s, err := b.table(&sql.Table{Pos: f.Pos, Name: table, Options: []sql.Option{option}, Alias: f.Alias})
	if errors.Is(err, catalog.ErrView) {
		err = invalid(f.Args[0], "%s is a view, which has no snapshots", table)
	}
	return node, s, err
}

// tableArgument returns the table that a function's argument names.
func (b *binder) tableArgument(arg sql.Expr, function string) (sql.Name, error) {
	value, err := b.constant(arg, function, types.StringType)
	if err != nil {
		return nil, err
	}
	if value == nil {
		return nil, invalid(arg, "%s takes a table's name in single quotes", function)
	}
	name, err := sql.ParseName(value.(string))
	if err != nil {
		return nil, invalid(arg, "%q is not the name of a table", value)
	}
	for i := range name {
		name[i].Pos = arg.Position()
	}
	return name, nil
}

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
}

func (b *binder) incremental(f *sql.TableFunc, name string, function incrementalFunction) (plan.Node, *scope, error) {
	if len(f.Args) != len(function.params) || f.Ordinality {
		return nil, nil, invalid(f, "%s takes (%s), and no WITH ORDINALITY", name, strings.Join(function.params, ", "))
	}
	texts, isKnown := make([]string, len(f.Args)), true
	for i, arg := range f.Args {
		value, err := b.constant(arg, name, types.StringType)
		switch {
		case err != nil:
			return nil, nil, err
		case value != nil:
			texts[i] = value.(string)
		case i == 0:
			return nil, nil, invalid(arg, "%s takes a table's name in single quotes", name)
		case !b.describing():
			return nil, nil, invalid(arg, "the %s of %s must not be NULL", function.params[i], name)
		default:
			isKnown = false
		}
	}
	table, err := sql.ParseName(texts[0])
	if err != nil {
		return nil, nil, invalid(f.Args[0], "%q is not the name of a table", texts[0])
	}
	for i := range table {
		table[i].Pos = f.Args[0].Position()
	}
	option := sql.Option{Key: function.option, Value: strings.Join(texts[1:], ",")}
	if !isKnown { // a parameter has no value yet, and an empty range has the same columns
		option = sql.Option{Key: paimon.BetweenTimestampOption, Value: "0,0"}
	}
	node, s, err := b.table(&sql.Table{Pos: f.Pos, Name: table, Options: []sql.Option{option}, Alias: f.Alias})
	if errors.Is(err, catalog.ErrView) {
		err = invalid(f.Args[0], "%s is a view, which has no snapshots", texts[0])
	}
	return node, s, err
}

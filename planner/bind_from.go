package planner

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// from binds a FROM clause. Without one there is one row of no columns.
func (b *binder) from(from sql.TableExpr) (plan.Node, *scope, error) {
	switch from := from.(type) {
	case *sql.Table:
		if err := b.countTable(from); err != nil {
			return nil, nil, err
		}
		if from.IsPath {
			return b.table(from)
		}
		if c := b.findCTE(from.Name); c != nil {
			return b.readCTE(c, from)
		}
		return b.named(from)
	case *sql.DerivedTable:
		inner, err := b.query(from.Query)
		if err != nil {
			return nil, nil, err
		}
		s, err := newScope(inner.Results, nil, from.Alias)
		return inner.Input, s, err
	case *sql.TableFunc:
		return b.tableFunc(from)
	case *sql.Join:
		return b.join(from)
	}
	return oneRow(), &scope{}, nil
}

func (b *binder) countTable(node sql.Node) error {
	if b.tables++; b.tables > MaxTables {
		return at(node, fault.New(fault.Limit, "the statement has more than %d tables and queries", MaxTables))
	}
	return b.ctx.Err()
}

// OptionMap returns options by key.
func OptionMap(options []sql.Option) map[string]string {
	byKey := make(map[string]string, len(options))
	for _, option := range options {
		byKey[option.Key] = option.Value
	}
	return byKey
}

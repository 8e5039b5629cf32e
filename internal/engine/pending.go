package engine

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/write"
	"github.com/flightd/flightd/planner"
)

// modifyInOrder runs a statement for each row of parameters, on the table as the earlier
// rows have left it. The changes stay in memory, and m gets the last of each row.
func (e *Engine) modifyInOrder(ctx context.Context, modifier *planner.Modifier, bound *plan.Modify, paramRows int,
	m *write.Modification) (total int64, err error) {
	t := modifier.Source().Table()
	p, err := newPending(t, bound)
	if err != nil {
		return 0, err
	}
	memory := e.runner.Budget.Reserve("the changes of a batch of parameters")
	defer memory.Release()
	for row := range paramRows {
		if row > 0 {
			bound, err = modifier.Plan(row, p.view())
		}
		var rows int64
		if err == nil {
			rows, err = e.runChanges(ctx, t, bound, func(action plan.Action, locators []int64, b *vector.Batch) error {
				p.note(action, locators, b)
				return memory.Resize(p.size)
			})
		}
		if err != nil {
			return 0, fmt.Errorf("row %d of the parameters: %w", row+1, err)
		}
		p.settle()
		total += rows
	}
	return total, p.hand(ctx, m)
}

// pending holds a version of a row for each change. That of number n has the locator -1-n.
type pending struct {
	row      []types.Field
	defaults []types.Value
	key      []int
	size     int64

	versions *vector.Batch // as planner.Pending has them
	actions  []plan.Action // by version: what it does to the stored table, or Keep if superseded
	byKey    map[string]int
	// noted are the changes of the plan that is running, and so is reading versions.
	noted []notedChange
}

type notedChange struct {
	action  plan.Action
	locator int64
	row     []types.Value
}

// The columns of pending.versions.
const (
	presentColumn = iota
	replacedColumn
	_
	firstRowColumn
)

func keyColumns(t *paimon.Table) (positions []int) {
	for i, f := range t.Schema.Fields {
		if slices.Contains(t.Schema.PrimaryKeys, f.Name) {
			positions = append(positions, i)
		}
	}
	return positions
}

func newPending(t *paimon.Table, bound *plan.Modify) (_ *pending, err error) {
	p := &pending{row: bound.Row, key: keyColumns(t), byKey: map[string]int{}}
	if bound.Inserts && p.key != nil && (!t.Options.KeepsLastRecord() || t.Options.RowKindField() != "") {
		return nil, fault.Unsupportedf("table %s, where a new row does not simply replace its key's: "+
			"a statement that reads it and inserts, for several rows of parameters,", t)
	}
	fields := []types.Field{{Type: types.BooleanType}, {Type: types.BigIntType}, {Type: types.BigIntType}}
	p.defaults = make([]types.Value, len(p.row))
	for i, f := range p.row {
		fields = append(fields, types.Field{Type: f.Type.WithNotNull(false)})
		if p.defaults[i], err = t.Schema.DefaultValue(f); err != nil {
			return nil, err
		}
	}
	p.versions = vector.NewBatch(fields)
	return p, nil
}

func (p *pending) view() planner.Pending {
	if p.versions.Len == 0 {
		return planner.Pending{}
	}
	return planner.Pending{Versions: p.versions, Row: p.row}
}

func (p *pending) note(action plan.Action, locators []int64, b *vector.Batch) {
	const perRow, perValue = 128, 32
	for row, locator := range locators {
		p.noted = append(p.noted, notedChange{action, locator, b.Row(row)})
	}
	p.size += 3*b.Size(0, b.Len) + int64(b.Len*(perRow+perValue*len(p.row)))
}

// settle makes versions of the noted changes. Inserted rows come last, as in any statement.
func (p *pending) settle() {
	for _, inserts := range []bool{false, true} {
		for _, c := range p.noted {
			if (c.action == plan.InsertRow) == inserts {
				p.add(c)
			}
		}
	}
	p.noted = nil
}

func (p *pending) add(c notedChange) {
	var replaced types.Value = c.locator
	action := c.action
	switch {
	case action == plan.InsertRow:
		replaced = nil
		for i, value := range c.row {
			if value == nil {
				c.row[i] = p.defaults[i]
			}
		}
	case c.locator < 0:
		earlier := int(-1 - c.locator)
		if replaced = p.versions.Columns[replacedColumn].Value(earlier); replaced == nil && action == plan.UpdateRow {
			action = plan.InsertRow
		} else if replaced == nil && p.key == nil {
			action = plan.Keep // in a key table, the insert may have replaced a stored row
		}
		p.supersede(earlier)
	}
	n := p.versions.Len
	p.versions.AppendValues(append([]types.Value{c.action != plan.DeleteRow, replaced, int64(-1 - n)}, c.row...)...)
	if p.actions = append(p.actions, action); p.key == nil {
		return
	}
	var key vector.Keys
	columns := plan.Map(p.key, func(c int) *vector.Vector { return p.versions.Columns[firstRowColumn+c].Slice(n, n+1) })
	key.Append(columns, slices.Repeat([]vector.Order{vector.KeyOrder}, len(columns)))
	if earlier, ok := p.byKey[string(key.At(0))]; ok {
		p.supersede(earlier)
	}
	p.byKey[string(key.At(0))] = n
}

func (p *pending) supersede(version int) {
	p.actions[version] = plan.Keep
	vector.Values[bool](p.versions.Columns[presentColumn])[version] = false
}

// hand gives m the versions that stand.
func (p *pending) hand(ctx context.Context, m *write.Modification) error {
	all, taken := &vector.Batch{Len: p.versions.Len, Columns: p.versions.Columns[firstRowColumn:]}, vector.NewBatch(p.row)
	for action := plan.InsertRow; action <= plan.DeleteRow; action++ {
		var versions []int32
		for n, has := range p.actions {
			if has == action {
				versions = append(versions, int32(n))
			}
		}
		for rows := range slices.Chunk(versions, vector.BatchRows) {
			taken.Take(all, rows)
			locators := make([]int64, len(rows))
			vector.Gather(locators, vector.Values[int64](p.versions.Columns[replacedColumn]), rows)
			// Defaults are in place already, and a later update may have undone one.
			kinds := bytes.Repeat([]byte{write.UpdateAfter}, len(rows))
			if err := applyRows(ctx, m, action, locators, taken, kinds); err != nil {
				return err
			}
		}
	}
	return nil
}

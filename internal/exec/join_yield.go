package exec

import (
	"bytes"
	"context"
	"slices"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// gather lends a batch in the join's layout that has the columns at positions. With
// padded, held rows may be noRow. Without b, the streaming columns are NULL.
func (p *prober) gather(b *vector.Batch, rows pairs, positions []int, padded bool) *vector.Batch {
	p.pair.Len = rows.len()
	whole := b != nil && rows.len() == b.Len &&
		bytes.Equal(vector.AsBytes(rows.stream), vector.AsBytes(sequence(&p.all, b.Len)))
	for _, position := range positions {
		if position == markColumn {
			continue
		}
		g, column := &p.gatherers[position], &p.pair.Columns[position]
		switch held := position - len(p.streamFields); {
		case held >= 0 && padded:
			*column = g.takeOrNull(p.table.columns[held], p.table.dicts[held], rows.held)
		case held >= 0:
			*column = g.take(p.table.columns[held], p.table.dicts[held], rows.held)
		case whole:
			*column = b.Columns[position]
		case b == nil:
			*column = g.nulls(p.streamFields[position].Type, rows.len())
		default:
			*column = g.take(b.Columns[position], nil, rows.stream)
		}
	}
	return &p.pair
}

// yield sends on the outputs of pairs, as gather takes them.
func (p *prober) yield(b *vector.Batch, rows pairs, padded bool) error {
	gathered := p.gather(b, rows, p.outputs, padded)
	p.result.Len = rows.len()
	for i, position := range p.outputs {
		if position == markColumn {
			p.result.Columns[i] = p.marks(rows.stream)
		} else {
			p.result.Columns[i] = gathered.Columns[position]
		}
	}
	return p.next(&p.result)
}

// yieldInParts is yield for padded pairs in which no streaming row repeats.
func (p *prober) yieldInParts(ctx context.Context, b *vector.Batch, rows pairs) error {
	return inParts(ctx, []picked{{p.table.widths, rows.held}}, func(from, to int) error {
		return p.yield(b, rows.slice(from, to), true)
	})
}

// marks lends the Mark column of the states at rows.
func (p *prober) marks(rows []int32) *vector.Vector {
	v := p.mark.reset(types.BooleanType)
	if slices.Contains(p.states, unknown) {
		valid := v.GrowValid(len(rows))
		for i, row := range rows {
			valid[i] = p.states[row] != unknown
		}
	}
	values := vector.Extend[bool](v, len(rows))
	for i, row := range rows {
		values[i] = p.states[row] == matched
	}
	return v
}

// due lends the positions in p.states of the rows that are yielded by themselves,
// as the streaming rows of pairs.
func (p *prober) due() pairs {
	rows, n := p.pending.resize(len(p.states)), 0
	wanted, all := unmatched, types.Bit(p.node.Kind == plan.Mark)
	if p.node.Kind == plan.Semi {
		wanted = matched
	}
	for i, state := range p.states {
		rows.stream[n] = int32(i)
		n += types.Bit(state == wanted) | all
	}
	return rows.slice(0, n)
}

// yieldStream yields the rows of b that are due, once all their matches are known.
func (p *prober) yieldStream(ctx context.Context, b *vector.Batch) error {
	if !p.yieldsStream() {
		return nil
	}
	rows := p.due()
	if rows.len() == 0 {
		return ctx.Err()
	}
	vector.Fill(rows.held, noRow)
	return p.yield(b, rows, true)
}

// yieldHeld is yieldStream for a range of the held rows.
func (p *prober) yieldHeld(ctx context.Context, from, to int32) error {
	for i := range vector.Resize(&p.states, int(to-from)) {
		p.states[i] = matched * matchState(types.Bit(p.table.matched.has(from+int32(i))))
	}
	rows := p.due()
	for i, position := range rows.stream {
		rows.held[i] = from + position
	}
	return p.yieldInParts(ctx, nil, rows)
}

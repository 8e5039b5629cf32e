package mergeread

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread/aggregate"
)

// version is one record of a key that has several.
type version struct {
	row  int32 // of Versions.Values
	kind byte
}

const deleteKind = 3

// outcome is what a record does to the columns of one sequence group.
type outcome uint8

const (
	untouched outcome = iota
	added
	addedLate // its group's order is below the stored one
	retracted
	retractedLate
	replaced // the row starts again from the record's values
)

// steps gives what each outcome does to one kind of column.
type steps [replaced + 1]aggregate.Step

var (
	keySteps        = steps{aggregate.Add, aggregate.Add, aggregate.Add, aggregate.Add, aggregate.Add, aggregate.Add}
	orderSteps      = steps{aggregate.Skip, aggregate.Add, aggregate.Skip, aggregate.Add, aggregate.Skip, aggregate.Replace}
	plainSteps      = steps{aggregate.Skip, aggregate.Add, aggregate.Skip, aggregate.Retract, aggregate.Skip, aggregate.Replace}
	aggregatedSteps = steps{aggregate.Skip, aggregate.Add, aggregate.AddOlder, aggregate.Retract, aggregate.Retract, aggregate.Replace}
)

// role is a kind of column in a group.
type role struct {
	group *group
	steps *steps
}

// group is columns that each record affects alike.
type group struct {
	sequenceGroup
	values   []*vector.Vector // of its ordering columns
	keys     vector.Keys      // of those, per row of Versions.Values
	stored   int32            // the row whose order the key being folded has, or -1
	outcomes []outcome
}

// program is what the merge engines that fold decide per record, from its kind
// and its groups' ordering columns alone. The columns then follow it.
type program struct {
	*Rules
	ungrouped group
	groups    []*group // those that can affect the wanted columns

	input      []version
	rows, ends []int32
	exists     []bool // per key
	steps      []aggregate.Step
	stepsOf    role
}

func indexOfField(fields []types.Field, field types.Field) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == field.ID })
}

func hasField(fields []types.Field, field types.Field) bool { return indexOfField(fields, field) >= 0 }

func newProgram(rules *Rules, wanted []types.Field) *program {
	p := &program{Rules: rules}
	for _, g := range rules.groups {
		if g.removes || slices.ContainsFunc(wanted, func(f types.Field) bool { return hasField(g.order, f) || hasField(g.columns, f) }) {
			p.groups = append(p.groups, &group{sequenceGroup: g})
		}
	}
	return p
}

// functionOf returns how a column is folded.
func (p *program) functionOf(field types.Field) (aggregate.Function, role, error) {
	const lastNonNull = "last_non_null_value"
	name, r := p.options.AggregateFunction(field.Name), role{&p.ungrouped, &aggregatedSteps}
	switch {
	case slices.Contains(p.schema.PrimaryKeys, field.Name) || slices.Contains(p.schema.PartitionKeys, field.Name):
		return aggregate.Last(), role{&p.ungrouped, &keySteps}, nil
	case p.engine == paimon.Aggregation && hasField(p.orderFields, field):
		name = "last_value"
	case p.engine == paimon.PartialUpdate:
		if i := slices.IndexFunc(p.groups, func(g *group) bool { return hasField(g.order, field) }); i >= 0 {
			return aggregate.Last(), role{p.groups[i], &orderSteps}, nil
		}
		i := slices.IndexFunc(p.groups, func(g *group) bool { return hasField(g.columns, field) })
		switch {
		case i < 0:
			name = lastNonNull
		case name == "":
			return aggregate.Last(), role{p.groups[i], &plainSteps}, nil
		default:
			r.group = p.groups[i]
		}
	}
	function, err := aggregate.New(cmp.Or(name, lastNonNull), field, p.options)
	return function, r, err
}

// versions returns the input of a column's function.
func (p *program) versions(r role, values *vector.Vector) aggregate.Versions {
	if p.stepsOf != r {
		p.stepsOf = r
		steps := vector.Resize(&p.steps, len(p.rows))
		for i, outcome := range r.group.outcomes {
			steps[i] = r.steps[outcome]
		}
	}
	return aggregate.Versions{Values: values, Rows: p.rows, Steps: p.steps, Ends: p.ends}
}

// compile decides for each key.
func (p *program) compile(input Versions) error {
	versions := vector.Resize(&p.input, len(input.Rows))
	for i, row := range input.Rows {
		versions[i] = version{row, input.Kinds[row]}
	}
	p.rows, p.ends, p.exists, p.stepsOf = p.rows[:0], p.ends[:0], p.exists[:0], role{}
	p.ungrouped.outcomes = p.ungrouped.outcomes[:0]
	for _, g := range p.groups {
		g.outcomes = g.outcomes[:0]
		g.keys.Reset()
		g.keys.Append(g.values, keyOrders(g.order))
	}
	decide := p.update
	if p.engine == paimon.Aggregation {
		decide = p.aggregate
	}
	from := int32(0)
	for _, to := range input.Ends {
		exists, err := decide(versions[from:to])
		if err != nil {
			return err
		}
		p.ends, p.exists, from = append(p.ends, int32(len(p.rows))), append(p.exists, exists), to
	}
	return nil
}

// emit adds a step. The caller adds its outcome for each sequence group.
func (p *program) emit(v version, ungrouped outcome) {
	p.rows, p.ungrouped.outcomes = append(p.rows, v.row), append(p.ungrouped.outcomes, ungrouped)
}

func (p *program) replace(v version) {
	p.emit(v, replaced)
	for _, g := range p.groups {
		g.outcomes, g.stored = append(g.outcomes, replaced), v.row
	}
}

// aggregate is the aggregation engine, for one key.
func (p *program) aggregate(versions []version) (exists bool, _ error) {
	for _, v := range versions {
		switch exists = v.kind != deleteKind || !p.removesOnDelete; {
		case !exists:
			p.replace(v)
		case v.kind&1 == 1:
			p.emit(v, retracted)
		default:
			p.emit(v, added)
		}
	}
	return exists, nil
}

// update is the partial-update engine, for one key. As in Java Paimon 2.1, a removed
// row comes back only with an addition, which must be in order in a group that removes.
func (p *program) update(versions []version) (bool, error) {
	for _, g := range p.groups {
		g.stored = -1
	}
	wasAdded, isRemoved := false, false
	for i, v := range versions {
		if v.kind&1 == 0 {
			wasAdded = true
			isRemoved = isRemoved && !p.removesOnDelete && !p.decidesRemoval(v)
			p.emit(v, added)
			p.applyToGroups(v, added, addedLate)
			continue
		}
		if i == 0 {
			p.replace(v)
		}
		removes := false
		switch {
		case p.ignoresDelete:
		case len(p.Rules.groups) > 0:
			if removes = v.kind == deleteKind && p.decidesRemoval(v); !removes {
				p.emit(v, untouched)
				p.applyToGroups(v, retracted, retractedLate)
			}
		case p.removesOnDelete:
			removes = v.kind == deleteKind
		default:
			return false, p.refuseRetract()
		}
		if removes {
			isRemoved = true
			p.replace(v)
		}
	}
	return wasAdded && !isRemoved, nil
}

// decidesRemoval reports whether a record is in order in a group that can remove the row.
func (p *program) decidesRemoval(v version) bool {
	return slices.ContainsFunc(p.groups, func(g *group) bool { return g.removes && g.hasOrder(v) && !g.isLate(v) })
}

func (p *program) applyToGroups(v version, inOrder, late outcome) {
	for _, g := range p.groups {
		switch {
		case !g.hasOrder(v):
			g.outcomes = append(g.outcomes, untouched)
		case g.isLate(v):
			g.outcomes = append(g.outcomes, late)
		default:
			g.outcomes, g.stored = append(g.outcomes, inOrder), v.row
		}
	}
}

func (g *group) hasOrder(v version) bool {
	for _, column := range g.values {
		if !column.IsNull(int(v.row)) {
			return true
		}
	}
	return false
}

func (g *group) isLate(v version) bool {
	return g.stored >= 0 && bytes.Compare(g.keys.At(int(v.row)), g.keys.At(int(g.stored))) < 0
}

package expr

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// strictNode runs the kernel of a function that is NULL wherever an argument is,
// and spares it NULLs and dictionaries.
//
// The kernel first runs over all slots, since that needs no copy. If it fails and
// there are NULLs, the cause may be a NULL's slot, so from then on it is given
// only the other rows. A dictionary, whose entries no row need use, is treated
// alike: if the kernel fails on it, the kernel is given the rows instead.
type strictNode struct {
	callNode
	varying int  // the only argument that is not constant, or -1
	careful bool // leave out the NULLs' slots
	valid   []bool
	view    vector.Vector
	subset  subset
	dict    dictionaryResults
}

// dictionaryResults holds a function's value for each entry of one dictionary.
type dictionaryResults struct {
	source  *vector.Vector
	rows    int            // seen with source
	results *vector.Vector // immutable; nil until it pays
	failed  bool
	out     *vector.Vector
}

func newStrictNode(call callNode) *strictNode {
	n := &strictNode{callNode: call, varying: -1}
	for i, operand := range n.operands {
		if _, constant := operand.(constantNode); constant {
			continue
		}
		if n.varying >= 0 {
			n.varying = -1
			break
		}
		n.varying = i
	}
	return n
}

func (n *strictNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if err := n.evalOperands(b); err != nil {
		return nil, err
	}
	valid := n.validRows(b.Len)
	if valid != nil && !slices.Contains(valid, true) {
		return n.runOn(valid)
	}
	if n.varying >= 0 && n.args[n.varying].Dict != nil && n.prepareDictionary() {
		return n.withNulls(n.lookUp(n.args[n.varying]), valid), nil
	}
	if valid == nil {
		return n.run(n.args, b.Len)
	}
	if !n.careful {
		if v, err := n.kernel(n.args, b.Len); err == nil {
			return n.withNulls(v, valid), nil
		}
		n.careful = true
	}
	return n.runOn(valid)
}

// validRows returns the rows in which no argument is NULL, or nil for all.
func (n *strictNode) validRows(rows int) (valid []bool) {
	for _, arg := range n.args {
		switch {
		case !arg.HasNulls():
		case valid == nil || arg.Len != rows && arg.IsNull(0):
			valid = vector.Resize(&n.valid, rows)
			markValid(valid, arg)
		case arg.Len == rows:
			and(valid, arg.Valid)
		}
	}
	return valid
}

func (n *strictNode) withNulls(v *vector.Vector, valid []bool) *vector.Vector {
	if valid == nil {
		return v
	}
	if v.HasNulls() {
		and(valid, v.Valid)
	}
	n.view = *v
	n.view.Valid = valid
	return &n.view
}

// runOn gives the kernel only the valid rows.
func (n *strictNode) runOn(valid []bool) (v *vector.Vector, err error) {
	if rows := n.subset.choose(valid); rows > 0 {
		for i, arg := range n.args {
			if arg.Len == len(valid) {
				n.args[i] = n.subset.take(i, arg)
			}
		}
		if v, err = n.run(n.args, rows); err != nil {
			return nil, err
		}
	}
	return n.subset.spread(n.call.typ, v), nil
}

// prepareDictionary reports whether there are results for the argument's
// dictionary. It computes them once as many rows as entries have come with it,
// so a dictionary that does not pay at most doubles the work.
func (n *strictNode) prepareDictionary() bool {
	arg, d := n.args[n.varying], &n.dict
	if d.source != arg.Dict {
		*d = dictionaryResults{source: arg.Dict, out: d.out}
	}
	d.rows += arg.Len
	if d.results == nil && !d.failed && d.rows >= d.source.Len {
		n.args[n.varying] = d.source
		v, err := n.kernel(n.args, d.source.Len)
		n.args[n.varying] = arg
		if d.failed = err != nil; !d.failed {
			d.results = vector.New(n.call.typ)
			d.results.Append(v)
		}
	}
	return d.results != nil
}

// lookUp gives each row the result for its code. Strings stay a dictionary.
func (n *strictNode) lookUp(arg *vector.Vector) *vector.Vector {
	d := &n.dict
	if n.call.typ.Layout() == types.Strings && !d.results.HasNulls() {
		n.view = vector.Vector{Type: n.call.typ, Len: arg.Len, Data: arg.Data, Dict: d.results}
		return &n.view
	}
	if d.out == nil {
		d.out = vector.New(n.call.typ)
	}
	d.out.Take(d.results, vector.Values[int32](arg))
	return d.out
}

package planner

import (
	"math"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// orderJoins rebuilds each tree of inner, semi and anti joins so that the results
// along the way are small, and gives every join its keys, the input to hold, and
// its sieves.
func (e *estimator) orderJoins(root *plan.Output) {
	root.Input = e.order(root.Input)
	eachNode(root, func(node plan.Node) {
		if j, ok := node.(*plan.Join); ok {
			e.addSieves(j)
		}
	})
}

func hasJoin(root *plan.Output) (found bool) {
	eachNode(root, func(node plan.Node) {
		_, isJoin := node.(*plan.Join)
		found = found || isJoin
	})
	return found
}

func (e *estimator) order(node plan.Node) plan.Node {
	j, isJoin := node.(*plan.Join)
	if isJoin && isReorderable(j) {
		r := &region{estimator: e}
		r.gather(j)
		return r.build()
	}
	for _, input := range node.Inputs() {
		*input = e.order(*input)
	}
	if isJoin {
		e.settle(j)
	}
	return node
}

func isReorderable(j *plan.Join) bool {
	return j.Kind == plan.Inner || j.Kind == plan.Semi || j.Kind == plan.Anti
}

// settle finds a join's keys, and has it hold the smaller input.
func (e *estimator) settle(j *plan.Join) *plan.Join {
	s := sidesOf(j)
	j.Outputs = nil
	j.Conditions = slices.DeleteFunc(j.Conditions, func(condition expr.Expr) bool {
		key, ok := s.key(condition)
		if ok {
			j.Keys = append(j.Keys, key)
		}
		return ok
	})
	switch left, right := e.rows(j.Left), e.rows(j.Right); {
	case j.Kind == plan.Inner && left < right:
		j.Left, j.Right = j.Right, j.Left
		for i, key := range j.Keys {
			j.Keys[i].Left, j.Keys[i].Right = key.Right, key.Left
		}
	case j.Kind != plan.Inner:
		// Holding the left input takes a flag per row and a pass at the end.
		j.HoldsLeft = len(j.Keys) > 0 && j.Test == nil && 1.5*left < right
	}
	return j
}

// region is inputs that can be joined in any order.
type region struct {
	*estimator
	parts      []*part
	classes    []*class
	conditions []expr.Expr  // that are not in a class, and not yet applied
	sifters    []*plan.Join // semi and anti joins, without their left input
}

// part is some of a region's inputs, joined.
type part struct {
	node    plan.Node
	columns columnSet
	classes []*class // that it has a member of
	members map[*class]expr.Expr
}

// class is expressions that must all be equal, so that any two can be a key.
type class struct {
	members  []expr.Expr
	distinct float64
}

func (r *region) gather(node plan.Node) {
	switch node := node.(type) {
	case *plan.Project:
		if j, ok := node.Input.(*plan.Join); ok && isReorderable(j) && !slices.ContainsFunc(node.Definitions, computes) {
			r.gather(j)
			return
		}
	case *plan.Join:
		if node.Kind == plan.Inner {
			r.gather(node.Left)
			r.gather(node.Right)
			r.conditions = append(r.conditions, node.Conditions...)
			return
		}
		// A condition that can fail keeps the rows that it was written over.
		if isReorderable(node) && !slices.ContainsFunc(node.Conditions, isFragile) {
			r.gather(node.Left)
			node.Right = r.order(node.Right)
			r.sifters = append(r.sifters, node)
			return
		}
		node.Left, node.Right = r.order(node.Left), r.order(node.Right)
		r.addPart(r.settle(node))
		return
	}
	r.addPart(r.order(node))
}

func computes(d plan.Definition) bool { return !d.Passes() }

func isFragile(condition expr.Expr) bool {
	return expr.Volatile(condition) || expr.CanFail(condition) && !isEquality(condition)
}

func (r *region) addPart(node plan.Node) {
	r.rows(node)
	r.parts = append(r.parts, &part{node: node, columns: columnsOf(node)})
}

// build joins, again and again, the two parts whose join is smallest.
func (r *region) build() plan.Node {
	r.findClasses()
	for _, p := range r.parts {
		r.findMembers(p)
		r.sift(p, false)
	}
	sizes := map[[2]*part]float64{}
	for len(r.parts) > 1 {
		var best [2]*part
		least := math.Inf(1)
		for i, a := range r.parts {
			for _, b := range r.parts[i+1:] {
				pair := [2]*part{a, b}
				size, ok := sizes[pair]
				if !ok {
					size = r.rank(a, b)
					sizes[pair] = size
				}
				if best[0] == nil || size < least {
					best, least = pair, size
				}
			}
		}
		r.parts = append(slices.DeleteFunc(r.parts, func(p *part) bool { return slices.Contains(best[:], p) }), r.join(best[0], best[1]))
	}
	r.sift(r.parts[0], true)
	return filtered(r.parts[0].node, r.conditions)
}

// findClasses takes the equalities between two parts out of the conditions.
func (r *region) findClasses() {
	home := func(e expr.Expr) int {
		return slices.IndexFunc(r.parts, func(p *part) bool { return p.columns.covers(e) })
	}
	classOf := func(e expr.Expr) *class {
		for _, c := range r.classes {
			if slices.ContainsFunc(c.members, func(member expr.Expr) bool { return expr.Equal(member, e) }) {
				return c
			}
		}
		r.classes = append(r.classes, &class{members: []expr.Expr{e}, distinct: r.domain(e).distinct})
		return r.classes[len(r.classes)-1]
	}
	r.conditions = slices.DeleteFunc(r.conditions, func(condition expr.Expr) bool {
		key, ok := equality(condition)
		if !ok || key.NullsMatch || home(key.Left) < 0 || home(key.Right) < 0 || home(key.Left) == home(key.Right) {
			return false
		}
		a, b := classOf(key.Left), classOf(key.Right)
		if a == b {
			return true
		}
		// A part's members are equal only once it is joined, so it may have just one.
		for _, member := range a.members {
			if slices.ContainsFunc(b.members, func(other expr.Expr) bool { return home(other) == home(member) }) {
				return false
			}
		}
		a.members, a.distinct, b.members = append(a.members, b.members...), min(a.distinct, b.distinct), nil
		return true
	})
}

// findMembers notes each class's expression over a part. Of several it takes the one
// from the largest table, which a sieve helps most.
func (r *region) findMembers(p *part) {
	p.members = map[*class]expr.Expr{}
	for _, c := range r.classes {
		for _, member := range c.members {
			switch best := p.members[c]; {
			case !p.columns.covers(member):
			case best == nil:
				p.classes, p.members[c] = append(p.classes, c), member
			case r.domain(member).rows > r.domain(best).rows:
				p.members[c] = member
			}
		}
	}
}

// link returns the join of two parts, the conditions that it leaves, and its rows.
func (r *region) link(a, b *part) (j *plan.Join, others []expr.Expr, rows float64) {
	j = &plan.Join{Kind: plan.Inner, Left: a.node, Right: b.node}
	var share keyShare
	for _, c := range a.classes {
		if left, right := a.members[c], b.members[c]; right != nil {
			j.Keys = append(j.Keys, plan.JoinKey{Left: left, Right: right})
			share.add(c.distinct, r.domain(left).rows, r.domain(right).rows)
		}
	}
	var residual []expr.Expr
	for _, condition := range r.conditions {
		key, isKey := sides{a.columns, b.columns}.key(condition)
		outside := func(id expr.ColumnID) bool { return !a.columns[id] && !b.columns[id] }
		switch {
		case isKey:
			left, right := r.domain(key.Left), r.domain(key.Right)
			j.Keys = append(j.Keys, key)
			share.add(min(left.distinct, right.distinct), left.rows, right.rows)
		case slices.ContainsFunc(expr.Columns(condition), outside) || expr.CanFail(condition) || expr.Volatile(condition):
			others = append(others, condition)
		default:
			residual = append(residual, condition)
		}
	}
	j.Conditions = residual
	return j, others, max(r.rows(a.node)*r.rows(b.node)*share.value()*shareOfAll(residual), 1)
}

// rank orders the possible joins by their size. One without keys compares every
// pair, and comes after all that have keys unless a side is a single row.
func (r *region) rank(a, b *part) float64 {
	j, _, rows := r.link(a, b)
	if left, right := r.rows(a.node), r.rows(b.node); len(j.Keys) == 0 && (min(left, right) > 1 || len(j.Conditions) == 0) {
		return math.Sqrt(math.MaxFloat64) * math.Log(1+left*right)
	}
	return rows
}

func (r *region) join(a, b *part) *part {
	j, others, rows := r.link(a, b)
	r.conditions, r.known[j] = others, rows
	joined := &part{node: r.settle(j), columns: columnsOf(j)}
	r.findMembers(joined)
	r.sift(joined, false)
	return joined
}

// sift applies the semi and anti joins that a part has the columns for: at the end
// all, and before that those whose own input is not much larger.
func (r *region) sift(p *part, isLast bool) {
	r.sifters = slices.DeleteFunc(r.sifters, func(j *plan.Join) bool {
		own := columnsOf(j.Right)
		lacks := slices.ContainsFunc(expr.Columns(j.Conditions...), func(id expr.ColumnID) bool { return !own[id] && !p.columns[id] })
		if !isLast && (lacks || j.Kind == plan.Anti || r.rows(j.Right) > 2*r.rows(p.node)) {
			return false
		}
		j.Left = p.node
		p.node = r.settle(j)
		return true
	})
}

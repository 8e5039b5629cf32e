package planner

import (
	"hash/maphash"

	"github.com/flightd/flightd/internal/expr"
)

// exprIndex finds positions in a list by the shape of their expressions, so that
// a long select list is not compared with itself item by item.
type exprIndex map[uint64][]int

func (x *exprIndex) add(position int, exprs ...expr.Expr) {
	if *x == nil {
		*x = exprIndex{}
	}
	key := shape(exprs)
	(*x)[key] = append((*x)[key], position)
}

// find returns a position that was added with the shape of exprs and that same
// accepts, or -1.
func (x exprIndex) find(same func(position int) bool, exprs ...expr.Expr) int {
	for _, position := range x[shape(exprs)] {
		if same(position) {
			return position
		}
	}
	return -1
}

var shapeSeed = maphash.MakeSeed()

// shape hashes the first few nodes of exprs. Equal expressions have equal shapes.
func shape(exprs []expr.Expr) uint64 {
	var hash maphash.Hash
	hash.SetSeed(shapeSeed)
	nodesLeft := 32
	for _, e := range exprs {
		expr.Walk(e, func(e expr.Expr) bool {
			if nodesLeft--; nodesLeft < 0 {
				return false
			}
			switch e := e.(type) {
			case *expr.Call:
				_, _ = hash.WriteString(e.Name)
			case *expr.Column:
				maphash.WriteComparable(&hash, e.ID)
			default:
				_, _ = hash.WriteString(e.String())
			}
			return true
		})
	}
	return hash.Sum64()
}

package plan

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/expr"
)

// JoinKind says what a join yields for the rows that match and those that do not.
type JoinKind uint8

// The kinds of join. A cross join is an Inner join without conditions, and a right
// join a Left join with its inputs exchanged.
const (
	Inner  JoinKind = iota
	Left            // also each left row without a match, with NULLs
	Full            // also each row of either side without a match
	Single          // as Left, but a second match of a left row is an error
	Semi            // each left row that has a match, once
	Anti            // each left row that has none
	Mark            // each left row once, with the Mark column
)

var joinNames = [...]string{
	Inner: "Inner", Left: "Left", Full: "Full", Single: "Single", Semi: "Semi", Anti: "Anti", Mark: "Mark",
}

// Join pairs the rows of two inputs. A pair matches if all Keys are equal and all
// Conditions are true. The binder gives only Conditions; the optimiser finds the
// keys among them and fills in the fields after Test.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	Conditions  []expr.Expr // each sees only the pairs that passed those before it

	// Mark says whether a left row has a match. With a Test, as IN and ANY need, it
	// is true if Test is true for a match, else NULL if Test is NULL for one, else false.
	Mark *expr.Column
	Test expr.Expr

	// Outputs, unless nil, are the only columns that are needed.
	Outputs []*expr.Column
	// HoldsLeft says that the left input is held in memory and the right one streams
	// past it, rather than the reverse. It is set only if there are Keys, and no Test.
	HoldsLeft bool
	// Sieves let scans below the streaming input skip rows that can have no match.
	Sieves []*Sieve
}

// JoinKey is two expressions of one type, each over the columns of one input.
type JoinKey struct {
	Left, Right expr.Expr
	NullsMatch  bool
}

// Sieve ties a key of a join, whose NULLs do not match, to a column of a scan that
// runs after the join's held input is complete. The scan may drop any row whose
// value is NULL or is not that key of some held row. The column's values are the
// key's, though an integer column may be narrower.
type Sieve struct {
	Key    int
	Column ScanColumn
}

// Available lists the columns that the join can yield.
func (j *Join) Available() []*expr.Column { return slices.Clip(j.appendAvailable(nil)) }

// appendAvailable fills one list for a whole chain of joins, rather than one for each.
func (j *Join) appendAvailable(columns []*expr.Column) []*expr.Column {
	add := func(input Node) {
		if join, ok := input.(*Join); ok && join.Outputs == nil {
			columns = join.appendAvailable(columns)
		} else {
			columns = append(columns, input.Columns()...)
		}
	}
	switch add(j.Left); j.Kind {
	case Semi, Anti:
	case Mark:
		columns = append(columns, j.Mark)
	default:
		add(j.Right)
	}
	return columns
}

// Columns implements Node.
func (j *Join) Columns() []*expr.Column {
	if j.Outputs != nil {
		return j.Outputs
	}
	return j.Available()
}

// Inputs implements Node.
func (j *Join) Inputs() []*Node { return []*Node{&j.Left, &j.Right} }

// Exprs implements Node.
func (j *Join) Exprs() []*expr.Expr {
	exprs := pointers(j.Conditions)
	for i := range j.Keys {
		exprs = append(exprs, &j.Keys[i].Left, &j.Keys[i].Right)
	}
	if j.Test != nil {
		exprs = append(exprs, &j.Test)
	}
	return exprs
}

func (j *Join) String() string {
	tests := append(Map(j.Keys, JoinKey.String), Map(j.Conditions, expr.Expr.String)...)
	if j.Test != nil {
		tests = append(tests, "any "+j.Test.String())
	}
	text := joinNames[j.Kind] + " join"
	if j.HoldsLeft {
		text += " (holds left)"
	}
	if len(tests) > 0 {
		text += ": " + strings.Join(tests, ", ")
	}
	return text
}

func (k JoinKey) String() string {
	if k.NullsMatch {
		return k.Left.String() + " IS NOT DISTINCT FROM " + k.Right.String()
	}
	return k.Left.String() + " = " + k.Right.String()
}

package expr

import "slices"

// CanFail reports whether some row could make e raise an error. In doubt it could.
func CanFail(e Expr) bool { return hasCall(e, func(c *Call) bool { return !c.total }) }

// Volatile reports whether e may give another value each time it is evaluated, so
// that it must not be copied, or moved to where it sees other rows.
func Volatile(e Expr) bool { return hasCall(e, func(c *Call) bool { return c.instance != 0 }) }

func hasCall(e Expr, matches func(*Call) bool) (found bool) {
	Walk(e, func(e Expr) bool {
		c, ok := e.(*Call)
		found = found || ok && matches(c)
		return !found
	})
	return found
}

// RejectsNulls reports whether a condition cannot be true in a row where all the
// given columns are NULL. In doubt it can.
func RejectsNulls(condition Expr, columns func(ColumnID) bool) bool {
	return !outcomesOf(condition, columns).has(mayBeTrue)
}

// outcomes is a set of what an expression may give. A value that is neither NULL
// nor a BOOLEAN counts as both true and false.
type outcomes uint8

const (
	mayBeTrue outcomes = 1 << iota
	mayBeFalse
	mayBeNull
	mayBeValue = mayBeTrue | mayBeFalse
)

func (o outcomes) has(some outcomes) bool { return o&some != 0 }

// gives returns result if o has any of some, and else nothing.
func (o outcomes) gives(some, result outcomes) outcomes {
	if o.has(some) {
		return result
	}
	return 0
}

func outcomesOf(e Expr, isNull func(ColumnID) bool) outcomes {
	switch e := e.(type) {
	case *Column:
		if isNull(e.ID) {
			return mayBeNull
		}
	case *Constant:
		switch e.Value {
		case nil:
			return mayBeNull
		case true:
			return mayBeTrue
		case false:
			return mayBeFalse
		}
	case *Call:
		args := make([]outcomes, len(e.Args))
		for i, arg := range e.Args {
			args[i] = outcomesOf(arg, isNull)
		}
		return e.outcomes(args)
	}
	return mayBeValue | mayBeNull
}

func (c *Call) outcomes(args []outcomes) outcomes {
	some, every := outcomes(0), mayBeValue|mayBeNull
	for i, arg := range args {
		if c.Name != "case" || c.isResult(i) {
			some, every = some|arg, every&arg
		}
	}
	switch c.Name {
	case "and":
		return every&mayBeTrue | some&^mayBeTrue
	case "or":
		return every&mayBeFalse | some&^mayBeFalse
	case "not":
		return some.gives(mayBeTrue, mayBeFalse) | some.gives(mayBeFalse, mayBeTrue) | some&mayBeNull
	case "is null":
		return some.gives(mayBeNull, mayBeTrue) | some.gives(mayBeValue, mayBeFalse)
	case "is true":
		return some&mayBeTrue | some.gives(^mayBeTrue, mayBeFalse)
	case "is false":
		return some.gives(mayBeFalse, mayBeTrue) | some.gives(^mayBeFalse, mayBeFalse)
	case "case", "coalesce":
		return some
	}
	if !c.seesNulls && slices.Contains(args, mayBeNull) {
		return mayBeNull
	}
	return mayBeValue | mayBeNull
}

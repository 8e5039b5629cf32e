package expr

import (
	"errors"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// WindowCall is a call of a window function, or of an aggregate, before OVER.
type WindowCall struct {
	Name        string
	IgnoreNulls bool
	Aggregate   *Aggregate // set if it is one

	args []Expr
	typ  *types.Type
}

// windowFunction is an entry of the table of window functions.
type windowFunction struct {
	doc         string
	least, most int // arguments
	bind        func(w *WindowCall) error
	framed      bool
	picks       bool // it gives another row's value, so it takes BLOBs and IGNORE NULLS
}

var windowFunctions = map[string]windowFunction{
	"row_number":   {doc: "row_number(): the row's position in its partition, from 1", bind: ranking(types.BigIntType)},
	"rank":         {doc: "rank(): the position of the first row that sorts alike", bind: ranking(types.BigIntType)},
	"dense_rank":   {doc: "dense_rank(): the rank without gaps", bind: ranking(types.BigIntType)},
	"percent_rank": {doc: "percent_rank(): (rank - 1) / (rows - 1)", bind: ranking(types.DoubleType)},
	"cume_dist":    {doc: "cume_dist(): the share of rows that sort before or alike", bind: ranking(types.DoubleType)},
	"ntile": {
		doc:   "ntile(n): the row's bucket, from 1, among n buckets of nearly equal size",
		least: 1, most: 1, bind: ranking(types.BigIntType),
	},
	"lag": {
		doc:   "lag(value[, offset[, default]]): the value offset rows earlier",
		least: 1, most: 3, bind: bindShift, picks: true,
	},
	"lead": {
		doc:   "lead(value[, offset[, default]]): the value offset rows later",
		least: 1, most: 3, bind: bindShift, picks: true,
	},
	"first_value": {
		doc:   "first_value(value): the value in the frame's first row",
		least: 1, most: 1, bind: bindPick, framed: true, picks: true,
	},
	"last_value": {
		doc:   "last_value(value): the value in the frame's last row",
		least: 1, most: 1, bind: bindPick, framed: true, picks: true,
	},
	"nth_value": {
		doc:   "nth_value(value, n): the value in the frame's row n, from 1",
		least: 2, most: 2, bind: bindPick, framed: true, picks: true,
	},
}

// IsWindow reports whether name is a function that exists only with OVER.
func IsWindow(name string) bool { return windowFunctions[name].bind != nil }

// NewWindowCall binds a function for which IsWindow holds.
func NewWindowCall(name string, ignoreNulls bool, args ...Expr) (*WindowCall, error) {
	f := windowFunctions[name]
	switch {
	case f.bind == nil && functions[name] != nil:
		return nil, fault.Invalidf("%s() is no window function or aggregate, so it cannot have OVER", name)
	case f.bind == nil:
		return nil, errUnknownFunction(name)
	case ignoreNulls && !f.picks:
		return nil, fault.Invalidf("%s() does not take IGNORE NULLS", name)
	case len(args) < f.least || len(args) > f.most:
		return nil, errArguments(name, args, f.doc)
	}
	w := &WindowCall{Name: name, IgnoreNulls: ignoreNulls, args: slices.Clone(args)}
	if err := f.bind(w); errors.Is(err, errMismatch) {
		return nil, errArguments(name, args, f.doc)
	} else if err != nil {
		return nil, err
	}
	return w, nil
}

// Over makes a window function of a.
func (a *Aggregate) Over() (*WindowCall, error) {
	if a.newSlider != nil && len(a.orders) > 0 {
		return nil, fault.Unsupportedf("an ordered %s() as a window function", a.Name)
	}
	if a.Name == "approx_count_distinct" { // a sketch for each row costs more than the exact count
		exact := *a
		exact.Name, exact.Distinct = "count", true
		a = &exact
		if err := bindCount(a); err != nil {
			return nil, err
		}
	}
	return &WindowCall{Name: a.Name, Aggregate: a, typ: a.typ}, nil
}

// Args are the expressions that the call needs for each row. lag and lead have all three.
func (w *WindowCall) Args() []Expr {
	if w.Aggregate != nil {
		return w.Aggregate.Args
	}
	return w.args
}

// Type returns the type of the result.
func (w *WindowCall) Type() *types.Type { return w.typ }

// Framed reports whether the result depends on the window's frame.
func (w *WindowCall) Framed() bool { return w.Aggregate != nil || windowFunctions[w.Name].framed }

// Equal reports whether two calls are the same.
func (w *WindowCall) Equal(other *WindowCall) bool {
	if w.Aggregate != nil && other.Aggregate != nil {
		return w.Aggregate.Equal(other.Aggregate)
	}
	return w.Name == other.Name && w.IgnoreNulls == other.IgnoreNulls && slices.EqualFunc(w.args, other.args, Equal)
}

func (w *WindowCall) String() string {
	switch {
	case w.Aggregate != nil:
		return w.Aggregate.String()
	case w.IgnoreNulls:
		return w.Name + "(" + spellAll(w.args) + " IGNORE NULLS)"
	}
	return w.Name + "(" + spellAll(w.args) + ")"
}

// count makes argument i, if there is one, a BIGINT.
func (w *WindowCall) count(i int) (err error) {
	if i >= len(w.args) {
		return nil
	}
	if !isOpen(w.args[i]) && !w.args[i].Type().IsNumeric() {
		return errMismatch
	}
	w.args[i], err = coerce(w.args[i], types.BigIntType)
	return err
}

func ranking(result *types.Type) func(*WindowCall) error {
	return func(w *WindowCall) error {
		w.typ = result
		return w.count(0)
	}
}

func bindPick(w *WindowCall) error {
	w.typ = w.args[0].Type().WithNotNull(false)
	return w.count(1)
}

func bindShift(w *WindowCall) (err error) {
	defaults := []Expr{nil, NewConstant(int64(1), types.BigIntType), NewConstant(nil, types.NullType)}
	w.args = append(w.args, defaults[len(w.args):]...)
	if w.typ = w.args[2].Type(); w.args[0].Type().Kind != types.Null {
		w.typ = w.args[0].Type()
	}
	w.typ = unbounded(w.typ)
	for _, i := range []int{0, 2} {
		if w.args[i], err = coerce(w.args[i], w.typ); err != nil {
			return err
		}
	}
	return w.count(1)
}

package expr

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// aggregateFunction is an entry of the table of aggregates.
type aggregateFunction struct {
	name           string
	aliases        []string
	doc            string
	least, most    int                      // arguments
	bind           func(a *Aggregate) error // completes a, which has its name and arguments
	blobs          bool
	ignoresRepeats bool // DISTINCT changes nothing
	orderedSet     bool // WITHIN GROUP gives its first argument
}

// aggregates has each function under its name and its aliases.
var aggregates = map[string]*aggregateFunction{}

func init() {
	one := func(name, doc string, bind func(*Aggregate) error, aliases ...string) aggregateFunction {
		return aggregateFunction{name: name, aliases: aliases, doc: doc, least: 1, most: 1, bind: bind}
	}
	two := func(name, doc string, bind func(*Aggregate) error, aliases ...string) aggregateFunction {
		return aggregateFunction{name: name, aliases: aliases, doc: doc, least: 2, most: 2, bind: bind}
	}
	idempotent := func(f aggregateFunction) aggregateFunction { f.ignoresRepeats = true; return f }
	moving := func(f aggregateFunction) aggregateFunction { f.blobs = true; return f }
	orderedSet := func(f aggregateFunction) aggregateFunction { f.orderedSet = true; return f }
	for _, f := range []aggregateFunction{
		{
			name: "count", most: 1, bind: bindCount, blobs: true,
			doc: "count(*) or count(value): the rows, or those that are not NULL",
		},
		one("count_if", "count_if(condition): the rows for which it is true", bindCountIf, "countif"),
		idempotent(one("approx_count_distinct", "approx_count_distinct(value): the distinct values, with a typical error of 2%",
			bindSketch)),
		one("sum", "sum(number): exact for integers and decimals", bindSum),
		one("avg", "avg(number): the mean, as DOUBLE", bindSum, "mean"),
		one("product", "product(number): the product, as DOUBLE", bindProduct),
		idempotent(one("min", "min(value): the least", bindExtreme)),
		idempotent(one("max", "max(value): the greatest", bindExtreme)),
		idempotent(one("bool_and", "bool_and(condition): whether all are true", bindLogical, "every")),
		idempotent(one("bool_or", "bool_or(condition): whether any is true", bindLogical)),
		idempotent(one("bit_and", "bit_and(integer): the bits that all have", bindBitFold)),
		idempotent(one("bit_or", "bit_or(integer): the bits that any has", bindBitFold)),
		one("bit_xor", "bit_xor(integer): the bits that an odd number have", bindBitFold),

		one("var_samp", "var_samp(number): the variance of a sample", spread(1, false), "variance"),
		one("var_pop", "var_pop(number): the variance of a population", spread(0, false)),
		one("stddev_samp", "stddev_samp(number): the standard deviation of a sample", spread(1, true), "stddev"),
		one("stddev_pop", "stddev_pop(number): the standard deviation of a population", spread(0, true)),
		two("covar_samp", "covar_samp(y, x): the covariance of a sample", paired(covariance(1))),
		two("covar_pop", "covar_pop(y, x): the covariance of a population", paired(covariance(0))),
		two("corr", "corr(y, x): the correlation coefficient", paired(correlation)),
		two("regr_slope", "regr_slope(y, x): the slope of the least-squares line", paired(slope)),
		two("regr_intercept", "regr_intercept(y, x): the intercept of the least-squares line", paired(intercept)),
		two("regr_r2", "regr_r2(y, x): the coefficient of determination", paired(determination)),

		one("median", "median(value): the middle value, interpolated for numbers and times", bindMedian),
		orderedSet(two("quantile_cont", "quantile_cont(value, fraction or array of them): the interpolated quantile; "+
			"also percentile_cont(fraction) WITHIN GROUP (ORDER BY value)", bindQuantile, "percentile_cont")),
		orderedSet(two("quantile_disc", "quantile_disc(value, fraction or array of them): the first value that reaches the "+
			"fraction; also percentile_disc(fraction) WITHIN GROUP (ORDER BY value)",
			bindQuantile, "percentile_disc", "quantile")),
		orderedSet(one("mode", "mode(value): the most frequent value, and the first of those that tie", bindMode)),

		moving(one("first", "first(value [ORDER BY ...]): the first value, even if it is NULL", bindChoice, "arbitrary")),
		moving(one("last", "last(value [ORDER BY ...]): the last value, even if it is NULL", bindChoice)),
		moving(one("any_value", "any_value(value [ORDER BY ...]): the first value that is not NULL", bindChoice)),
		two("arg_min", "arg_min(value, key): the value with the least key", bindChoice, "min_by", "argmin"),
		two("arg_max", "arg_max(value, key): the value with the greatest key", bindChoice, "max_by", "argmax"),
		moving(one("array_agg", "array_agg(value [ORDER BY ...]): an array of the values, NULLs included", bindArrayAgg, "list")),
		{
			name: "string_agg", aliases: []string{"listagg", "group_concat"}, least: 1, most: 2, bind: bindStringAgg,
			doc: "string_agg(text[, separator] [ORDER BY ...]): the values joined, by default with commas",
		},
	} {
		for _, name := range append(f.aliases, f.name) {
			aggregates[name] = &f
		}
	}
}

// accept brings the arguments to the given types, if that takes no explicit cast.
func (a *Aggregate) accept(params ...*types.Type) error {
	return (&Call{Args: a.Args}).accept(params...)
}

// takeConstant moves the second argument to the constants, and returns its value.
// A parameter, which is there only while a statement is described, has none.
func (a *Aggregate) takeConstant(what string) (value types.Value, known bool, err error) {
	e := a.Args[1]
	a.Args, a.constants = a.Args[:1], []Expr{e}
	if len(Columns(e)) > 0 {
		return nil, false, fault.Invalidf("the %s of %s() must be a constant", what, a.Name)
	}
	known = true
	Walk(e, func(e Expr) bool {
		_, isParam := e.(*Param)
		known = known && !isParam
		return known
	})
	if known {
		value, err = Value(e)
	}
	return value, known, err
}

// Constants are the arguments that are the same for all rows, and so not among Args.
func (a *Aggregate) Constants() []Expr { return a.constants }

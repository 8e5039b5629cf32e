package expr_test

import (
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// randomBatch fills every column of table but the BLOB.
func randomBatch(r *rand.Rand, rows int) *vector.Batch {
	b := &vector.Batch{Len: rows, Columns: make([]*vector.Vector, len(table))}
	for i, f := range table[:len(table)-1] {
		b.Columns[i] = vectortest.Column(r, f.Type, rows)
	}
	return b
}

// grammar makes random SQL: each capital letter between < and > expands by its rules.
type grammar map[byte][]string

var placeholder = regexp.MustCompile(`<[A-Z]>`)

// generate takes only the first two rules, which must end, below the given depth.
func (g grammar) generate(r *rand.Rand, symbol byte, depth int) string {
	rules := g[symbol]
	if depth <= 0 {
		rules = rules[:2]
	}
	return placeholder.ReplaceAllStringFunc(rules[r.IntN(len(rules))], func(match string) string {
		return "(" + g.generate(r, match[1], depth-1) + ")"
	})
}

var expressions = grammar{
	'B': {
		"flag", "tiny > 0", "true", "NULL", "<N> < <N>", "<N> = <N>", "<N> >= <N>", "<S> > <S>", "<B> AND <B> AND <B>",
		"<B> OR <B>", "NOT <B>", "<N> IS NULL", "<B> IS TRUE", "<N> IS DISTINCT FROM <N>", "<N> IN (0, 1, NULL)",
		"<S> IN ('', 'a', 'b')", "<S> LIKE '%a_%'", "<S> ILIKE <S>", "list < [1]", "tiny <> 0 AND 100 // tiny > 1",
	},
	'N': {
		"tiny", "small", "i", "big", "f", "d", "price", "wide", "2", "0.5", "NULL::INT", "<N> + <N>", "<N> - <N>",
		"<N> * <N>", "<N> / <N>", "<N> % <N>", "-<N>", "round(<N>, 1)", "floor(<N>)", "length(<S>)", "year(ts)",
		"CASE WHEN <B> THEN <N> WHEN <B> THEN <N> ELSE <N> END", "coalesce(<N>, <N>, <N>)", "nullif(<N>, <N>)",
		"TRY_CAST(<N> AS TINYINT)", "list[tiny]", "[<N>, <N>][-1]", "(point).x", "day - ts::DATE",
		"CASE WHEN i <> 0 THEN 7 % i END", "100 // length(<S>)", "(list::DOUBLE[])[1]",
	},
	'S': {
		"s", "s2", "'a'", "upper(<S>)", "<S> || <S>", "concat(<S>, <N>)", "substring(<S>, tiny, 2)", "trim(<S>, 'a')",
		"CASE WHEN <B> THEN <S> ELSE 'x' END", "coalesce(<S>, <S>)", "<N>::VARCHAR", "pairs[<B>]",
		"map(1, <S>, 2, <S>)[2]", "ROW(<N>, <S>)[2]", "nullif(<S>, '')",
	},
}

// evalRow is the model: it walks the tree for one row, skips what SQL skips, and
// applies each function to constants.
func evalRow(e expr.Expr, b *vector.Batch, row int) (value types.Value, err error) {
	c, ok := e.(*expr.Call)
	if column, isColumn := e.(*expr.Column); isColumn {
		return b.Columns[column.ID].Value(row), nil
	} else if !ok {
		return expr.Value(e)
	}
	values := make([]types.Value, len(c.Args))
	for i := 0; i < len(c.Args); i++ {
		if value, err = evalRow(c.Args[i], b, row); err != nil {
			return nil, err
		}
		switch values[i] = value; {
		case c.Name == "and" && value == false, c.Name == "or" && value == true, c.Name == "coalesce" && value != nil,
			c.Name == "case" && (i%2 == 1 || i == len(c.Args)-1):
			return value, nil
		case c.Name == "case" && value != true:
			i++
		}
	}
	applied := *c
	applied.Args = nil
	for i, arg := range c.Args {
		applied.Args = append(applied.Args, expr.NewConstant(values[i], arg.Type()))
	}
	return expr.Value(&applied)
}

// A batch fails exactly if one of its rows does, and else has its rows' values.
func TestBatchesAgreeWithRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var batches []*vector.Batch
	for _, rows := range []int{1, 2, 3, 5, 9, 17, 30, 40, 70} {
		batches = append(batches, randomBatch(r, rows), randomBatch(r, rows))
	}
	compared := 0
	for range 1200 {
		text := expressions.generate(r, "BNS"[r.IntN(3)], 1+r.IntN(3))
		e, err := bind(t, text)
		if err != nil {
			continue
		}
		evaluator := compile(e)
		for _, pick := range []int{r.IntN(len(batches)), r.IntN(len(batches))} {
			// The second time finds the dictionary cached and the fallbacks chosen.
			compared += checkBatch(t, e, evaluator, batches[pick], 2)
		}
	}
	if compared < 20_000 {
		t.Errorf("only %d rows were compared", compared)
	}
}

func checkBatch(t *testing.T, e expr.Expr, evaluator *expr.Evaluator, b *vector.Batch, times int) (compared int) {
	t.Helper()
	want := make([]types.Value, b.Len)
	var wantErr error
	for row := 0; row < b.Len && wantErr == nil; row++ {
		want[row], wantErr = evalRow(e, b, row)
	}
	for range times {
		got, err := evaluator.Eval(b)
		if (err == nil) != (wantErr == nil) || err != nil && fault.KindOf(err) != fault.Invalid {
			t.Fatalf("%s: got error %v, want %v", e, err, wantErr)
		}
		if err != nil {
			return 0
		}
		if got.Len != b.Len || !got.Type.Equal(e.Type()) {
			t.Fatalf("%s: got %d rows of %s, want %d of %s", e, got.Len, got.Type, b.Len, e.Type())
		}
		for row, value := range want {
			if !vectortest.Same(got.Value(row), value) {
				t.Fatalf("%s: row %d is %v, want %v", e, row, got.Value(row), value)
			}
		}
	}
	if e.Type().Kind == types.Boolean {
		rows := must(evaluator.Select(b))
		for row, value := range want {
			if _, selected := slices.BinarySearch(rows, int32(row)); selected != (value == true) {
				t.Fatalf("%s: row %d is %v, but Select gives %v", e, row, value, rows)
			}
		}
	}
	return b.Len
}

// operand is a random column or constant, and its value in each row.
type operand struct {
	expr   expr.Expr
	column *vector.Vector
}

func randomOperand(r *rand.Rand, id expr.ColumnID, t *types.Type, rows int, constant bool) operand {
	column := vectortest.Column(r, t, rows)
	if constant {
		value := column.Value(0)
		return operand{expr.NewConstant(value, t), vector.Of(t, slices.Repeat([]types.Value{value}, rows)...)}
	}
	return operand{expr.NewColumn(id, "c", t), column}
}

// evalPair applies an operator to two random operands, of which one may be constant.
func evalPair(r *rand.Rand, op string, ta, tb *types.Type, rows int) (a, b, result *vector.Vector, typ *types.Type) {
	form := r.IntN(3)
	x, y := randomOperand(r, 0, ta, rows, form == 0), randomOperand(r, 1, tb, rows, form == 1)
	e := must(expr.NewCall(op, x.expr, y.expr))
	batch := &vector.Batch{Len: rows, Columns: []*vector.Vector{x.column, y.column}}
	result, _ = expr.Compile(e, []expr.ColumnID{0, 1}).Eval(batch)
	return x.column, y.column, result, e.Type()
}

var exactTypes = []*types.Type{
	types.TinyIntType, types.SmallIntType, types.IntType, types.BigIntType, types.DecimalOf(4, 1), types.DecimalOf(9, 2),
	types.DecimalOf(18, 0), types.DecimalOf(18, 9), types.DecimalOf(25, 3), types.DecimalOf(38, 9),
}

// exactResult is the model of arithmetic; nil stands for an error.
func exactResult(op string, x, y *big.Rat, t *types.Type) types.Value {
	result := new(big.Rat)
	switch {
	case op == "*":
		return vectortest.Exact(t, result.Mul(x, y))
	case vectortest.Exact(t, x) == nil || vectortest.Exact(t, y) == nil: // the cast of an operand
		return nil
	case op == "+":
		return vectortest.Exact(t, result.Add(x, y))
	case op == "-":
		return vectortest.Exact(t, result.Sub(x, y))
	case y.Sign() == 0:
		return nil
	}
	result.Quo(x, y)
	result.SetInt(new(big.Int).Quo(result.Num(), result.Denom()))
	if op == "%" {
		result.Sub(x, result.Mul(result, y))
	}
	return vectortest.Exact(t, result)
}

func TestArithmeticIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		ta, tb := exactTypes[r.IntN(len(exactTypes))], exactTypes[r.IntN(len(exactTypes))]
		op := []string{"+", "-", "*", "%", "//"}[r.IntN(4+types.Bit(ta.IsInteger() && tb.IsInteger()))]
		a, b, got, typ := evalPair(r, op, ta, tb, 3)
		fails := false
		for i := range a.Len {
			var want types.Value
			if !a.IsNull(i) && !b.IsNull(i) {
				want = exactResult(op, vectortest.Rat(ta, a.Value(i)), vectortest.Rat(tb, b.Value(i)), typ)
				fails = fails || want == nil
			}
			if got != nil && got.Value(i) != want {
				t.Fatalf("%v (%s) %s %v (%s) = %v, want %v", a.Value(i), ta, op, b.Value(i), tb, got.Value(i), want)
			}
		}
		if fails != (got == nil) {
			t.Fatalf("%s %s %s: fails is %t, want %t", ta, op, tb, got == nil, fails)
		}
	}
}

func TestComparisonsFollowTheOrderOfValues(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	answers := map[string][3]bool{ // for less, equal and greater
		"=": {1: true}, "<>": {0: true, 2: true}, "<": {0: true}, "<=": {0: true, 1: true}, ">": {2: true},
		">=": {1: true, 2: true},
	}
	for _, op := range slices.Sorted(maps.Keys(answers)) {
		for range 1000 {
			ta := vectortest.Scalars[r.IntN(len(vectortest.Scalars))]
			tb, compare := ta, types.Compare
			if r.IntN(3) == 0 {
				ta, tb = exactTypes[r.IntN(len(exactTypes))], exactTypes[r.IntN(len(exactTypes))]
				compare = func(x, y types.Value) int { return vectortest.Rat(ta, x).Cmp(vectortest.Rat(tb, y)) }
			}
			a, b, got, _ := evalPair(r, op, ta, tb, 20)
			for i := range a.Len {
				var want types.Value
				if !a.IsNull(i) && !b.IsNull(i) {
					want = answers[op][1+compare(a.Value(i), b.Value(i))]
				}
				if got.Value(i) != want {
					t.Fatalf("%v (%s) %s %v (%s) is %v", a.Value(i), ta, op, b.Value(i), tb, got.Value(i))
				}
			}
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	word := func(longest int, alphabet ...string) string {
		var text strings.Builder
		for range r.IntN(longest) {
			text.WriteString(alphabet[r.IntN(len(alphabet))])
		}
		return text.String()
	}
	translate := strings.NewReplacer("!%", "%", "%", ".*", "_", ".")
	for i := range 1500 {
		pattern := word(7, "a", "é", "_", "%", "%", "!%")
		texts := vector.New(types.StringType)
		for range 20 {
			texts.AppendValue(word(7, "a", "a", "é", "%"))
		}
		if i%20 == 0 { // longer than a word of the search's state
			pattern = "%é" + strings.Repeat("_", 60+r.IntN(10)) + "é%"
			texts.AppendValue(word(100, "a", "a", "a", "é"))
		}
		e := must(expr.NewCall("like", expr.NewColumn(0, "s", texts.Type), expr.Text(pattern), expr.Text("!")))
		got := must(expr.Compile(e, []expr.ColumnID{0}).Eval(&vector.Batch{Len: texts.Len, Columns: []*vector.Vector{texts}}))
		model := regexp.MustCompile("^" + translate.Replace(pattern) + "$")
		for row := range texts.Len {
			if got.Value(row) != model.Match(texts.Bytes(row)) {
				t.Fatalf("%q LIKE %q is %v", texts.Bytes(row), pattern, got.Value(row))
			}
		}
	}
}

func TestLongExpressions(t *testing.T) {
	numbers := vector.New(types.IntType)
	for i := range vector.BatchRows {
		numbers.AppendValue(int64(i))
	}
	column := expr.NewColumn(0, "i", numbers.Type)
	members, tests := []expr.Expr{column}, []expr.Expr{}
	for i := range 100_000 {
		members = append(members, must(expr.Number(strconv.Itoa(8*i))))
	}
	for _, member := range members[1 : 1+numbers.Len/8] {
		tests = append(tests, must(expr.NewCall("=", column, member)))
	}
	for _, e := range []expr.Expr{must(expr.NewCall("in", members...)), must(expr.NewCall("or", tests...))} {
		rows := must(expr.Compile(e, []expr.ColumnID{0}).Select(&vector.Batch{Len: numbers.Len, Columns: []*vector.Vector{numbers}}))
		if len(rows) != numbers.Len/8 || slices.ContainsFunc(rows, func(row int32) bool { return row%8 != 0 }) {
			t.Errorf("%.40s selects %d rows, want every eighth", e, len(rows))
		}
	}
}

func TestLimits(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("nullif(", 40) + "i" + strings.Repeat(", 1)", 40),
		"'a' LIKE '%" + strings.Repeat("_", 2000) + "%'",
	} {
		e, err := bind(t, text)
		if err == nil {
			_, err = expr.Value(e)
		}
		if fault.KindOf(err) != fault.Limit {
			t.Errorf("%.40s: got %v, want a limit", text, err)
		}
	}
}

func TestEvaluationAllocatesNothing(t *testing.T) {
	b := randomBatch(rand.New(rand.NewPCG(5, 5)), 500)
	for _, text := range []string{
		"price * (1 - price) * (1 + 0.5) > 5 AND s LIKE '%a_b%' OR i IN (1, 2, 3)",
		"CASE WHEN tiny <> 0 THEN 1000 // tiny ELSE year(ts) END",
		"concat(upper(s), d, wide, ts) > coalesce(s2, 'a')",
		"TRY_CAST(price::VARCHAR AS INT) + list[1]::BIGINT",
	} {
		evaluator := compile(mustBind(t, text))
		must(evaluator.Eval(b))
		if allocations := testing.AllocsPerRun(3, func() { must(evaluator.Eval(b)) }); allocations > 0 {
			t.Errorf("%s: %v allocations for a batch", text, allocations)
		}
	}
}

func TestTextFunctionKeepsItsDictionary(t *testing.T) {
	dict := vector.Of(types.StringType, "a", "b")
	column := &vector.Vector{Type: dict.Type, Len: 3, Dict: dict, Data: vector.AsBytes([]int32{1, 0, 1})}
	b := &vector.Batch{Len: 3, Columns: []*vector.Vector{column}}
	evaluator := expr.Compile(must(expr.NewCall("upper", expr.NewColumn(0, "s", dict.Type))), []expr.ColumnID{0})
	first := must(evaluator.Eval(b)).Dict
	if again := must(evaluator.Eval(b)); first == nil || again.Dict != first || again.Value(0) != "B" {
		t.Errorf("got dictionaries %p and %p, and %v", first, again.Dict, again.Value(0))
	}
	column.Dict = vector.Of(types.StringType, "c", "d")
	if got := must(evaluator.Eval(b)).Value(0); got != "D" || first.Value(1) != "B" {
		t.Errorf("a new dictionary gives %v, and leaves %v in the old results", got, first.Value(1))
	}
}

func TestBlobReferences(t *testing.T) {
	descriptor := blob.Descriptor{URI: "/w/t/data.blob", Offset: 4, Length: 1 << 33}
	b := &vector.Batch{Len: 2, Columns: make([]*vector.Vector, len(table))}
	images := vector.Of(types.BlobType, nil)
	blob.AppendRecord(images, descriptor)
	b.Columns[len(table)-1] = images
	for text, want := range map[string]types.Value{
		"length(image)": descriptor.Length, "blob_descriptor(image)": string(descriptor.Append(nil)),
	} {
		if got := must(compile(mustBind(t, text)).Eval(b)); !got.IsNull(0) || got.Value(1) != want {
			t.Errorf("%s gives %v and %v, want NULL and %v", text, got.Value(0), got.Value(1), want)
		}
	}
}

func TestAssign(t *testing.T) {
	short := &types.Type{Kind: types.VarChar, Length: 2}
	for _, c := range []struct {
		text string
		to   *types.Type
		want string
	}{
		{"'éé'", short, "éé"},
		{"123", short, "'123' is too long for VARCHAR(2)"},
		{"['a', 'abc']", types.ArrayOf(short), "'abc' is too long for VARCHAR(2)"},
		{"X'000102'", &types.Type{Kind: types.Binary, Length: 2}, `'\x00\x01\x02' is too long for BINARY(2)`},
		{"'1.25'", types.DecimalOf(3, 1), "1.3"},
		{"300", types.TinyIntType, "cannot cast 300 to TINYINT"},
	} {
		value, err := expr.Value(must(expr.Assign(mustBind(t, c.text), c.to)))
		got := types.Format(c.to, value)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s into %s: got %s, want %s", c.text, c.to, got, c.want)
		}
	}
	if _, err := expr.Value(must(expr.Assign(expr.Text("\xff"), types.StringType))); fault.KindOf(err) != fault.Invalid {
		t.Errorf("text that is not UTF-8: got %v", err)
	}
}

func TestTransformAndFold(t *testing.T) {
	e := mustBind(t, "i + 1 > big AND flag")
	five := expr.NewConstant(int64(5), types.IntType)
	replaced := expr.Fold(expr.Transform(e, func(e expr.Expr) expr.Expr {
		if e.String() == "i" {
			return five
		}
		return nil
	}))
	if got := replaced.String(); got != "(6 > big) AND flag" {
		t.Errorf("got %s", got)
	}
	if !expr.Equal(e, mustBind(t, "(i + 1 > big) AND flag")) || expr.Equal(e, replaced) {
		t.Errorf("the original became %s", e)
	}
	if got := expr.Columns(expr.Conjuncts(e)[0]); !slices.Equal(got, []expr.ColumnID{3, 4}) {
		t.Errorf("got columns %v", got)
	}
}

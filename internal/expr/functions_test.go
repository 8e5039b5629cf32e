package expr_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// The files' cases have only constants. Each is run again with each argument as a
// column that has a NULL and starts inside its buffers.
func TestColumnsGiveWhatConstantsGive(t *testing.T) {
	compared := 0
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "eval" && d.Expected != "error\n" {
				name, args := outermostCall(d.Input)
				for i := range args {
					compared += compareWithColumn(t, name, args, i)
				}
			}
			return d.Expected
		})
	})
	if compared < 2000 {
		t.Errorf("only %d calls were compared", compared)
	}
}

func outermostCall(text string) (name string, args []expr.Expr) {
	statement, _, _ := sql.Parse("SELECT " + text)
	var nodes []sql.Expr
	switch n := statement.(*sql.Query).Body.(*sql.Select).Items[0].Expr.(type) {
	case *sql.Call:
		name, nodes = n.Name, n.Args
	case *sql.Binary:
		name, nodes = strings.ToLower(string(n.Op)), []sql.Expr{n.Left, n.Right}
	}
	for _, node := range nodes {
		args = append(args, bindNode(node))
	}
	return name, args
}

// compareWithColumn returns 0 if the argument must be a constant, or as one has another type.
func compareWithColumn(t *testing.T, name string, args []expr.Expr, i int) int {
	constant, ok := args[i].(*expr.Constant)
	if !ok || len(expr.Columns(args...)) > 0 {
		return 0
	}
	with := func(arg expr.Expr) (expr.Expr, error) {
		return expr.NewCall(name, slices.Concat(args[:i], []expr.Expr{arg}, args[i+1:])...)
	}
	call, err := with(expr.NewColumn(0, "c", constant.Type()))
	folded := must(with(constant))
	if err != nil || !call.Type().Equal(folded.Type()) {
		return 0
	}
	values := []types.Value{constant.Value, constant.Value, nil, constant.Value}
	batch := &vector.Batch{Len: 3, Columns: []*vector.Vector{vector.Of(constant.Type(), values...).Slice(1, 4)}}
	got, err := expr.Compile(call, []expr.ColumnID{0}).Eval(batch)
	for row, value := range values[1:] {
		want, wantErr := expr.Value(expr.Transform(call, func(e expr.Expr) expr.Expr {
			if _, ok := e.(*expr.Column); ok {
				return expr.NewConstant(value, e.Type())
			}
			return nil
		}))
		if wantErr != nil && err != nil {
			return 1
		}
		if err == nil && (wantErr != nil || types.Format(call.Type(), got.Value(row)) != types.Format(call.Type(), want)) {
			t.Errorf("%s is %v for c = %v, want %v (%v)", call, got.Value(row), value, want, wantErr)
		}
	}
	if err != nil {
		t.Errorf("%s for c = %s: %v", call, constant, err)
	}
	return 1
}

func TestCanFail(t *testing.T) {
	for want, texts := range map[bool][]string{
		false: {"i = big", "s LIKE '%a_'", "year(day) IN (1, 2)", "price * (1 - price)", "i % 2", "i::DOUBLE", "day < ts",
			"TRY_CAST(s AS INT)", "substring(lower(s), 1, 2)", "regexp_matches(s, 'a')", "list[i]", "random()"},
		true: {"i + 1", "i / big", "i // -1", "wide + wide", "s LIKE s2", "s LIKE 'a!' ESCAPE '!'", "big::INT", "s::DATE IS NULL",
			"regexp_matches(s, s2)", "day + INTERVAL 1 DAY", "s ->> 'a'", "lpad(s, i, s2)", "coalesce(1, i + 1)"},
	} {
		for _, text := range texts {
			if expr.CanFail(mustBind(t, text)) != want {
				t.Errorf("CanFail(%s) is not %v", text, want)
			}
		}
	}
}

func TestVolatileCallsAreNeitherFoldedNorEqual(t *testing.T) {
	for _, text := range []string{"random() + 1", "uuid()"} {
		e := mustBind(t, text)
		if folded := expr.Fold(e); !expr.Volatile(folded) || !expr.Equal(e, folded) || expr.Equal(e, mustBind(t, text)) {
			t.Errorf("%s is folded, or equals another call", text)
		}
		if v := must(compile(e).Eval(&vector.Batch{Len: 2})); v.Value(0) == v.Value(1) {
			t.Errorf("%s gave %v twice", text, v.Value(0))
		}
	}
	if expr.Volatile(mustBind(t, "i + pi()")) {
		t.Error("pi() is volatile")
	}
}

func isColumnI(id expr.ColumnID) bool { return table[id].Name == "i" }

func TestRejectsNulls(t *testing.T) {
	for _, text := range []string{"i + 1 > big", "i IS NOT NULL", "flag AND i = 1", "i = 1 OR i > big", "i NOT IN (1, big)",
		"(i > 0) IS TRUE", "CASE WHEN flag THEN i > 0 END", "NOT (i = 1 OR flag)"} {
		if !expr.RejectsNulls(mustBind(t, text), isColumnI) {
			t.Errorf("%s is not seen to reject NULLs", text)
		}
	}
}

// Whatever RejectsNulls claims must hold for each value of the other column.
func TestRejectsNullsIsSound(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	forms := []string{"i > 0", "flag", "NULL::BOOLEAN", "concat(i) = ''", "greatest(i, 1) = 1", "NOT @", "@ AND @", "@ OR @",
		"@ IS NULL", "@ IS TRUE", "@ IS FALSE", "@ = @", "@ IS DISTINCT FROM @", "coalesce(@, @)", "if(@, @, @)"}
	for range 3000 {
		text := "@"
		for choices := len(forms); strings.Contains(text, "@"); {
			if len(text) > 40 {
				choices = 5
			}
			text = strings.Replace(text, "@", "("+forms[random.IntN(choices)]+")", 1)
		}
		if e := mustBind(t, text); expr.RejectsNulls(e, isColumnI) {
			batch := &vector.Batch{Len: 3, Columns: []*vector.Vector{
				vector.Of(types.BooleanType, true, false, nil), nil, nil, vector.Of(types.IntType, nil, nil, nil),
			}}
			if rows := must(compile(e).Select(batch)); len(rows) > 0 {
				t.Fatalf("%s is true although i is NULL", text)
			}
		}
	}
}

func TestContextGivesTheStatementsValues(t *testing.T) {
	context := expr.Context{Now: time.Date(1969, 12, 31, 23, 0, 1, 5e8, time.FixedZone("", -3600*3)), Catalog: "c", Database: "d"}
	for name, want := range map[string]string{
		"now": "'1970-01-01 02:00:01.5+00'", "localtimestamp": "'1970-01-01 02:00:01.5'", "current_date": "'1970-01-01'",
		"current_time": "'02:00:01.5'", "current_catalog": "'c'", "current_schema": "'d'",
	} {
		if got := must(context.NewCall(name)).String(); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestVariantPaths(t *testing.T) {
	// {"a": [7, "x"], "b": null}, encoded by hand from Parquet's specification.
	const metadata, array = "\x01\x02\x00\x01\x02ab", "\x03\x02\x00\x02\x04\x0c\x07\x05x"
	const object = "\x02\x02\x00\x01\x00\x09\x0a" + array + "\x00"
	v := expr.NewColumn(0, "v", types.VariantType)
	get := func(name, path string) expr.Expr { return must(expr.NewCall(name, v, expr.Text(path))) }
	for e, want := range map[expr.Expr]string{
		get("json_extract", "$.a"): `[7,"x"]`, get("json_extract_string", "$.a[-1]"): "x", get("json_extract", "/a/0"): "7",
		get("json_extract", "b"): "null", get("json_extract", "$.a[2]"): "NULL", get("json_extract", "$.b.c"): "NULL",
		get("json_keys", "$"): "[a, b]", get("json_array_length", "a"): "2", get("variant_get", "$.c"): "NULL",
		must(expr.Cast(get("variant_get", "$.a[0]"), types.DoubleType, false)): "7.0",
		must(expr.Cast(get("variant_get", "$.a[1]"), types.IntType, true)):     "NULL",
		must(expr.NewCall("to_json", must(expr.NewCall("coalesce", v, v)))):    `{"a":[7,"x"],"b":null}`,
	} {
		column := vector.Of(types.VariantType, nil, []types.Value{object, metadata})
		got, err := expr.Compile(e, []expr.ColumnID{0}).Eval(&vector.Batch{Len: 2, Columns: []*vector.Vector{column}})
		if err != nil || !got.IsNull(0) || types.Format(e.Type(), got.Value(1)) != want {
			t.Errorf("%s is not %s: %v", e, want, err)
		}
	}
	for cut := range len(object) {
		damaged := expr.NewConstant([]types.Value{object[:cut], metadata}, types.VariantType)
		if _, err := expr.Value(must(expr.NewCall("json_extract", damaged, expr.Text("$.a[1]")))); err == nil {
			t.Errorf("the first %d bytes of a VARIANT were read", cut)
		}
	}
}

func TestDistanceOfAVectorColumn(t *testing.T) {
	column := expr.NewColumn(0, "v", types.VectorOf(types.FloatType, 2))
	e := must(expr.NewCall("array_distance", column, mustBind(t, "[1, 1]")))
	vectors := vector.Of(column.Type(), []types.Value{4.0, 5.0}, nil)
	got := must(expr.Compile(e, []expr.ColumnID{0}).Eval(&vector.Batch{Len: 2, Columns: []*vector.Vector{vectors}}))
	if e.Type().Kind != types.Float || got.Value(0) != 5.0 || !got.IsNull(1) {
		t.Errorf("%s gave %v and %v", e, got.Value(0), got.Value(1))
	}
}

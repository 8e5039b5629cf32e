package expr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// table is the columns that the tests' SQL can name. A column's id is its position.
var table = []types.Field{
	{Name: "flag", Type: types.BooleanType}, {Name: "tiny", Type: types.TinyIntType},
	{Name: "small", Type: types.SmallIntType}, {Name: "i", Type: types.IntType}, {Name: "big", Type: types.BigIntType},
	{Name: "f", Type: types.FloatType}, {Name: "d", Type: types.DoubleType},
	{Name: "price", Type: types.DecimalOf(15, 2)}, {Name: "wide", Type: types.DecimalOf(38, 10)},
	{Name: "s", Type: types.StringType}, {Name: "s2", Type: types.StringType}, {Name: "day", Type: types.DateType},
	{Name: "ts", Type: types.TimestampOf(3)}, {Name: "list", Type: types.ArrayOf(types.IntType)},
	{Name: "pairs", Type: types.MapOf(types.BooleanType, types.StringType)},
	{Name: "point", Type: types.RowOf(types.Field{Name: "x", Type: types.BigIntType})},
	{Name: "image", Type: types.BlobType},
}

func fieldOf(id expr.ColumnID) (types.Field, bool) {
	field := table[id]
	field.ID = int(id)
	return field, true
}

func compile(e expr.Expr) *expr.Evaluator {
	layout := make([]expr.ColumnID, len(table))
	for i := range layout {
		layout[i] = expr.ColumnID(i)
	}
	return expr.Compile(e, layout)
}

// bindError carries an error out of the recursion of bindNode.
type bindError struct{ error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(bindError{err})
	}
	return value
}

// bind is the least binder that lets tests be written in SQL.
func bind(t testing.TB, text string) (e expr.Expr, err error) {
	t.Helper()
	statement, _, err := sql.Parse("SELECT " + text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	defer func() {
		if cause := recover(); cause != nil {
			failure, ok := cause.(bindError)
			if !ok {
				panic(cause)
			}
			err = failure.error
		}
	}()
	return bindNode(statement.(*sql.Query).Body.(*sql.Select).Items[0].Expr), nil
}

func mustBind(t testing.TB, text string) expr.Expr {
	t.Helper()
	e, err := bind(t, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

func call(name string, not bool, nodes ...sql.Expr) expr.Expr {
	var args []expr.Expr
	for _, node := range nodes {
		if node != nil {
			args = append(args, bindNode(node))
		}
	}
	e := must(expr.NewCall(strings.ToLower(name), args...))
	if not {
		return must(expr.NewCall("not", e))
	}
	return e
}

func bindNode(node sql.Expr) expr.Expr {
	switch n := node.(type) {
	case *sql.Literal:
		return bindLiteral(n)
	case *sql.Param:
		return expr.NewParam(n.Index)
	case *sql.Column:
		id := slices.Index(types.Names(table), n.Name[0].Name)
		return expr.NewColumn(expr.ColumnID(id), table[id].Name, table[id].Type)
	case *sql.Unary:
		return call(string(n.Op), false, n.Operand)
	case *sql.Binary:
		return call(string(n.Op), false, n.Left, n.Right)
	case *sql.Logical:
		return call(string(n.Op), false, n.Operands...)
	case *sql.Is:
		return call("is "+string(n.Test), n.Not, n.Operand)
	case *sql.Between:
		return call("between", n.Not, n.Operand, n.Low, n.High)
	case *sql.InList:
		return call("in", n.Not, append([]sql.Expr{n.Operand}, n.List...)...)
	case *sql.Like:
		return call(map[bool]string{false: "like", true: "ilike"}[n.IgnoreCase], n.Not, n.Operand, n.Pattern, n.Escape)
	case *sql.Case:
		var args []sql.Expr
		for _, when := range n.Whens {
			args = append(args, when.Cond, when.Result)
		}
		return call("case", false, append(args, n.Else)...)
	case *sql.Cast:
		return must(expr.Cast(bindNode(n.Operand), bindType(n.Type), n.Try))
	case *sql.Interval:
		return must(expr.Interval(bindNode(n.Value), n.Unit))
	case *sql.Array:
		return call("array", false, n.Elems...)
	case *sql.Row:
		return call("row", false, n.Fields...)
	case *sql.Subscript:
		return call("subscript", false, n.Operand, n.Index)
	case *sql.FieldAccess:
		return must(expr.NewCall("field", bindNode(n.Operand), expr.Text(n.Field.Name)))
	}
	return call(node.(*sql.Call).Name, false, node.(*sql.Call).Args...)
}

func bindLiteral(l *sql.Literal) expr.Expr {
	switch l.Kind {
	case sql.NullLiteral:
		return expr.NewConstant(nil, types.NullType)
	case sql.BoolLiteral:
		return expr.NewConstant(l.Text == "true", types.BooleanType)
	case sql.StringLiteral:
		return expr.Text(l.Text)
	case sql.BytesLiteral:
		return expr.NewConstant(l.Text, types.BytesType)
	}
	return must(expr.Number(l.Text))
}

func bindType(t *sql.Type) *types.Type {
	switch t.Name {
	case "DECIMAL":
		return types.DecimalOf(t.Params[0], t.Params[1])
	case "TIMESTAMP":
		return types.TimestampOf(append(t.Params, 6)[0])
	case "ARRAY":
		return types.ArrayOf(bindType(t.Elem))
	case "MAP":
		return types.MapOf(bindType(t.Key), bindType(t.Elem))
	case "ROW":
		row := types.RowOf()
		for _, f := range t.Fields {
			row.Fields = append(row.Fields, types.Field{Name: f.Name.Name, Type: bindType(f.Type)})
		}
		return row
	}
	return map[string]*types.Type{
		"BOOLEAN": types.BooleanType, "TINYINT": types.TinyIntType, "INT": types.IntType, "BIGINT": types.BigIntType,
		"FLOAT": types.FloatType, "DOUBLE": types.DoubleType, "VARCHAR": types.StringType, "BYTEA": types.BytesType,
		"BLOB": types.BlobType, "DATE": types.DateType, "TIME": {Kind: types.Time, Precision: 3},
		"INTERVAL": types.IntervalType, "JSON": types.JSONType,
		"TIMESTAMPTZ": {Kind: types.TimestampLTZ, Precision: 6},
	}[t.Name]
}

// TestSQL runs testdata. Each case is one expression, and its command says what
// is shown: eval its value and type, fail its error, bind its tree, params the
// types of its parameters, and push its predicate.
func TestSQL(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			switch d.Cmd {
			case "bind":
				return mustBind(t, d.Input).String()
			case "params":
				return paramTypes(mustBind(t, d.Input))
			case "push":
				return expr.ToPredicate(mustBind(t, d.Input), fieldOf).String()
			}
			var value types.Value
			e, err := bind(t, d.Input)
			if err == nil {
				value, err = expr.Value(e)
			}
			switch {
			case err == nil:
				return types.Format(e.Type(), value) + " :: " + e.Type().String()
			case d.Cmd == "eval" && fault.KindOf(err) == fault.Invalid:
				return "error"
			}
			return err.Error()
		})
	})
}

func paramTypes(e expr.Expr) string {
	var found []string
	expr.Walk(e, func(e expr.Expr) bool {
		if p, ok := e.(*expr.Param); ok {
			found = append(found, p.String()+" "+p.Type().String())
		}
		return true
	})
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ", ")
}

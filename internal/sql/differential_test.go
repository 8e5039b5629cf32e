package sql

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	mysql "github.com/xwb1989/sqlparser"
)

func TestAgreesWithIndependentParser(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for range 5000 {
		text := g.statement()
		if ours, theirs := bothTrees(t, text); ours != theirs {
			t.Fatalf("%s\nours:   %s\ntheirs: %s", text, ours, theirs)
		}
	}
}

// The comparison would be worthless if it could not see where the dialects do differ.
func TestComparisonSeesDifferences(t *testing.T) {
	for _, text := range []string{
		`SELECT a || b FROM t`,
		`SELECT * FROM t WHERE "a" = 1`,
		`SELECT a | b & c FROM t`,
		`SELECT ~a + b FROM t`,
		`INSERT INTO t VALUES ('a\n')`,
	} {
		if ours, theirs := bothTrees(t, text); ours == theirs {
			t.Errorf("%s: both give %s", text, ours)
		}
	}
}

func bothTrees(t *testing.T, text string) (ours, theirs string) {
	t.Helper()
	stmt, _, err := Parse(text)
	if err != nil {
		t.Fatalf("%s\nours: %v", text, err)
	}
	other, err := mysql.Parse(text)
	if err != nil {
		t.Fatalf("%s\ntheirs: %v", text, err)
	}
	return show(stmt), show(theirStatement(other))
}

// The functions below copy a tree of xwb1989/sqlparser into our types, node for node.

func theirStatement(stmt mysql.Statement) Statement {
	insert, ok := stmt.(*mysql.Insert)
	if !ok {
		return theirQuery(stmt.(mysql.SelectStatement))
	}
	node := &Insert{Table: theirName(insert.Table), Columns: each(insert.Columns, theirIdent)}
	if rows, ok := insert.Rows.(mysql.Values); ok {
		node.Source = &Query{Body: &Values{Rows: each(rows, func(row mysql.ValTuple) []Expr { return each(row, theirExpr) })}}
	} else {
		node.Source = theirQuery(insert.Rows.(mysql.SelectStatement))
	}
	return node
}

func each[From, To any](from []From, convert func(From) To) (to []To) {
	for _, item := range from {
		to = append(to, convert(item))
	}
	return to
}

func theirIdent(ident mysql.ColIdent) Ident { return Ident{Name: ident.String()} }

func theirName(table mysql.TableName, more ...string) (name Name) {
	for _, part := range append([]string{table.Qualifier.String(), table.Name.String()}, more...) {
		if part != "" {
			name = append(name, Ident{Name: part})
		}
	}
	return name
}

func theirQuery(stmt mysql.SelectStatement) *Query {
	var (
		node  Query
		order mysql.OrderBy
		limit *mysql.Limit
	)
	switch s := stmt.(type) {
	case *mysql.Select:
		node.Body, order, limit = theirSelect(s), s.OrderBy, s.Limit
	case *mysql.Union:
		node.Body = &SetOp{Op: Union, All: s.Type == mysql.UnionAllStr, Left: theirQuery(s.Left), Right: theirQuery(s.Right)}
		order, limit = s.OrderBy, s.Limit
	}
	node.OrderBy = each(order, func(key *mysql.Order) OrderItem {
		return OrderItem{Expr: theirExpr(key.Expr), Desc: key.Direction == mysql.DescScr}
	})
	if limit != nil {
		node.Limit, node.Offset = theirExpr(limit.Rowcount), theirExpr(limit.Offset)
	}
	return &node
}

func theirSelect(s *mysql.Select) *Select {
	node := &Select{
		Distinct: s.Distinct != "", Items: each(s.SelectExprs, theirItem), From: theirTables(s.From),
		GroupBy: each(s.GroupBy, theirExpr),
	}
	if s.Where != nil {
		node.Where = theirExpr(s.Where.Expr)
	}
	if s.Having != nil {
		node.Having = theirExpr(s.Having.Expr)
	}
	return node
}

func theirItem(item mysql.SelectExpr) SelectItem {
	if star, ok := item.(*mysql.StarExpr); ok {
		return SelectItem{Expr: &Star{Table: theirName(star.TableName)}}
	}
	aliased := item.(*mysql.AliasedExpr)
	return SelectItem{Expr: theirExpr(aliased.Expr), Alias: theirIdent(aliased.As)}
}

func theirTables(tables mysql.TableExprs) TableExpr {
	left := theirTable(tables[0])
	for _, right := range tables[1:] {
		left = &Join{Kind: CrossJoin, Left: left, Right: theirTable(right)}
	}
	return left
}

var theirJoinKinds = map[string]JoinKind{
	mysql.JoinStr: InnerJoin, mysql.LeftJoinStr: LeftJoin, mysql.RightJoinStr: RightJoin,
}

func theirTable(table mysql.TableExpr) TableExpr {
	switch t := table.(type) {
	case *mysql.ParenTableExpr:
		return theirTables(t.Exprs)
	case *mysql.JoinTableExpr:
		kind, natural := strings.CutPrefix(t.Join, "natural ")
		node := &Join{
			Kind: theirJoinKinds[kind], Left: theirTable(t.LeftExpr), Right: theirTable(t.RightExpr), Natural: natural,
			On: theirExpr(t.Condition.On), Using: each(t.Condition.Using, theirIdent),
		}
		if !natural && node.On == nil && node.Using == nil {
			node.Kind = CrossJoin
		}
		return node
	}
	aliased := table.(*mysql.AliasedTableExpr)
	alias := Alias{Name: Ident{Name: aliased.As.String()}}
	if subquery, ok := aliased.Expr.(*mysql.Subquery); ok {
		return &DerivedTable{Query: theirQuery(subquery.Select), Alias: alias}
	}
	return &Table{Name: theirName(aliased.Expr.(mysql.TableName)), Alias: alias}
}

func theirExpr(expr mysql.Expr) Expr {
	switch e := expr.(type) {
	case nil:
		return nil
	case *mysql.ParenExpr:
		return theirExpr(e.Expr)
	case *mysql.NullVal:
		return &Literal{Kind: NullLiteral}
	case mysql.BoolVal:
		return &Literal{Kind: BoolLiteral, Text: fmt.Sprint(bool(e))}
	case *mysql.SQLVal:
		return theirValue(e)
	case *mysql.ColName:
		return &Column{Name: theirName(e.Qualifier, e.Name.String())}
	case *mysql.AndExpr:
		return theirLogical[*mysql.AndExpr](OpAnd, e.Left, e.Right)
	case *mysql.OrExpr:
		return theirLogical[*mysql.OrExpr](OpOr, e.Left, e.Right)
	case *mysql.NotExpr:
		return &Unary{Op: OpNot, Operand: theirExpr(e.Expr)}
	case *mysql.UnaryExpr:
		return &Unary{Op: Op(e.Operator), Operand: theirExpr(e.Expr)}
	case *mysql.BinaryExpr:
		return &Binary{Op: Op(e.Operator), Left: theirExpr(e.Left), Right: theirExpr(e.Right)}
	case *mysql.ComparisonExpr:
		return theirComparison(e)
	case *mysql.RangeCond:
		not := e.Operator == mysql.NotBetweenStr
		return &Between{Operand: theirExpr(e.Left), Not: not, Low: theirExpr(e.From), High: theirExpr(e.To)}
	case *mysql.IsExpr:
		test, not := strings.CutPrefix(strings.TrimPrefix(e.Operator, "is "), "not ")
		return &Is{Operand: theirExpr(e.Expr), Not: not, Test: IsTest(strings.ToUpper(test))}
	case *mysql.CaseExpr:
		whens := each(e.Whens, func(w *mysql.When) When { return When{theirExpr(w.Cond), theirExpr(w.Val)} })
		return &Case{Operand: theirExpr(e.Expr), Whens: whens, Else: theirExpr(e.Else)}
	case *mysql.ConvertExpr:
		return &Cast{Operand: theirExpr(e.Expr), Type: theirType(e.Type)}
	case *mysql.FuncExpr:
		return theirCall(e)
	case mysql.ValTuple:
		return &Row{Fields: each(e, theirExpr)}
	case *mysql.Subquery:
		return &Subquery{Query: theirQuery(e.Select)}
	case *mysql.ExistsExpr:
		return &Exists{Query: theirQuery(e.Subquery.Select)}
	}
	panic(fmt.Sprintf("%T is outside the common subset", expr))
}

// theirLogical makes one node of a left-deep chain of Chain nodes.
func theirLogical[Chain mysql.Expr](op Op, left, right mysql.Expr) Expr {
	operands := []Expr{theirExpr(left)}
	if _, ok := left.(Chain); ok {
		operands = operands[0].(*Logical).Operands
	}
	return &Logical{Op: op, Operands: append(operands, theirExpr(right))}
}

func theirValue(value *mysql.SQLVal) Expr {
	switch text := string(value.Val); {
	case value.Type == mysql.ValArg:
		number, _ := strconv.Atoi(strings.TrimPrefix(text, ":v"))
		return &Param{Index: number - 1}
	case value.Type == mysql.HexVal:
		decoded, _ := value.HexDecode()
		return &Literal{Kind: BytesLiteral, Text: string(decoded)}
	case value.Type == mysql.StrVal:
		return &Literal{Kind: StringLiteral, Text: text}
	case value.Type == mysql.IntVal:
		return &Literal{Kind: IntegerLiteral, Text: text}
	case strings.Contains(text, "e"):
		return &Literal{Kind: FloatLiteral, Text: text}
	default:
		return &Literal{Kind: DecimalLiteral, Text: text}
	}
}

func theirComparison(e *mysql.ComparisonExpr) Expr {
	left := theirExpr(e.Left)
	switch op, not := strings.CutPrefix(e.Operator, "not "); op {
	case mysql.LikeStr:
		return &Like{Operand: left, Not: not, Pattern: theirExpr(e.Right), Escape: theirExpr(e.Escape)}
	case mysql.InStr:
		if subquery, ok := e.Right.(*mysql.Subquery); ok {
			return &InQuery{Operand: left, Not: not, Query: theirQuery(subquery.Select)}
		}
		return &InList{Operand: left, Not: not, List: each(e.Right.(mysql.ValTuple), theirExpr)}
	case mysql.NotEqualStr:
		return &Binary{Op: OpNe, Left: left, Right: theirExpr(e.Right)}
	default:
		return &Binary{Op: Op(op), Left: left, Right: theirExpr(e.Right)}
	}
}

func theirType(t *mysql.ConvertType) *Type {
	node := &Type{Name: strings.ToUpper(t.Type)}
	for _, param := range []*mysql.SQLVal{t.Length, t.Scale} {
		if param != nil {
			n, _ := strconv.Atoi(string(param.Val))
			node.Params = append(node.Params, n)
		}
	}
	return node
}

func theirCall(e *mysql.FuncExpr) Expr {
	node := &Call{Name: e.Name.Lowered(), Distinct: e.Distinct}
	if _, node.Star = e.Exprs[0].(*mysql.StarExpr); !node.Star {
		node.Args = each(e.Exprs, func(arg mysql.SelectExpr) Expr { return theirItem(arg).Expr })
	}
	return node
}

package sql

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// show prints a tree on one line, without positions. It works by reflection, so no field can be left
// out: a node is (Type Field=value ...) with its zero fields omitted, and common ones are shorter.
func show(node any) string {
	switch n := node.(type) {
	case Ident:
		if strings.ContainsAny(n.Name, " .,'\"`()") {
			return strconv.Quote(n.Name)
		}
		return n.Name
	case Name:
		return showAll(n, ".")
	case Option:
		return fmt.Sprintf("%q=%q", n.Key, n.Value)
	case *Literal:
		return showLiteral(n)
	case *Column:
		return show(n.Name)
	case *Param:
		return fmt.Sprintf("$%d", n.Index+1)
	case *Unary:
		return fmt.Sprintf("(%s %s)", n.Op, show(n.Operand))
	case *Binary:
		return fmt.Sprintf("(%s %s %s)", show(n.Left), n.Op, show(n.Right))
	case *Logical:
		return "(" + showAll(n.Operands, " "+string(n.Op)+" ") + ")"
	case string:
		return strconv.Quote(n)
	}
	switch v := reflect.Indirect(reflect.ValueOf(node)); v.Kind() {
	case reflect.Slice:
		return "[" + showAll(node, ", ") + "]"
	case reflect.Struct:
		return showStruct(v)
	default:
		return fmt.Sprint(node)
	}
}

func showLiteral(n *Literal) string {
	switch n.Kind {
	case NullLiteral:
		return "NULL"
	case IntegerLiteral:
		return n.Text
	case StringLiteral:
		return "'" + n.Text + "'"
	case BytesLiteral:
		return fmt.Sprintf("bytes:%q", n.Text)
	}
	return string(n.Kind) + ":" + n.Text
}

func showAll(slice any, separator string) string {
	v := reflect.ValueOf(slice)
	parts := make([]string, v.Len())
	for i := range parts {
		parts[i] = show(v.Index(i).Interface())
	}
	return strings.Join(parts, separator)
}

// wrappers are printed as their main field when they have no other.
var wrappers = map[string]string{
	"Query": "Body", "SelectItem": "Expr", "OrderItem": "Expr", "Table": "Name", "Alias": "Name", "Type": "Name",
}

func showStruct(v reflect.Value) string {
	var fields []string
	for info, field := range v.Fields() {
		switch {
		case field.IsZero() || info.Name == "Pos" || info.Name == "Written":
		case field.Kind() == reflect.Bool:
			fields = append(fields, info.Name)
		default:
			fields = append(fields, info.Name+"="+show(field.Interface()))
		}
	}
	name := v.Type().Name()
	if len(fields) == 1 {
		if value, ok := strings.CutPrefix(fields[0], wrappers[name]+"="); ok {
			return value
		}
	}
	return "(" + strings.Join(append([]string{name}, fields...), " ") + ")"
}

// walk calls visit for each node that has a position, with its depth. A name is no level of its own.
func walk(v reflect.Value, depth int, visit func(node Node, depth int)) {
	switch v.Kind() {
	case reflect.Interface:
		walk(v.Elem(), depth, visit)
	case reflect.Pointer:
		if node, ok := v.Interface().(Node); ok && !v.IsNil() {
			depth++
			visit(node, depth)
		}
		walk(v.Elem(), depth, visit)
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), depth, visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), depth, visit)
		}
	}
}

func depthOf(stmt Statement) int {
	deepest := 0
	walk(reflect.ValueOf(stmt), 0, func(_ Node, depth int) { deepest = max(deepest, depth) })
	return deepest
}

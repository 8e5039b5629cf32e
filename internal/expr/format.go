package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// longestList is the most members of an IN list that String spells out.
const longestList = 10

func (c *Column) String() string { return c.Name }

func (p *Param) String() string { return fmt.Sprintf("$%d", p.Index+1) }

func (c *Constant) String() string {
	if c.Value != nil && c.typ.Find(types.Blob) != nil {
		return "<blob>"
	}
	return types.Literal(c.typ, c.Value)
}

func (c *Call) String() string {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = arg.String()
		if inner, ok := arg.(*Call); ok && isOperator(c.Name) && isOperator(inner.Name) {
			args[i] = "(" + args[i] + ")"
		}
	}
	name := strings.ToUpper(c.Name)
	switch c.Name {
	case "cast", "try_cast", "assign":
		return fmt.Sprintf("%s(%s AS %s)", name, args[0], c.typ.Name())
	case "case":
		return formatCase(args)
	case "subscript":
		return args[0] + "[" + args[1] + "]"
	case "field":
		field, _ := constantText(c.Args[1])
		return args[0] + "." + field
	case "in":
		return args[0] + " IN (" + formatMembers(c.Args[1]) + ")"
	case "not":
		return "NOT " + args[0]
	case "is null", "is true", "is false":
		return args[0] + " " + name
	case "like", "ilike":
		return args[0] + " " + name + " " + strings.Join(args[1:], " ESCAPE ")
	}
	switch {
	case !isOperator(c.Name):
		return c.Name + "(" + strings.Join(args, ", ") + ")"
	case len(args) == 1 && strings.HasPrefix(args[0], "-"): // two minus signs would start a comment
		return name + "(" + args[0] + ")"
	case len(args) == 1:
		return name + args[0]
	}
	return strings.Join(args, " "+name+" ")
}

func isOperator(name string) bool {
	return name[0] < 'a' || name[0] > 'z' || strings.HasPrefix(name, "is ") ||
		slices.Contains([]string{"and", "or", "not", "in", "like", "ilike"}, name)
}

func formatCase(args []string) string {
	var out strings.Builder
	out.WriteString("CASE")
	for ; len(args) > 1; args = args[2:] {
		fmt.Fprintf(&out, " WHEN %s THEN %s", args[0], args[1])
	}
	return out.String() + " ELSE " + args[0] + " END"
}

func formatMembers(e Expr) string {
	list, ok := e.(*Constant)
	if !ok {
		return e.String()
	}
	members := list.Value.([]types.Value)
	var parts []string
	for _, member := range members[:min(len(members), longestList)] {
		parts = append(parts, types.Literal(list.typ.Fields[0].Type, member))
	}
	if len(members) > longestList {
		parts = append(parts, fmt.Sprintf("and %d more", len(members)-longestList))
	}
	return strings.Join(parts, ", ")
}

package planner

import "github.com/flightd/flightd/internal/plan"

// maxTop is the most rows for which keeping only the best beats sorting all.
const maxTop = 1 << 16

// useTopN tells a sort how few of its rows the limit above it takes.
func useTopN(node plan.Node) plan.Node {
	limit, ok := node.(*plan.Limit)
	if !ok || limit.Count == plan.NoLimit || limit.Count > maxTop-limit.Offset {
		return node
	}
	below := limit.Input
	for project, ok := below.(*plan.Project); ok; project, ok = below.(*plan.Project) {
		below = project.Input
	}
	if sort, ok := below.(*plan.Sort); ok {
		sort.Top = int(limit.Offset + limit.Count)
	}
	return node
}

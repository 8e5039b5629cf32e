package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/plan"
)

// dropIdleProjection removes a Project that passes on all its input and no more.
func dropIdleProjection(node plan.Node) plan.Node {
	project, ok := node.(*plan.Project)
	if !ok || len(project.Definitions) != len(project.Input.Columns()) ||
		slices.ContainsFunc(project.Definitions, func(d plan.Definition) bool { return !d.Passes() }) {
		return node
	}
	return project.Input
}

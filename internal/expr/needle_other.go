//go:build !amd64

package expr

// search leaves a literal of exact case to the caller, whose strings.Index is faster.
func (n *needle) search(s string) bool { return n.fold == 0 || n.searchPortably(s) }

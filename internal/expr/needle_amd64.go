package expr

import "unsafe"

func (n *needle) search(s string) bool {
	if places := len(s) - n.length + 1; places >= 16 {
		return searchBlocks(unsafe.StringData(s), places, n)
	}
	return n.searchPortably(s)
}

// searchBlocks tries 16 places at a time, of at least 16.
//
//go:noescape
func searchBlocks(text *byte, places int, n *needle) bool

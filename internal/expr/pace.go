package expr

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// paceBytes is about the most that an expression should make at once. No budget counts its buffers.
	paceBytes = 8 << 20
	// How large values are shows only once some have been made.
	firstRows  = 32
	paceGrowth = 16
)

// pace chooses how many rows an expression takes at once, by the size of its last results.
type pace struct {
	rows, mostRows int
	isWatching     bool
	made           int64 // bytes, from the rows at hand
}

// watch returns n, with its results counted if their size can vary.
func (p *pace) watch(n node, t *types.Type) node {
	if t.Layout().Width() > 0 {
		return n
	}
	p.isWatching = true
	return watchedNode{n, p}
}

// start follows all calls of watch.
func (p *pace) start(mostRows int) {
	if p.rows, p.mostRows = mostRows, mostRows; p.isWatching {
		p.rows = min(mostRows, firstRows)
	}
}

func (p *pace) eval(root node, b *vector.Batch) (*vector.Vector, error) {
	p.made = 0
	v, err := root.eval(b)
	if p.isWatching {
		fitting := paceBytes * int64(b.Len) / max(1, p.made)
		p.rows = int(max(1, min(fitting, int64(p.mostRows), int64(max(p.rows, paceGrowth*b.Len)))))
	}
	return v, err
}

type watchedNode struct {
	node
	pace *pace
}

func (n watchedNode) eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := n.node.eval(b)
	if err != nil {
		return nil, err
	}
	if n.pace.made += bytesHeld(v); v.Dict != nil { // whoever keeps the rows spells them out
		n.pace.made += bytesHeld(v.Dict) * int64(v.Len) / int64(max(1, v.Dict.Len))
	}
	return v, nil
}

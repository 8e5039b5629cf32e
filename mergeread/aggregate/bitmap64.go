package aggregate

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A bitmap64 is Java's Roaring64Bitmap, whose bytes are not the portable 64-bit format. They hold a radix tree
// over the high six bytes of the numbers, in preorder, and then an array of the containers for the low two bytes,
// which the tree's leaves name by position. Here each container is a bitmap of its own.
//
// The same set has many encodings, by the order in which Java met its containers. Ours is that of ascending order.
type bitmap64 map[string]*roaring.Bitmap

const highBytes = 6

// The nodes of the tree, named after the most children they hold.
const (
	node4 = iota
	node16
	node48
	node256
	leafNode
)

var (
	nodeCapacities = [...]int{node4: 4, node16: 16, node48: 48, node256: 256}
	nodeBodySizes  = [...]int{node4: 4, node16: 16, node48: 256, node256: 32}
)

// The containers.
const (
	runContainer = iota
	bitmapContainer
	arrayContainer

	maxArrayContainer = 4096 // numbers
	bitmapBytes       = 8192
)

// How a portable 32-bit bitmap with one container, of key 0, starts. Its cardinality less one follows, and then,
// without runs, the container's offset.
const (
	portableRunHead   = "\x3b\x30\x00\x00\x01\x00\x00"
	portablePlainHead = "\x3a\x30\x00\x00\x01\x00\x00\x00\x00\x00"
	portableOffset    = "\x10\x00\x00\x00"
)

var (
	le             = binary.LittleEndian
	errBadBitmap64 = errors.New("not a Roaring64Bitmap")
)

func uniteBitmaps64(sets [][]byte) ([]byte, error) {
	united := bitmap64{}
	for _, set := range sets {
		if err := united.add(set); err != nil {
			return nil, err
		}
	}
	return united.encode()
}

// add adds the numbers of a serialised bitmap.
func (b bitmap64) add(data []byte) error {
	r := &bitmap64Reader{rest: data, leaves: map[int]string{}}
	if r.uint(1) != 0 { // not empty
		r.take(8) // the number of leaves
		r.node(0)
		if r.uint(4) != 1 { // Java starts a second array after 2^31 containers
			return errBadBitmap64
		}
		r.take(1)
		for at, count := 0, r.uint(4); at < count && !r.bad; at++ {
			if r.uint(1) != 0 { // the slot is in use
				b.put(r.leaves[at], r.container())
				delete(r.leaves, at)
			}
		}
	}
	if r.bad || len(r.leaves) > 0 {
		return errBadBitmap64
	}
	return nil
}

func (b bitmap64) put(high string, container *roaring.Bitmap) {
	switch {
	case high == "" || container == nil:
	case b[high] == nil:
		b[high] = container
	default:
		b[high].Or(container)
	}
}

type bitmap64Reader struct {
	rest   []byte
	leaves map[int]string // high bytes by position of the container
	bad    bool
}

func (r *bitmap64Reader) take(n int) []byte {
	if r.bad = r.bad || n < 0 || n > len(r.rest); r.bad {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *bitmap64Reader) uint(size int) int {
	var word [8]byte
	copy(word[:], r.take(size))
	return int(le.Uint64(word[:]))
}

// node collects the leaves under a node. They hold their whole keys, so the inner nodes can be skipped.
func (r *bitmap64Reader) node(depth int) {
	kind, children := r.uint(1), r.uint(2)
	r.take(r.uint(1)) // the prefix
	switch {
	case kind == leafNode:
		high := string(r.take(highBytes))
		r.leaves[r.uint(8)] = high
	case kind > leafNode || depth == highBytes:
		r.bad = true
	default:
		r.take(nodeBodySizes[kind])
		for ; children > 0 && !r.bad; children-- {
			r.node(depth + 1)
		}
	}
}

// container returns nil for one that is empty or bad.
func (r *bitmap64Reader) container() *roaring.Bitmap {
	kind, cardinality := r.uint(1), r.uint(4)
	var portable []byte
	switch {
	case kind == runContainer:
		runs := r.uint(2)
		portable = le.AppendUint16([]byte(portableRunHead), uint16(cardinality-1))
		portable = append(le.AppendUint16(portable, uint16(runs)), r.take(4*runs)...)
	case kind == arrayContainer && cardinality <= maxArrayContainer:
		portable = le.AppendUint16([]byte(portablePlainHead), uint16(cardinality-1))
		portable = append(append(portable, portableOffset...), r.take(2*cardinality)...)
	case kind == bitmapContainer: // may be sparse, unlike a portable one
		words := make([]uint64, bitmapBytes/8)
		for i := range words {
			words[i] = uint64(r.uint(8))
		}
		return roaring.FromDense(words, false)
	default:
		r.bad = true
	}
	if r.bad || cardinality == 0 {
		return nil
	}
	container, err := readBitmap(portable)
	r.bad = err != nil
	return container
}

func (b bitmap64) encode() ([]byte, error) {
	maps.DeleteFunc(b, func(_ string, container *roaring.Bitmap) bool { return container.IsEmpty() })
	if len(b) == 0 {
		return []byte{0}, nil
	}
	highs := slices.Sorted(maps.Keys(b))
	out := appendNode(le.AppendUint64([]byte{1}, uint64(len(highs))), highs, 0, 0)
	const untrimmed = 0xfe
	out = le.AppendUint32(append(le.AppendUint32(out, 1), untrimmed), uint32(len(highs)))
	for _, high := range highs {
		var err error
		if out, err = appendContainer(append(out, 1), b[high]); err != nil {
			return nil, err
		}
	}
	out = le.AppendUint64(out, uint64(len(highs)))
	return le.AppendUint32(le.AppendUint32(out, 0), uint32(len(highs)-1)), nil // where the last container is
}

// appendNode writes the tree over sorted keys that agree on depth bytes, and whose containers start at position.
func appendNode(out []byte, highs []string, depth, position int) []byte {
	if len(highs) == 1 {
		return le.AppendUint64(append(append(out, leafNode, 0, 0, 0), highs[0]...), uint64(position))
	}
	fork := depth
	for highs[0][fork] == highs[len(highs)-1][fork] {
		fork++
	}
	var labels []byte
	var starts []int
	for i, high := range highs {
		if i == 0 || high[fork] != highs[i-1][fork] {
			labels, starts = append(labels, high[fork]), append(starts, i)
		}
	}
	kind, _ := slices.BinarySearch(nodeCapacities[:], len(labels))
	out = append(le.AppendUint16(append(out, byte(kind)), uint16(len(labels))), byte(fork-depth))
	out = append(append(out, highs[0][depth:fork]...), nodeBody(kind, labels)...)
	for i, end := range append(starts[1:], len(highs)) {
		out = appendNode(out, highs[starts[i]:end], fork+1, position+starts[i])
	}
	return out
}

// nodeBody says which byte leads to which child.
func nodeBody(kind int, labels []byte) []byte {
	body := make([]byte, nodeBodySizes[kind])
	if kind == node48 {
		body = slices.Repeat([]byte{0xff}, len(body))
	}
	// Java packs bytes into words from the top and writes the words from the bottom, hence the flipped indexes.
	for child, label := range labels {
		switch kind {
		case node4:
			body[child^3] = label
		case node16:
			body[child^7] = label
		case node48:
			body[label^7] = byte(child)
		default:
			body[label/8] |= 1 << (label % 8)
		}
	}
	return body
}

func appendContainer(out []byte, container *roaring.Bitmap) ([]byte, error) {
	container.RunOptimize()
	portable, err := container.ToBytes()
	if err != nil {
		return nil, err
	}
	cardinality := container.GetCardinality()
	kind, head := byte(arrayContainer), len(portablePlainHead)+2+len(portableOffset)
	if container.HasRunCompression() {
		kind, head = runContainer, len(portableRunHead)+2
	} else if cardinality > maxArrayContainer {
		kind = bitmapContainer
	}
	return append(le.AppendUint32(append(out, kind), uint32(cardinality)), portable[head:]...), nil
}

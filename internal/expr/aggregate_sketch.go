package expr

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	sketchBits      = 12 // a standard error of 1.6%
	sketchRegisters = 1 << sketchBits
	sketchHashes    = sketchRegisters / 8 // so many take as much room as the registers
)

// sketch counts distinct hashes: exactly while they are few, then as a HyperLogLog.
type sketch struct {
	hashes    []uint64 // ascending
	registers *[sketchRegisters]uint8
}

func (s *sketch) size() int64 {
	return int64(8*cap(s.hashes) + sketchRegisters*types.Bit(s.registers != nil))
}

func (s *sketch) raise(hash uint64) {
	register := &s.registers[hash%sketchRegisters]
	*register = max(*register, uint8(1+bits.LeadingZeros64(hash|(sketchRegisters-1))))
}

func (s *sketch) add(hash uint64) {
	if s.registers != nil {
		s.raise(hash)
	} else if i, found := slices.BinarySearch(s.hashes, hash); !found {
		if s.hashes = slices.Insert(s.hashes, i, hash); len(s.hashes) > sketchHashes {
			s.useRegisters()
		}
	}
}

func (s *sketch) useRegisters() {
	hashes := s.hashes
	*s = sketch{registers: new([sketchRegisters]uint8)}
	for _, hash := range hashes {
		s.add(hash)
	}
}

func (s *sketch) merge(other sketch) {
	for _, hash := range other.hashes {
		s.add(hash)
	}
	if other.registers == nil {
		return
	}
	if s.registers == nil {
		s.useRegisters()
	}
	for i, rank := range other.registers {
		s.registers[i] = max(s.registers[i], rank)
	}
}

// estimate is Ertl's, which weighs the empty registers so that it needs no table of biases.
func (s *sketch) estimate() int64 {
	if s.registers == nil {
		return int64(len(s.hashes))
	}
	var counts [64]int
	for _, rank := range s.registers {
		counts[rank]++
	}
	sum, empty := 0.0, float64(counts[0])
	for rank := 1; rank < len(counts); rank++ {
		sum += float64(counts[rank]) / float64(uint64(1)<<rank)
	}
	sum += empty
	for share, weight := empty/sketchRegisters, 1.0; share > 0; weight *= 2 {
		share *= share
		sum += sketchRegisters * share * weight
	}
	return int64(math.Round(sketchRegisters * sketchRegisters / (2 * math.Ln2) / sum))
}

func bindSketch(a *Aggregate) error {
	a.typ, a.newAccumulator = types.BigIntType, func(*Aggregate) Accumulator { return &sketches{} }
	return nil
}

type sketches struct {
	perGroup[sketch]
	keys   vector.Keys
	ints   []int64
	hashes []uint64
	held   int64
}

// hash has no seed, so that every run gives the same answer.
func (s *sketches) hash(v *vector.Vector) []uint64 {
	hashes := vector.Resize(&s.hashes, v.Len)
	if v.Type.Layout().IsInt() {
		for i, n := range v.Int64s(&s.ints) { // SplitMix64
			h := uint64(n+1) * 0x9e3779b97f4a7c15
			h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
			h = (h ^ h>>27) * 0x94d049bb133111eb
			hashes[i] = h ^ h>>31
		}
		return hashes
	}
	encode(&s.keys, v)
	for i := range hashes {
		hashes[i] = xxhash.Sum64(s.keys.At(i))
	}
	return hashes
}

func (s *sketches) Add(groups []int32, rows int, args []*vector.Vector) {
	for i, hash := range s.hash(args[0])[:rows] {
		switch state := &s.states[groupOf(groups, i)]; {
		case args[0].IsNull(i):
		case state.registers != nil:
			state.raise(hash)
		default:
			s.held -= state.size()
			state.add(hash)
			s.held += state.size()
		}
	}
}

func (s *sketches) Merge(other Accumulator, first int, mapping []int32) {
	for i, from := range other.(*sketches).span(first, len(mapping)) {
		state := &s.states[mapping[i]]
		s.held -= state.size()
		state.merge(from)
		s.held += state.size()
	}
}

func (s *sketches) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, state := range s.states[from:to] {
		put(dst, state.estimate())
	}
	return nil
}

func (s *sketches) Size() int64 { return s.perGroup.Size() + s.held }

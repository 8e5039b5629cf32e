package vector

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkGather[T int8 | int16 | int32 | int64](t *testing.T, r *rand.Rand, count int, rows []int32) {
	t.Helper()
	src, got, want := make([]T, count), make([]T, len(rows)+1), make([]T, len(rows)+1)
	for i := range src {
		src[i] = T(r.Uint64())
	}
	gatherEach(want, src, rows)
	if Gather(got, src, rows); !slices.Equal(got, want) {
		t.Fatalf("rows %v of %v: got %v, want %v", rows, src, got, want)
	}
	if slices.IsSorted(rows) && len(slices.Compact(slices.Clone(rows))) == len(rows) {
		if Gather(src, src, rows); !slices.Equal(src[:len(rows)], want[:len(rows)]) {
			t.Fatalf("rows %v, in place: got %v, want %v", rows, src, want)
		}
	}
}

func TestRowKernelsMatchPlainLoops(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 3000 {
		n, share, most := 1+r.IntN(1<<r.IntN(10)), r.Float64()*1.1, r.Int32N(300)
		flags, words, ranks := make([]bool, n), make([]uint64, (n+63)/64), make([]int32, n)
		var set, wantRanks, scattered []int32
		for i := range flags {
			wantRanks, scattered = append(wantRanks, min(int32(len(set)), most)), append(scattered, r.Int32N(most+1))
			if flags[i] = r.Float64() < share; flags[i] {
				set, words[i/64] = append(set, int32(i)), words[i/64]|1<<(i%64)
			}
		}
		want := append([]int32{-1}, set...)
		if a, b := TrueRows([]int32{-1}, flags), SetRows([]int32{-1}, words); !slices.Equal(a, want) || !slices.Equal(b, want) {
			t.Fatalf("TrueRows gave %v and SetRows %v, want %v", a, b, want)
		}
		if Ranks(ranks, flags, most); !slices.Equal(ranks, wantRanks) {
			t.Fatalf("ranks of %v: got %v, want %v", flags, ranks, wantRanks)
		}
		for _, check := range []func(*testing.T, *rand.Rand, int, []int32){checkGather[int8], checkGather[int16], checkGather[int32], checkGather[int64]} {
			check(t, r, n, set)
			check(t, r, int(most)+1, ranks)
			check(t, r, int(most)+1, scattered)
		}
	}
}

func TestGatherReadsNothingOutsideItsSource(t *testing.T) {
	for _, count := range []int{0, 5, 64, 100} {
		for _, outside := range []int32{-1, int32(count)} {
			for _, at := range []int{0, 7} {
				rows := slices.Repeat([]int32{int32(count - 1)}, 2*lanes)
				rows[at] = outside
				func() {
					defer func() {
						if recover() == nil {
							t.Errorf("row %d of %d was read", outside, count)
						}
					}()
					Gather(make([]int32, len(rows)), make([]int32, 200)[50:50+count], rows)
				}()
			}
		}
	}
}

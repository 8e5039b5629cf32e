package codec

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The instructions follow the Linux kernel's description of the format.
var lzoExample = slices.Concat(
	[]byte{17 + 4}, []byte("abcd"),
	[]byte{3<<5 | 3<<2 | 1, 0}, []byte("e"), // 4 bytes from 4 back, and a literal
	[]byte{1 << 2, 0},          // 2 bytes from 2 back
	[]byte{2}, []byte("fghij"), // literals alone
	[]byte{32, 0, 12, 0, 0}, // 300 bytes from 1 back
	[]byte{17, 0, 0},
)

func TestLZO(t *testing.T) {
	want := "abcdabcdedefghij" + strings.Repeat("j", 300)
	dst := make([]byte, len(want))
	if n, err := LZO(dst, lzoExample); err != nil || string(dst[:n]) != want {
		t.Errorf("decoded %q, %v", dst[:n], err)
	}
	if _, err := LZO(dst[1:], lzoExample); err == nil {
		t.Error("decoded into too short a buffer")
	}
	for size := 1; size < len(lzoExample); size++ {
		if _, err := LZO(dst, lzoExample[:size]); err == nil {
			t.Errorf("decoded the first %d bytes", size)
		}
	}
}

func TestDamagedLZOStaysInItsBuffer(t *testing.T) {
	r, dst := rand.New(rand.NewPCG(1, 0)), make([]byte, 400)
	for range 5000 {
		src := bytes.Clone(lzoExample)
		src[r.IntN(len(src))] = byte(r.Uint32())
		if n, _ := LZO(dst, src); n > len(dst) {
			t.Fatalf("%x gave %d bytes", src, n)
		}
	}
}

package codec_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/flightd/flightd/internal/codec"
)

func TestPackedFramesDecodeToTheirInput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var packer codec.Packer
	for _, words := range []int{0, 1, 127, 128, 129, 130, 1000, 8193, 8194, 8195, 8194 + 128, 20_000} {
		for low := range 9 {
			for _, values := range []int{1, 3, 256} { // of each low byte
				src := make([]byte, []int{0, 5, 2000, 70_000}[random.IntN(4)])
				for i := range src {
					src[i] = byte(random.IntN(values))
				}
				prefix, word := len(src), binary.LittleEndian.AppendUint64(nil, random.Uint64())
				for range words {
					for i := range low {
						word[i] = byte(random.IntN(values))
					}
					src = append(src, word...)
				}
				frame := packer.Pack([]byte("kept"), src, words)[len("kept"):]
				got := make([]byte, len(src), len(src)+codec.Slack)
				if n, err := codec.Zstd(got, frame); err != nil || !bytes.Equal(got[:n], src) {
					t.Fatalf("%d bytes, then %d words with %d low bytes of %d values: %v", prefix, words, low, values, err)
				}
				if most := prefix + words*max(low, 1) + 100; words >= 1000 && low <= 5 && len(frame) > most {
					t.Errorf("%d words with %d low bytes take %d bytes, want at most %d", words, low, len(frame), most)
				}
			}
		}
	}
}

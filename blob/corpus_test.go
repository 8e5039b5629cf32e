//go:build interop

package blob

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/corpustest"
)

func readVector(t *testing.T, name string) []byte {
	data, err := os.ReadFile(corpustest.Path(t, "vectors", name))
	must(t, err)
	return data
}

func TestDeltasMatchJava(t *testing.T) {
	for i := range 5 {
		data := readVector(t, fmt.Sprintf("delta_varint_%d.bin", i))
		var want []int64
		var encoded deltas
		for _, word := range strings.Fields(string(readVector(t, fmt.Sprintf("delta_varint_%d.txt", i)))) {
			n, err := strconv.ParseInt(word, 10, 64)
			must(t, err)
			want = append(want, n)
			encoded.add(n)
		}
		if got, err := decodeDeltas(data); err != nil || !slices.Equal(got, want) {
			t.Errorf("vector %d decodes to other numbers, %v", i, err)
		}
		if !bytes.Equal(encoded.data, data) {
			t.Errorf("vector %d encodes to other bytes", i)
		}
	}
}

func TestDescriptorVersion1(t *testing.T) {
	got, err := ParseDescriptor(readVector(t, "blob_descriptor_v1.bin"))
	if want := (Descriptor{URI: "/test/path", Offset: 100, Length: 200}); got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

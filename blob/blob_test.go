package blob

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Bytes that Java Paimon and pypaimon wrote.
var (
	lilyAndAlice = unhex("cf114e58 4c696c79 1400000000000000 c6c93a45 " +
		"cf114e58 416c696365 1500000000000000 15f097ed 2802 02000000 01")
	descriptorOfA = unhex("02 43534544424f4c42 07000000 66696c653a2f61 0400000000000000 0500000000000000")
)

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inline(payloads ...types.Value) *vector.Vector {
	v := vector.New(types.BlobType)
	for _, payload := range payloads {
		if payload == nil {
			v.AppendNulls(1)
		} else {
			AppendInline(v, []byte(payload.(string)))
		}
	}
	return v
}

func encode(t *testing.T, fs storage.FS, v *vector.Vector) ([]byte, error) {
	var file bytes.Buffer
	loader := NewLoader(fs)
	defer loader.Close()
	w := NewWriter(&file, loader)
	for row := range v.Len {
		if err := w.Append(t.Context(), v, row); err != nil {
			return nil, err
		}
	}
	must(t, w.Close())
	if w.Size() != int64(file.Len()) || w.Rows() != int64(v.Len) {
		t.Errorf("the writer counts %d bytes and %d rows, want %d and %d", w.Size(), w.Rows(), file.Len(), v.Len)
	}
	return file.Bytes(), nil
}

// store saves a file and returns references to its rows.
func store(t *testing.T, fs storage.FS, path string, data []byte) (*vector.Vector, error) {
	must(t, fs.Replace(t.Context(), path, data))
	f, err := fs.Open(t.Context(), path)
	must(t, err)
	defer f.Close()
	index, err := ReadIndex(f)
	if err != nil {
		return nil, err
	}
	v := vector.New(types.BlobType)
	for row := range index.Len() {
		if offset, length := index.At(row); length < 0 {
			v.AppendNulls(1)
		} else {
			AppendRecord(v, Descriptor{URI: fs.URI(path), Offset: offset, Length: length})
		}
	}
	return v, nil
}

func load(t *testing.T, fs storage.FS, src *vector.Vector) ([]types.Value, error) {
	loader := NewLoader(fs)
	defer loader.Close()
	dst := vector.New(types.BlobType)
	err := loader.Load(t.Context(), dst, src)
	var payloads []types.Value
	for row := range dst.Len {
		payloads = append(payloads, dst.Value(row))
	}
	return payloads, err
}

func TestFileMatchesJava(t *testing.T) {
	fs := storagetest.Wrap(storagetest.Local(t, t.TempDir()))
	if got, err := encode(t, fs, inline("Lily", "Alice")); err != nil || !bytes.Equal(got, lilyAndAlice) {
		t.Errorf("wrote %x, %v", got, err)
	}
	refs, err := store(t, fs, "a.blob", lilyAndAlice)
	must(t, err)
	fs.Intercept(nil)
	if got, err := load(t, fs, refs); err != nil || !reflect.DeepEqual(got, []types.Value{"Lily", "Alice"}) {
		t.Errorf("read %q, %v", got, err)
	}
	if ops := fs.Ops(); len(ops) != 2 {
		t.Errorf("adjacent records took more than an open and a read: %v", ops)
	}
}

func TestLoadAndCopyInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	fs := storagetest.Local(t, t.TempDir())
	var payloads []types.Value
	values := vector.New(types.BlobType)
	for file := range 11 {
		part := []types.Value{"", nil, string(descriptorOfA)}
		for range 20 {
			data := make([]byte, r.IntN(1<<r.IntN(19)))
			_, _ = rand.NewChaCha8([32]byte{byte(r.Int())}).Read(data)
			part = append(part, string(data))
		}
		part = append(part, strings.Repeat("x", (file%3)*readSize+file%2))
		data, err := encode(t, fs, inline(part...))
		must(t, err)
		refs, err := store(t, fs, fmt.Sprint(file, ".blob"), data)
		must(t, err)
		values.Append(refs)
		values.Append(inline(part[:5]...))
		payloads = slices.Concat(payloads, part, part[:5])
	}
	for _, jumps := range []float64{0, 0.2, 1} {
		picked, want := vector.New(types.BlobType), []types.Value{}
		for row := 0; len(want) < values.Len; row = (row + 1) % values.Len {
			if r.Float64() < jumps {
				row = r.IntN(values.Len)
			}
			picked.AppendRange(values, row, row+1)
			want = append(want, payloads[row])
			if payload, _ := payloads[row].(string); PayloadSize(values.Bytes(row)) != int64(len(payload)) {
				t.Fatalf("row %d has the wrong size", row)
			}
		}
		if got, err := load(t, fs, picked); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("jumps %v: loaded other payloads, %v", jumps, err)
		}
		copied, err := encode(t, fs, picked)
		if direct, _ := encode(t, fs, inline(want...)); err != nil || !bytes.Equal(copied, direct) {
			t.Errorf("jumps %v: references were not copied as their payloads, %v", jumps, err)
		}
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	fs := storagetest.Local(t, t.TempDir())
	var files [][]byte
	for i := range lilyAndAlice {
		files = append(files, lilyAndAlice[:i])
		for bit := range 8 {
			flipped := slices.Clone(lilyAndAlice)
			flipped[i] ^= 1 << bit
			files = append(files, flipped)
		}
	}
	for _, data := range files {
		var got []types.Value
		refs, err := store(t, fs, "a.blob", data)
		if err == nil {
			got, err = load(t, fs, refs)
			if _, copyErr := encode(t, fs, refs); fault.KindOf(copyErr) != fault.KindOf(err) {
				t.Errorf("%x: loading gives %v, copying %v", data, err, copyErr)
			}
		}
		// A record's magic is a constant and is not read, so damage to it is harmless.
		if fault.KindOf(err) != fault.Corrupt && !reflect.DeepEqual(got, []types.Value{"Lily", "Alice"}) {
			t.Errorf("%x: read %q, %v", data, got, err)
		}
	}
}

func TestBadReferences(t *testing.T) {
	fs := storagetest.Local(t, t.TempDir())
	must(t, fs.Replace(t.Context(), "a.blob", lilyAndAlice))
	for d, want := range map[Descriptor]fault.Kind{
		{fs.URI("a.blob"), 4, 1 << 60}:                     fault.Corrupt,
		{fs.URI("a.blob"), 5, 3}:                           fault.Corrupt,
		{fs.URI("gone.blob"), 4, 4}:                        fault.Corrupt,
		{storagetest.Local(t, t.TempDir()).URI("a"), 4, 4}: fault.Unsupported,
	} {
		v := vector.New(types.BlobType)
		AppendRecord(v, d)
		if _, err := load(t, fs, v); fault.KindOf(err) != want {
			t.Errorf("%v: %v", d, err)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	index, err := locate([]int64{Placeholder, 20, Null, 16}, 36)
	must(t, err)
	if want := (&Index{offsets: []int64{0, 4, 0, 24}, lengths: []int64{-2, 4, -1, 0}}); !reflect.DeepEqual(index, want) {
		t.Errorf("got %v", index)
	}
}

func TestDescriptors(t *testing.T) {
	d := Descriptor{URI: "file:/a", Offset: 4, Length: 5}
	if got, err := ParseDescriptor(descriptorOfA); got != d || err != nil || !bytes.Equal(d.Append(nil), descriptorOfA) {
		t.Errorf("parsed %v, %v; wrote %x", got, err, d.Append(nil))
	}
	bad := [][]byte{
		append(slices.Clone(descriptorOfA), 0), Descriptor{Offset: -1}.Append(nil), Descriptor{Length: -2}.Append(nil),
	}
	for i := range descriptorOfA {
		bad = append(bad, descriptorOfA[:i])
	}
	for _, data := range bad {
		if _, err := ParseDescriptor(data); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%x: %v", data, err)
		}
	}

	src, dst := inline(nil), vector.New(types.BlobType)
	AppendRecord(src, d)
	if err := Describe(dst, src); err != nil || !dst.IsNull(0) || !bytes.Equal(dst.Bytes(1), descriptorOfA) {
		t.Errorf("described %x, %v", dst.Data, err)
	}
	if err := Describe(dst, inline("x")); fault.KindOf(err) != fault.Invalid {
		t.Errorf("describing an inline value: %v", err)
	}
}

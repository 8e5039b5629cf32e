package catalog

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// blobFileBytes has "Lily" at offset 4, a NULL, an empty value at 24, and "Alice" at 40.
func blobFileBytes(t *testing.T) []byte {
	values := vector.New(types.BlobType)
	blob.AppendInline(values, []byte("Lily"))
	values.AppendNulls(1)
	blob.AppendInline(values, nil)
	blob.AppendInline(values, []byte("Alice"))
	var file bytes.Buffer
	w := blob.NewWriter(&file, nil)
	for row := range values.Len {
		if err := w.Append(t.Context(), values, row); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

type blobPlaces struct {
	root  string
	fs    storage.FS
	store *Filesystem
}

// newBlobPlaces puts a sound blob file under every name, so that only the name can refuse it.
func newBlobPlaces(t *testing.T) blobPlaces {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	root, content := t.TempDir(), blobFileBytes(t)
	for _, name := range []string{
		"wh/a.db/open/schema/schema-0", "wh/a.db/open/bucket-0/x.blob", "wh/a.db/open/p=%2F/bucket-0/x.managed.blob",
		"wh/a.db/open/bucket-0/x.parquet", "wh/a.db/open/bucket-0/x.parquet.blobref", "wh/a.db/open/dir.blob/x",
		"wh/a.db/open2/schema/schema-0", "wh/a.db/open2/bucket-0/x.blob", "wh/a.db/none/bucket-0/x.blob",
		"wh/.trash/a.db/open/x.blob", "wh/x.blob", "listed/cat.png", "listed2/x.blob", "allowed/x.blob", "outside/x.blob",
	} {
		check(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		check(os.WriteFile(filepath.Join(root, name), content, 0o644))
	}
	for name, target := range map[string]string{
		"wh/a.db/open/bucket-0/link.blob": "../../open2/bucket-0/x.blob", "wh/a.db/open/bucket-1": "../open2/bucket-0",
		"wh/a.db/open/bucket-0/own.blob": "x.parquet", "wh/a.db/alias": "open2", "listed/link": "../outside/x.blob",
	} {
		check(os.Symlink(target, filepath.Join(root, name)))
	}
	local, err := storage.NewLocal(root + "/wh")
	check(err)
	t.Cleanup(func() { local.Close() })
	fs, err := storage.AllowReading(local, []string{root + "/listed", root + "/listed2", root + "/allowed"})
	check(err)
	return blobPlaces{root, fs, NewFilesystem(fs, cache.New(1<<20), root+"/listed")}
}

var blobReader = &auth.Principal{Grants: []auth.Grant{
	{Database: "a", Table: "open"}, {Database: "a", Table: "none"}, {Database: "a", Table: "alias"},
}}

func TestDescriptorsResolveInsideOneValue(t *testing.T) {
	p := newBlobPlaces(t)
	file, loader := p.root+"/wh/a.db/open/bucket-0/x.blob", blob.NewLoader(p.fs)
	defer loader.Close()
	payloads := map[int64]string{4: "Lily", 24: "", 40: "Alice"}
	for _, uri := range []string{file, "file:" + file, "file://" + file, p.root + "/wh/a.db/open/p=%2F/bucket-0/x.managed.blob"} {
		resolver := For(p.store, blobReader).Blobs()
		for offset := int64(-1); offset < 70; offset++ {
			for _, length := range []int64{-2, -1, 0, 1, 3, 4, 5, 6, 20, 41, 1<<63 - 1} {
				want, isInside, isWhole := "", false, false
				for start, payload := range payloads {
					if from := offset - start; from >= 0 && length >= -1 && max(0, length) <= int64(len(payload))-from {
						if want, isInside = payload[from:], true; length >= 0 {
							want = want[:length]
						}
						isWhole = want == payload
					}
				}
				value, err := resolver.Resolve(t.Context(), blob.Descriptor{URI: uri, Offset: offset, Length: length})
				got := "nothing"
				if err == nil {
					err = loader.Stream(t.Context(), value, func(piece []byte) error { got = string(piece); return nil })
				}
				if isInside && (err != nil || got != want || blob.IsRecord(value) != isWhole) || !isInside && fault.KindOf(err) != fault.Invalid {
					t.Fatalf("%s at %d for %d: got %q, %v; want %q, inside: %t", uri, offset, length, got, err, want, isInside)
				}
			}
		}
	}
}

func TestOtherPlacesAreAllMissing(t *testing.T) {
	p := newBlobPlaces(t)
	resolve := func(user *auth.Principal, uri string) error {
		_, err := For(p.store, user).Blobs().Resolve(t.Context(), blob.Descriptor{URI: uri, Offset: 4, Length: 4})
		return err
	}
	db := p.root + "/wh/a.db"
	hidden, good := db+"/open2/bucket-0/x.blob", db+"/open/bucket-0/x.blob"
	if err := resolve(auth.Everyone, hidden); err != nil { // which also caches its index
		t.Fatal(err)
	}
	answer := func(user *auth.Principal, uri string) string {
		err := resolve(user, uri)
		if fault.KindOf(err) != fault.NotFound {
			t.Fatalf("%q: got %v, want it not found", uri, err)
		}
		return err.Error()[strings.LastIndex(err.Error(), `"`):]
	}
	missing := answer(blobReader, db+"/open/bucket-0/y.blob")
	if got := answer(blobReader, hidden); got != missing {
		t.Errorf("a hidden file gives %q, and a missing one %q", got, missing)
	}
	for _, uri := range []string{
		db + "/open/bucket-0/x.parquet", db + "/open/bucket-0/x.parquet.blobref", db + "/open/schema/schema-0",
		db + "/open/dir.blob", db + "/none/bucket-0/x.blob", db + "/open/" + strings.Repeat("x", 300) + ".blob",
		db + "/open/../open2/bucket-0/x.blob", db + "/open2/../open/bucket-0/x.blob", db + "/open/%2e%2e/open2/bucket-0/x.blob",
		db + "/open/bucket-0/link.blob", db + "/open/bucket-1/x.blob", db + "/open/bucket-0/own.blob", db + "/alias/bucket-0/x.blob",
		db + "/open/bucket-0/x.parquet\x00.blob", db + "/open/bucket-0/x.parquet#.blob", db + "/open/bucket-0/x%2Eblob",
		p.root + "/wh/.trash/a.db/open/x.blob", p.root + "/wh/x.blob", p.root + "/allowed/x.blob", p.root + "/outside/x.blob",
		p.root + "/listed/link", p.root + "/listed/../outside/x.blob", p.root + "/listed2/x.blob", p.root + "/listed",
		"file:/" + good, "file://localhost" + good, "other://" + good, "a.db/open/bucket-0/x.blob", "",
	} {
		for _, user := range []*auth.Principal{blobReader, auth.Everyone} {
			if got := answer(user, uri); got != missing {
				t.Errorf("%q gives %q, and a missing file %q", uri, got, missing)
			}
		}
	}
}

func TestAListedFileIsReadAsItIs(t *testing.T) {
	p := newBlobPlaces(t)
	resolver, size := For(p.store, &auth.Principal{}).Blobs(), int64(len(blobFileBytes(t)))
	d := blob.Descriptor{URI: "file:" + p.root + "/listed/cat.png", Length: -1}
	if value, err := resolver.Resolve(t.Context(), d); err != nil || blob.PayloadSize(value) != size || blob.IsRecord(value) {
		t.Errorf("got %d bytes and %v, want a range of %d", blob.PayloadSize(value), err, size)
	}
	d.Length = size + 1
	if _, err := resolver.Resolve(t.Context(), d); fault.KindOf(err) != fault.Invalid {
		t.Errorf("a range past the end gives %v", err)
	}
}

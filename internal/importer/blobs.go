package importer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// blobSource gives a row for each file, whose content is a reference that outside resolves.
type blobSource struct{ *inputs }

var blobFields = []types.Field{
	{Name: "path", Type: types.StringType},
	{Name: "size", Type: types.BigIntType},
	{Name: "media_type", Type: types.StringType},
	{Name: "content", Type: types.BlobType},
}

func (s *blobSource) names(context.Context) ([]string, error) { return types.Names(blobFields), nil }

func (s *blobSource) settle([]*types.Type) (read []*types.Type, _ error) {
	for _, field := range blobFields {
		read = append(read, field.Type)
	}
	return read, nil
}

func (s *blobSource) read(ctx context.Context, p *plan, sink vector.Sink) error {
	all, c, first, bytes := vector.NewBatch(blobFields), p.newConverter(nil), 0, int64(0)
	for i, f := range s.files {
		head, err := s.head(f)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		all.Columns[0].AppendValue(asText(f.label))
		all.Columns[1].AppendValue(f.size)
		all.Columns[2].AppendValue(mediaType(f.name, head))
		blob.AppendRange(all.Columns[3], blob.Descriptor{URI: fmt.Sprint(outsideScheme, i, ":", filepath.Base(f.name)), Length: f.size})
		all.Len++
		if bytes += f.size; bytes < batchBytes && all.Len < vector.BatchRows && i < len(s.files)-1 {
			continue
		}
		chosen := &vector.Batch{Len: all.Len}
		for _, field := range p.reads() {
			chosen.Columns = append(chosen.Columns, all.Columns[field.ID])
		}
		converted, row, err := c.convert(chosen)
		if err != nil {
			return s.files[first+row].explain(err)
		}
		if err := sink(converted); err != nil {
			return err
		}
		all.Reset()
		first, bytes = i+1, 0
	}
	return nil
}

// asText spells the bytes of a name that are not UTF-8 as %XX.
func asText(name string) string {
	var text strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, "%%%02X", name[0])
		} else {
			text.WriteString(name[:size])
		}
		name = name[size:]
	}
	return text.String()
}

// mediaTypes are those that Go knows only from the machine's own tables, if at all.
var mediaTypes = map[string]string{
	".heic": "image/heic", ".heif": "image/heif", ".mov": "video/quicktime", ".mkv": "video/x-matroska", ".mp4": "video/mp4",
	".m4a": "audio/mp4", ".md": "text/markdown", ".tsv": "text/tab-separated-values", ".jsonl": "application/jsonl",
	".parquet": "application/vnd.apache.parquet",
}

// mediaType trusts the first bytes of an image, whose name is often wrong, and otherwise the extension.
func mediaType(name string, head []byte) string {
	extension, sniffed := strings.ToLower(filepath.Ext(name)), "application/octet-stream"
	if len(head) > 0 {
		sniffed = http.DetectContentType(head)
	}
	found := cmp.Or(mediaTypes[extension], mime.TypeByExtension(extension), sniffed)
	if strings.HasPrefix(sniffed, "image/") && strings.HasPrefix(found, "image/") {
		found = sniffed
	}
	found, _, _ = strings.Cut(found, ";")
	return found
}

// outsideScheme starts the URI of a file, which goes on with its place among the inputs and, for messages, its name.
const outsideScheme = "source:"

// outside is as much of a file system as a blob.Loader uses.
type outside struct {
	storage.FS
	inputs *inputs
}

func (outside) Path(uri string) (string, error) {
	if !strings.HasPrefix(uri, outsideScheme) {
		return "", fs.ErrNotExist
	}
	return uri, nil
}

func (o outside) Open(_ context.Context, uri string) (storage.File, error) {
	place, _, _ := strings.Cut(strings.TrimPrefix(uri, outsideScheme), ":")
	i, err := strconv.Atoi(place)
	if err != nil {
		return nil, err
	}
	open, err := o.inputs.open(o.inputs.files[i])
	if err != nil {
		return nil, o.inputs.files[i].explain(err)
	}
	return open, nil
}

func (o outside) OpenDirect(ctx context.Context, uri string) (storage.File, error) {
	return o.Open(ctx, uri)
}

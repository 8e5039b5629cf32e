package shell

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/web"
)

// speller spells the values of a column for people. The text is not yet escaped.
type speller struct{ actual, shown *types.Type }

func newSpeller(t *types.Type) speller {
	return speller{t, t.Replace(func(t *types.Type) *types.Type {
		if t.Kind == types.Blob {
			return types.StringType
		}
		return t
	})}
}

func (s speller) spell(value types.Value) string {
	if s.actual.HasBlob() {
		value = withLabels(s.actual, value)
	}
	return types.Format(s.shown, value)
}

// withLabels replaces each BLOB in a value by its label.
func withLabels(t *types.Type, value types.Value) types.Value {
	if data, ok := value.(string); ok && t.Kind == types.Blob {
		return blobLabel([]byte(data))
	}
	items, _ := value.([]types.Value)
	for i, item := range items {
		switch t.Kind {
		case types.Array:
			items[i] = withLabels(t.Fields[0].Type, item)
		case types.Row:
			items[i] = withLabels(t.Fields[i].Type, item)
		default:
			items[i] = withLabels(types.RowOf(t.Fields...), item)
		}
	}
	return value
}

// blobLabel gives the media type, if the first bytes tell it, and the size.
func blobLabel(value []byte) string {
	head, size := blob.ParsePreview(value)
	if d, err := blob.ParseDescriptor(head); err == nil && d.Length >= 0 {
		return "<descriptor of " + spellSize(d.Length) + ">"
	}
	mediaType, _, _ := strings.Cut(cmp.Or(web.MediaType(head), http.DetectContentType(head)), ";")
	if mediaType == "text/plain" || mediaType == "application/octet-stream" { // the guesses for bytes without a signature
		return "<" + spellSize(size) + ">"
	}
	return "<" + mediaType + ", " + spellSize(size) + ">"
}

func spellSize(bytes int64) string {
	if bytes < 1024 {
		return count(bytes, "byte")
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for size >= 1023.95 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

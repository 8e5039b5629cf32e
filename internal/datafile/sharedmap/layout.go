package sharedmap

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/fault"
)

// Limits on one column of one file. Paimon's default is at most 256 columns.
const (
	maxColumns        = 1 << 14
	maxDictionarySize = 256 << 20
)

var errLayout = fault.Corruptf("the description of its shredded map is malformed")

// layout is how one file stores a map.
type layout struct {
	columns int
	keys    map[int32][]byte
}

var dictionaryCodecs = map[string]codec.Decoder{
	"": codec.Zstd, "zstd": codec.Zstd, "none": codec.None,
	"lz4": func(dst, src []byte) (int, error) { return codec.LZ4(dst, src[min(8, len(src)):]) }, // after two lengths
}

func parseLayout(metadata map[string]string) (*layout, error) {
	get := func(key string) string { return metadata["paimon.map.shared-shredding."+key] }
	decode := dictionaryCodecs[get("field-dict-compression")]
	if name := metadata[layoutKey]; name != "shared-shredding" || get("version") != "1" || decode == nil {
		return nil, fault.Unsupportedf("the map layout %q, version %q, with compression %q",
			name, get("version"), get("field-dict-compression"))
	}
	columns, _ := strconv.Atoi(get("num-columns"))
	size, _ := strconv.Atoi(get("field-dict-original-size"))
	if columns > maxColumns || size > maxDictionarySize {
		return nil, fault.New(fault.Limit, "a shredded map may have %d columns and %d MiB of keys", maxColumns, maxDictionarySize>>20)
	}
	var stored []byte
	for _, r := range get("field-dict") { // a character for each byte
		stored = append(stored, byte(r))
	}
	text := make([]byte, max(size, 0))
	var ids map[string]int32
	if n, err := decode(text, stored); err != nil || columns < 0 || json.Unmarshal(text[:n], &ids) != nil {
		return nil, errLayout
	}
	l := &layout{columns: columns, keys: make(map[int32][]byte, len(ids))}
	for key, id := range ids {
		l.keys[id] = []byte(key)
	}
	return l, nil
}

// fieldMetadata returns the metadata of a column in an Arrow schema message, which
// is in base 64. Arrow's own reader would trust the counts in a damaged one.
func fieldMetadata(schema, name string) (metadata map[string]string, err error) {
	const messageHeader, schemaFields, fieldName, fieldPairs, prefixSize = 2, 1, 0, 6, 8
	defer func() {
		if recover() != nil { // an offset points outside the message
			err = errLayout
		}
	}()
	data, err := base64.StdEncoding.DecodeString(schema)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errLayout, err)
	}
	if data = data[prefixSize/2:]; schema[:5] == "/////" { // the marker before the length, which old writers omit
		data = data[prefixSize/2:]
	}
	message := table{flatbuffers.Table{Bytes: data}}.at(0)
	for field := range message.at(message.Pos + message.offset(messageHeader)).elements(schemaFields) {
		if string(field.text(fieldName)) != name {
			continue
		}
		metadata, left := map[string]string{}, len(data) // pairs that overlap would multiply the work
		for pair := range field.elements(fieldPairs) {
			if left -= len(pair.text(0)) + len(pair.text(1)); left < 0 {
				return nil, errLayout
			}
			metadata[string(pair.text(0))] = string(pair.text(1))
		}
		return metadata, nil
	}
	return nil, nil
}

// table reads a flatbuffer table by slot.
type table struct{ flatbuffers.Table }

func (t table) offset(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*slot)))
}

func (t table) at(reference flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}}
}

func (t table) text(slot int) []byte {
	if t.offset(slot) == 0 {
		return nil
	}
	return t.ByteVector(t.Pos + t.offset(slot))
}

func (t table) elements(slot int) func(yield func(table) bool) {
	return func(yield func(table) bool) {
		for i, at := 0, t.offset(slot); at != 0 && i < t.VectorLen(at); i++ {
			if !yield(t.at(t.Vector(at) + flatbuffers.UOffsetT(4*i))) {
				return
			}
		}
	}
}

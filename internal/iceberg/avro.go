package iceberg

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/flightd/flightd/internal/types"
)

func field(id int, name string, t any) object { return object{"field-id": id, "name": name, "type": t} }

func optional(id int, name string, t any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", t}, "default": nil}
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

// byColumn is a map whose keys are field ids. Avro's own maps take only strings.
func byColumn(id int, name string, keyID int, valueType string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), field(keyID, "key", "int"), field(keyID+1, "value", valueType))
	return optional(id, name, object{"type": "array", "logicalType": "map", "items": pair})
}

func listSchema(version int) object {
	summary := record("r508", field(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes"))
	fields := []object{
		field(500, "manifest_path", "string"), field(501, "manifest_length", "long"), field(502, "partition_spec_id", "int"),
		field(517, "content", "int"), field(515, "sequence_number", "long"), field(516, "min_sequence_number", "long"),
		field(503, "added_snapshot_id", "long"),
		field(504, "added_files_count", "int"), field(505, "existing_files_count", "int"), field(506, "deleted_files_count", "int"),
		field(512, "added_rows_count", "long"), field(513, "existing_rows_count", "long"), field(514, "deleted_rows_count", "long"),
		optional(507, "partitions", object{"type": "array", "element-id": 508, "items": summary}),
	}
	if version >= 3 {
		fields = append(fields, optional(520, "first_row_id", "long"))
	}
	return record("manifest_file", fields...)
}

func entrySchema(version int, partition []types.Field) object {
	var columns []object
	for i, f := range partition {
		var t any = typeNames[f.Type.Kind]
		if f.Type.Kind == types.Date {
			t = object{"type": "int", "logicalType": "date"}
		}
		columns = append(columns, optional(firstPartitionID+i, avroName(f.Name), t))
	}
	fields := []object{
		field(134, "content", "int"), field(100, "file_path", "string"), field(101, "file_format", "string"),
		field(102, "partition", record("r102", columns...)),
		field(103, "record_count", "long"), field(104, "file_size_in_bytes", "long"),
		byColumn(110, "null_value_counts", 121, "long"),
		byColumn(125, "lower_bounds", 126, "bytes"), byColumn(128, "upper_bounds", 129, "bytes"),
		optional(143, "referenced_data_file", "string"),
		optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"),
	}
	if version >= 3 {
		fields = append(fields, optional(142, "first_row_id", "long"))
	}
	return record("manifest_entry", field(0, "status", "int"), optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"),
		field(2, "data_file", record("r2", fields...)))
}

var notInAvroNames = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

// avroName escapes what Avro does not allow in a name. Iceberg readers go by the id.
func avroName(name string) string {
	return notInAvroNames.ReplaceAllStringFunc(name, func(s string) string { return fmt.Sprintf("_x%X", []rune(s)[0]) })
}

// jsonText spells values that hold only objects, lists, text and integers.
func jsonText(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

func encode[R any](schema object, compression string, header map[string][]byte, records []*R) ([]byte, error) {
	text := string(jsonText(schema))
	parsed, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	options := []ocf.WriterOpt{ocf.WithSchema(text), ocf.WithMetadata(header)}
	switch compression {
	case "null":
	case "snappy":
		options = append(options, ocf.WithCodec(ocf.SnappyCodec()))
	case "zstd", "zstandard":
		options = append(options, ocf.WithCodec(ocf.MustZstdCodec(nil, nil)))
	default: // every reader has it, where PyIceberg needs an extra for Java's snappy
		options = append(options, ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	}
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, parsed, options...)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if err := w.Encode(r); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

func decode[R any](content []byte) (records []*R, err error) {
	r, err := ocf.NewReader(bytes.NewReader(content), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		next := new(R)
		if err := r.Decode(next); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		records = append(records, next)
	}
}

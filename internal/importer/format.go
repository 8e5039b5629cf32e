package importer

import (
	"bytes"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/textfile"
)

const (
	formatCSV     = "csv"
	formatJSON    = "json"
	formatParquet = "parquet"
	formatBlob    = "blob"
)

var formatTitles = map[string]string{formatCSV: "CSV", formatJSON: "JSON", formatParquet: "Parquet", formatBlob: "as blobs"}

// formats go by an extension, or by a value of --format.
var formats = map[string]string{
	"csv": formatCSV, "tsv": formatCSV, "json": formatJSON, "jsonl": formatJSON, "ndjson": formatJSON, "parquet": formatParquet,
}

// unreadTables are formats of rows, which someone who names such a file does not want as a blob.
var unreadTables = []string{".xlsx", ".xls", ".ods", ".numbers", ".orc", ".avro", ".arrow", ".feather", ".sqlite", ".duckdb", ".zip", ".xz"}

var compressionsByMagic = map[string]string{"\x1f\x8b": ".gz", "\x28\xb5\x2f\xfd": ".zst", "BZh91AY": ".bz2"}

func formatByName(name string) string {
	plain, _ := textfile.CutCompression(name)
	return formats[strings.TrimPrefix(strings.ToLower(filepath.Ext(plain)), ".")]
}

// isMarker reports whether a file is one like _SUCCESS, which engines leave beside their data.
func isMarker(f *file) bool {
	return f.inFolder && strings.HasPrefix(filepath.Base(f.name), "_") && formatByName(f.name) == ""
}

// chooseFormat gives the files the format that is named, or else the one that they all have.
func (in *inputs) chooseFormat(named string) (err error) {
	if named = strings.ToLower(named); named == formatBlob {
		in.format = formatBlob
		return nil
	}
	if in.format = formats[named]; named == "" {
		if in.format, err = in.commonFormat(); err != nil || in.format == formatBlob {
			return err
		}
	} else if in.format == "" {
		return fault.Invalidf("--format must be csv, json, parquet or blob, not %q", named)
	}
	in.files = slices.DeleteFunc(in.files, isMarker)
	if slices.ContainsFunc(in.files, func(f *file) bool { return formatByName(f.name) == in.format }) { // else the names tell nothing
		before := len(in.files)
		in.files = slices.DeleteFunc(in.files, func(f *file) bool { return f.inFolder && formatByName(f.name) != in.format })
		in.skipped[otherFormat] = int64(before - len(in.files))
	}
	if len(in.files) == 0 {
		return fault.Invalidf("there are no %s files to read", formatTitles[in.format])
	}
	if named == "" && in.files[0].inFolder {
		in.notes = append(in.notes, "The folder's files are read as rows; --format blob stores the files themselves.")
	}
	return nil
}

func (in *inputs) commonFormat() (string, error) {
	examples := map[string]*file{}
	for _, f := range in.files {
		format := formatByName(f.name)
		switch extension := strings.ToLower(filepath.Ext(f.name)); {
		case isMarker(f):
			continue
		case format != "":
		case f.inFolder:
			format = formatBlob
		case len(in.files) == 1 && slices.Contains(unreadTables, extension):
			return "", fault.Invalidf("%s: rows are not read from %s files; save it as CSV, JSON Lines or Parquet, or give --format blob to store the file itself",
				f.name, extension)
		case !slices.Contains([]string{"", ".txt", ".tab", ".psv", ".dat", ".pq", ".gz", ".zst", ".bz2"}, extension) && len(in.files) > 1:
			format = formatBlob
		default:
			var err error
			if format, err = in.formatByContent(f); err != nil {
				return "", err
			}
		}
		examples[format] = f
	}
	found := slices.DeleteFunc([]string{formatCSV, formatJSON, formatParquet, formatBlob}, func(format string) bool { return examples[format] == nil })
	switch {
	case len(found) == 0:
		return formatBlob, nil
	case len(found) == 1:
		return found[0], nil
	case slices.ContainsFunc(in.files, func(f *file) bool { return f.inFolder }):
		in.notes = append(in.notes, "Every file is stored as it is; --format "+found[0]+" reads the rows of the "+formatTitles[found[0]]+" files instead.")
		return formatBlob, nil
	}
	return "", fault.Invalidf("%s and %s are of different formats; import them one after the other with --append, or store the files themselves with --format blob",
		examples[found[0]].name, examples[found[1]].name)
}

func (in *inputs) formatByContent(f *file) (string, error) {
	open, text, err := in.openText(f)
	if err != nil {
		return "", f.explain(err)
	}
	defer open.Close()
	head, err := io.ReadAll(io.LimitReader(text, 512))
	switch start := bytes.TrimSpace(head); {
	case err != nil:
		return "", f.explain(err)
	case bytes.HasPrefix(head, []byte("PAR1")):
		return formatParquet, nil
	case !strings.HasPrefix(http.DetectContentType(head), "text/plain") && !isLines(head):
		return formatBlob, nil
	case bytes.HasPrefix(start, []byte("{")), bytes.HasPrefix(start, []byte("[")) && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte("{")):
		return formatJSON, nil
	}
	return formatCSV, nil
}

// isLines tells a header such as "BMI,age" from the formats that start with the same letters.
func isLines(head []byte) bool {
	return !bytes.HasPrefix(head, []byte("%PDF")) && !bytes.HasPrefix(head, []byte("<")) &&
		!bytes.ContainsFunc(head, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' })
}

// openText opens a file, decompressed as its name or its first bytes say.
func (in *inputs) openText(f *file) (io.Closer, io.Reader, error) {
	open, err := in.open(f)
	if err != nil {
		return nil, nil, err
	}
	name, head := f.name, make([]byte, 8)
	_, _ = open.handle.ReadAt(head, 0) // the reader meets any error again
	for magic, extension := range compressionsByMagic {
		if bytes.HasPrefix(head, []byte(magic)) {
			name = extension
		}
	}
	text, err := textfile.Decode(open, f.size, name)
	if err != nil {
		open.Close()
		return nil, nil, err
	}
	return open, text, nil
}

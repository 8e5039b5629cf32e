package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/flightd/flightd/internal/fault"
)

// openDocument returns k for JSON Lines. An array of objects, or objects that span
// lines, it turns into lines.
func openDocument(k *chunker) (*chunker, error) {
	start, err := k.peek(sniffBytes)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(start, '\r') >= 0 {
		k.lineEnd = '\r'
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte{k.lineEnd})
	isArray := bytes.HasPrefix(first, []byte{'['})
	if !isArray && string(bytes.TrimSpace(first)) != "{" {
		return k, nil
	}
	d := &document{isArray: isArray, in: io.LimitedReader{R: bytes.NewReader(start), N: MaxRecordBytes}}
	if !k.ended() {
		d.in.R = io.MultiReader(d.in.R, k.in)
	}
	if d.decoder = json.NewDecoder(&d.in); isArray {
		_, err = d.decoder.Token()
	}
	k = newChunker(d)
	k.unit = "record"
	return k, err
}

// document reads JSON values as a line each.
type document struct {
	in      io.LimitedReader
	decoder *json.Decoder
	isArray bool
	records int
	line    bytes.Buffer
}

func (d *document) Read(dst []byte) (int, error) {
	if d.line.Len() == 0 {
		d.records++
		d.in.N = MaxRecordBytes
		switch err := d.next(); {
		case d.in.N == 0:
			return 0, fault.New(fault.Limit, "record %d is longer than the limit of %d MiB", d.records, MaxRecordBytes>>20)
		case errors.Is(err, io.EOF):
			return 0, io.EOF
		case err != nil:
			return 0, fault.Invalidf("record %d: it is not valid JSON: %w", d.records, err)
		}
	}
	return d.line.Read(dst)
}

func (d *document) next() error {
	if d.isArray && !d.decoder.More() {
		if _, err := d.decoder.Token(); err != nil {
			return errors.New("the array is not closed")
		}
		if _, err := d.decoder.Token(); !errors.Is(err, io.EOF) {
			return errors.New("text follows the array; each line of JSON Lines must be an object")
		}
		return io.EOF
	}
	var value json.RawMessage
	if err := d.decoder.Decode(&value); d.isArray && errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	defer d.line.WriteByte('\n')
	return json.Compact(&d.line, value)
}

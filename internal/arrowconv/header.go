package arrowconv

import (
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/flightd/flightd/internal/fault"
)

// Limits on the header of a message that a client sends.
const (
	maxTypeDepth   = 64
	maxHeaderItems = 1 << 18  // fields, metadata entries and buffers of views
	maxHeaderText  = 64 << 20 // names, time zones and metadata
)

// Slots of tables and members of unions in Arrow's Message.fbs and Schema.fbs.
const (
	messageHeaderType, messageHeader, messageMetadata = 1, 2, 4
	schemaHeader, dictionaryHeader, recordBatchHeader = 1, 2, 3

	schemaFields, schemaMetadata                    = 1, 2
	dictionaryID, dictionaryData, dictionaryIsDelta = 0, 1, 2
	recordBatchViewBuffers                          = 4

	fieldName, fieldTypeType, fieldType, fieldChildren, fieldMetadata = 0, 2, 3, 5, 6
	timestampType, unionType                                          = 10, 14
	timestampZone                                                     = 1
)

// CheckHeader vets the header of an IPC message before arrow-go reads it. That
// reader allocates by the counts it finds and follows fields to any depth, so a
// damaged header would end the process.
func CheckHeader(header []byte) (err error) {
	defer func() {
		if recover() != nil { // an offset points outside the header
			err = fault.Invalidf("malformed Arrow data: the message header is damaged")
		}
	}()
	var c headerCheck
	message := rootOf(header)
	c.metadata(message, messageMetadata)
	switch body := message.child(messageHeader); message.byteAt(messageHeaderType) {
	case schemaHeader:
		c.metadata(body, schemaMetadata)
		c.fields(body, schemaFields, 0)
	case dictionaryHeader:
		DictionaryOf(header)
		c.viewBuffers(body.child(dictionaryData))
	case recordBatchHeader:
		c.viewBuffers(body)
	}
	return c.err
}

// DictionaryOf reports whether a header that has passed CheckHeader is a
// dictionary's, and whether that adds to the earlier one of its id.
func DictionaryOf(header []byte) (id int64, isDelta, ok bool) {
	message := rootOf(header)
	if message.byteAt(messageHeaderType) != dictionaryHeader {
		return 0, false, false
	}
	body := message.child(messageHeader)
	return body.GetInt64Slot(4+2*dictionaryID, 0), body.byteAt(dictionaryIsDelta) != 0, true
}

type headerCheck struct {
	items, text int
	err         error
}

// count adds to the totals, and reports whether the walk may go on.
func (c *headerCheck) count(items uint64, text int) bool {
	c.items += int(min(items, maxHeaderItems+1))
	c.text += text
	if c.items > maxHeaderItems || c.text > maxHeaderText {
		c.err = fault.New(fault.Limit, "an Arrow message header may hold %d fields and %d MiB of names and metadata",
			maxHeaderItems, maxHeaderText>>20)
	}
	return c.err == nil
}

func (c *headerCheck) fields(parent table, slot, depth int) {
	if depth > maxTypeDepth {
		c.err = fault.New(fault.Limit, "Arrow types may be nested %d deep", maxTypeDepth)
	}
	for i := range parent.length(slot) {
		field := parent.element(slot, i)
		if !c.count(1, field.length(fieldName)) {
			return
		}
		switch field.byteAt(fieldTypeType) {
		case timestampType:
			c.count(0, field.child(fieldType).length(timestampZone))
		case unionType:
			c.err = fault.Unsupportedf("the Arrow type union")
		}
		c.metadata(field, fieldMetadata)
		c.fields(field, fieldChildren, depth+1)
	}
}

func (c *headerCheck) metadata(parent table, slot int) {
	for i := range parent.length(slot) {
		if entry := parent.element(slot, i); !c.count(1, entry.length(0)+entry.length(1)) {
			return
		}
	}
}

func (c *headerCheck) viewBuffers(batch table) {
	for i := range batch.length(recordBatchViewBuffers) {
		counts := batch.Vector(batch.offset(recordBatchViewBuffers))
		if !c.count(batch.GetUint64(counts+flatbuffers.UOffsetT(8*i)), 0) {
			return
		}
	}
}

// table reads a flatbuffer table by slot.
type table struct{ flatbuffers.Table }

func rootOf(data []byte) table {
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func (t table) offset(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*slot)))
}

func (t table) byteAt(slot int) byte { return t.GetByteSlot(flatbuffers.VOffsetT(4+2*slot), 0) }

// length is that of a vector or a string.
func (t table) length(slot int) int {
	if t.offset(slot) == 0 {
		return 0
	}
	return t.VectorLen(t.offset(slot))
}

func (t table) child(slot int) table { return t.at(t.Pos + t.offset(slot)) }

func (t table) element(slot, i int) table {
	return t.at(t.Vector(t.offset(slot)) + flatbuffers.UOffsetT(4*i))
}

func (t table) at(reference flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}}
}

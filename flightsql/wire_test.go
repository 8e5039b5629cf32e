package flightsql

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func TestFrameIsAFlightData(t *testing.T) {
	for headerSize := 100; headerSize < 150; headerSize++ {
		for _, bodySize := range []int{0, 127, 128, 20_000} {
			header, body := bytes.Repeat([]byte{1}, headerSize), bytes.Repeat([]byte{2}, bodySize)
			prefix := frame(header, bodySize)
			var data flight.FlightData
			err := proto.Unmarshal(slices.Concat(prefix, body), &data)
			if err != nil || len(prefix)%arrowconv.Alignment != 0 ||
				!bytes.Equal(bytes.TrimRight(data.DataHeader, "\x00"), header) || !bytes.Equal(data.DataBody, body) {
				t.Fatalf("header of %d, body of %d: %v", headerSize, bodySize, err)
			}
		}
	}
}

// sentMessages is a DoGet stream that notes the size of each batch.
type sentMessages struct {
	flight.FlightService_DoGetServer
	sizes []int
}

func (s *sentMessages) SendMsg(m any) error {
	message := mem.BufferSlice(m.(encodedMessage))
	s.sizes = append(s.sizes, message.Len())
	message.Free()
	return nil
}

func TestSmallBatchesAreGathered(t *testing.T) {
	var sent sentMessages
	out := &resultStream{stream: &sent}
	sink := out.newSink()
	out.newSink() // a worker that finds no rows sends nothing
	one := &vector.Batch{Len: 1, Columns: []*vector.Vector{vector.Of(types.BigIntType, int64(1))}}
	for range smallBatchBytes/8 + 1 {
		if err := sink(one); err != nil {
			t.Fatal(err)
		}
	}
	if err := out.flush(); err != nil || len(sent.sizes) != 2 || sent.sizes[0] < smallBatchBytes {
		t.Errorf("messages of %v bytes: %v", sent.sizes, err)
	}
}

// fillWide makes a table of 12 MB, whose column text repeats each id.
func fillWide(c client) (texts []string) {
	c.update("CREATE TABLE wide (id BIGINT, text STRING)")
	var rows []string
	for id := range 3000 {
		texts = append(texts, strings.Repeat(strconv.Itoa(1000+id), 1000))
		rows = append(rows, fmt.Sprintf(`{"a": %d, "b": %q}`, id, texts[id]))
	}
	insert := must(c.Prepare(c.ctx, "INSERT INTO wide VALUES (?, ?)"))
	for part := range slices.Chunk(rows, 1500) {
		insert.SetParameters(parameters("["+strings.Join(part, ",")+"]", int64Type, stringType))
		must(insert.ExecuteUpdate(c.ctx))
	}
	return texts
}

func TestLargeResultsAreCutByBytes(t *testing.T) {
	c := startServer(t).connect()
	want := fillWide(c)
	limit := grpc.MaxCallRecvMsgSize(messageBytes)
	got := spell(c.records(must(c.Execute(c.ctx, "SELECT text FROM wide ORDER BY id")), limit))
	if !slices.Equal(got, want) {
		t.Errorf("the ordered result differs; it has %d rows", len(got))
	}
	got = spell(c.records(must(c.Execute(c.ctx, "SELECT text FROM wide")), limit))
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the unordered result differs; it has %d rows", len(got))
	}
}

func TestOversizedRowGoesAlone(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT, image BLOB)")
	insert := must(c.Prepare(c.ctx, "INSERT INTO t VALUES (?, ?)"))
	large := strings.Repeat("YWJj", 2<<20) // 6 MiB of "abc"
	insert.SetParameters(parameters(`[{"a": 1, "b": ""}, {"a": 2, "b": "`+large+`"}, {"a": 3}]`,
		int64Type, arrow.BinaryTypes.Binary))
	must(insert.ExecuteUpdate(c.ctx))
	records := c.records(must(c.Execute(c.ctx, "SELECT image FROM t ORDER BY id")), grpc.MaxCallRecvMsgSize(7<<20))
	if len(records) != 3 || records[1].Column(0).(*array.LargeBinary).ValueString(0) != strings.Repeat("abc", 2<<20) {
		t.Errorf("got %d batches, or other bytes", len(records))
	}
}

// Payloads go out from the buffers that they were read into, while the next are being read.
func TestPayloadsOfManyMessagesArriveWhole(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT, image BLOB, twin INT)")
	const rows = 150
	image := func(id int) string { return strings.Repeat(fmt.Sprintf("%03d", id), 20_000+id) }
	var values []string
	for id := range rows {
		values = append(values, fmt.Sprintf("(%d, X'%x', %[1]d)", id, image(id)))
	}
	values[7] = "(7, NULL, 7)"
	c.update("INSERT INTO t VALUES " + strings.Join(values, ", "))
	seen := 0
	for _, record := range c.records(must(c.Execute(c.ctx, "SELECT * FROM t"))) {
		images := record.Column(1).(*array.LargeBinary)
		for i, id := range record.Column(0).(*array.Int32).Values() {
			seen++
			if images.IsNull(i) != (id == 7) || id != 7 && images.ValueString(i) != image(int(id)) || record.Column(2).(*array.Int32).Value(i) != id {
				t.Fatalf("row %d has other values", id)
			}
		}
	}
	if seen != rows {
		t.Errorf("got %d rows", seen)
	}
}

func TestShutdownEndsAStalledStream(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	fillWide(c)
	const query = "SELECT text, text, text, text, text, text, text, text FROM wide" // more than any window
	reader := must(c.DoGet(c.ctx, must(c.Execute(c.ctx, query)).Endpoint[0].Ticket))
	server.stop()
	for reader.Next() {
	}
	if reader.Err() == nil {
		t.Error("a stream that was cut short looks complete")
	}
}

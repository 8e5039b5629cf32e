package flightsql

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/codes"
)

// startBinding names a prepared statement in an upload, and sends no parameters.
func (c client) startBinding(text string) flight.FlightService_DoPutClient {
	command := &pb.CommandPreparedStatementQuery{PreparedStatementHandle: must(c.Prepare(c.ctx, text)).Handle()}
	stream := must(c.Client.Client.DoPut(c.ctx))
	if err := stream.Send(&flight.FlightData{FlightDescriptor: commandDescriptor(must(pack(command)))}); err != nil {
		c.t.Fatal(err)
	}
	return stream
}

func TestWaitForParametersTimesOut(t *testing.T) {
	c := startServer(t, func(config *Config) { config.StallTime = 100 * time.Millisecond }).connect()
	silent, binding := must(c.Client.Client.DoPut(c.ctx)), c.startBinding("SELECT ? + 1")
	expectStatus(t, errorOf(silent.Recv()), codes.DeadlineExceeded, "--stall-timeout")
	expectStatus(t, errorOf(binding.Recv()), codes.DeadlineExceeded, "--stall-timeout")
	c.awaitListed(0, "text = 'SELECT ? + 1'")
}

func TestWaitForParametersIsCancelled(t *testing.T) {
	c := startServer(t).connect()
	binding := c.startBinding("SELECT ? + 1")
	c.update("KILL " + c.awaitListed(1, "text = 'SELECT ? + 1'")[0])
	expectStatus(t, errorOf(binding.Recv()), codes.Canceled, "on request")
	c.awaitListed(0, "text = 'SELECT ? + 1'")
}

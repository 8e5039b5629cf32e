package flightsql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/flightd/flightd/internal/fault"
)

const commandPackage = "arrow.flight.protocol.sql."

var (
	errNoTransactions = fmt.Errorf("%w; each statement is atomic, so keep autocommit on",
		fault.Unsupportedf("a transaction of several statements"))
	errNoSubstrait = fmt.Errorf("%w; send SQL", fault.Unsupportedf("a Substrait plan"))
)

// parseCommand reads a Flight SQL command or, from plain Flight clients, SQL
// text, which it returns as a CommandStatementQuery.
func parseCommand(data []byte) (proto.Message, error) {
	var packed anypb.Any
	if proto.Unmarshal(data, &packed) != nil || !strings.HasPrefix(string(packed.MessageName()), commandPackage) {
		if !utf8.Valid(data) {
			return nil, fault.Invalidf("expected a Flight SQL command or SQL text in UTF-8")
		}
		return &pb.CommandStatementQuery{Query: string(data)}, nil
	}
	command, err := packed.UnmarshalNew()
	if err != nil {
		return nil, fault.Invalidf("malformed command %s: %w", packed.MessageName().Name(), err)
	}
	if _, ok := command.(*pb.CommandStatementSubstraitPlan); ok {
		return nil, errNoSubstrait
	}
	return command, checkNoTransaction(command)
}

func checkNoTransaction(request proto.Message) error {
	if r, ok := request.(interface{ GetTransactionId() []byte }); ok && len(r.GetTransactionId()) > 0 {
		return errNoTransactions
	}
	return nil
}

// parseDescriptor returns a descriptor's command or, for a path, the descriptor.
func parseDescriptor(descriptor *flight.FlightDescriptor) (proto.Message, error) {
	switch descriptor.GetType() {
	case flight.DescriptorCMD:
		return parseCommand(descriptor.Cmd)
	case flight.DescriptorPATH:
		return descriptor, nil
	}
	return nil, fault.Invalidf("expected a Flight descriptor that is a command or a path")
}

func refuse(command proto.Message) error {
	return fault.Unsupportedf("the command %s in this call", command.ProtoReflect().Descriptor().Name())
}

// pack marshals a message inside an Any, as Flight SQL sends them.
func pack(message proto.Message) ([]byte, error) {
	packed, err := anypb.New(message)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(packed)
}

func unpack(data []byte, message proto.Message) error {
	var packed anypb.Any
	if err := proto.Unmarshal(data, &packed); err != nil {
		return err
	}
	return packed.UnmarshalTo(message)
}

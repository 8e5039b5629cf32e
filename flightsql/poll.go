package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
)

// PollFlightInfo is complete at its first answer, since a query runs only when it
// is fetched.
func (s *service) PollFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.PollInfo, error) {
	info, err := s.GetFlightInfo(ctx, descriptor)
	if err != nil {
		return nil, err
	}
	return &flight.PollInfo{Info: info, Progress: new(1.0)}, nil
}

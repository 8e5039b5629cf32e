package flightsql

import (
	"context"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/exec"
)

// adbcMessageBytes is what ADBC's driver takes by default. No client tells its limit.
const adbcMessageBytes = 16 << 20

// messageLimit is the largest message that a call's client takes: as set, or else as is usual for its driver.
func messageLimit(ctx context.Context, setting string) (exec.MessageLimit, error) {
	const raise = " Or raise the client's limit (in ADBC, adbc.flight.sql.client_option.with_max_msg_size) " +
		"and SET '" + engine.MessageSetting + "' to it"
	size := int64(maxMessageBytes)
	if setting != "" {
		if err := engine.CheckSetting(engine.MessageSetting, setting); err != nil {
			return exec.MessageLimit{}, err
		}
		size, _ = strconv.ParseInt(setting, 10, 64)
	} else if agent := metadata.ValueFromIncomingContext(ctx, "user-agent"); len(agent) > 0 && strings.Contains(agent[0], "ADBC") {
		size = adbcMessageBytes
	}
	if size >= maxMessageBytes {
		return exec.MessageLimit{Bytes: maxMessageBytes}, nil
	}
	return exec.MessageLimit{Bytes: size, Remedy: raise}, nil
}

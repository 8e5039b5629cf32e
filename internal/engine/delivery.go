package engine

import (
	"strconv"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// The settings that say how a front end is to deliver results. All others are options of tables.
const (
	EndpointsSetting   = "endpoints"
	CompressionSetting = "compression"
	MessageSetting     = "max-message-bytes"
)

const (
	maxEndpoints = 1024
	// minMessageBytes is above the size at which results are cut.
	minMessageBytes = 4 << 20
)

func isDeliverySetting(key string) bool {
	return key == EndpointsSetting || key == CompressionSetting || key == MessageSetting || key == timeoutSetting
}

// IsSetting reports whether a session can set a key.
func IsSetting(key string) bool { return isDeliverySetting(key) || paimon.IsReadOption(key) }

// CheckSetting says why a session cannot take a value.
func CheckSetting(key, value string) error {
	switch key {
	case EndpointsSetting:
		if n, err := strconv.Atoi(value); value != "auto" && (err != nil || n < 1 || n > maxEndpoints) {
			return fault.Invalidf("'%s' is 'auto' or a number from 1 to %d, not %q", key, maxEndpoints, value)
		}
	case CompressionSetting:
		if value != "none" && value != "lz4" && value != "zstd" {
			return fault.Invalidf("'%s' is 'none', 'lz4' or 'zstd', not %q", key, value)
		}
	case MessageSetting:
		if n, err := strconv.ParseInt(value, 10, 64); err != nil || n < minMessageBytes {
			return fault.Invalidf("'%s' is a number from %d up, not %q", key, minMessageBytes, value)
		}
	case timeoutSetting:
		return checkTimeout(value)
	default:
		return paimon.CheckReadOption(key, value)
	}
	return nil
}

// WantedParts returns the argument for Query.Parts that checked settings give.
func WantedParts(settings map[string]string) int {
	n, _ := strconv.Atoi(settings[EndpointsSetting]) // 0 for 'auto'
	return n
}

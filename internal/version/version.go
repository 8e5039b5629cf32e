// Package version says which flightd this is.
package version

import "runtime/debug"

// String is the module's version, which Go takes from the repository's tag or commit.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

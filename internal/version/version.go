// Package version says which flightd this is.
package version

import (
	"cmp"
	"runtime/debug"
	"time"
)

// Build is what Go recorded in a binary. Outside a repository there is no commit or time.
type Build struct {
	Version string // the module's, which Go takes from the repository's tag or commit
	Commit  string
	Time    time.Time // of the commit
}

// Of reads a binary's record.
func Of(info *debug.BuildInfo) Build {
	build := Build{Version: cmp.Or(info.Main.Version, "(devel)")}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			build.Commit = setting.Value
		case "vcs.time":
			build.Time, _ = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return build
}

// Current is the running program's build.
func Current() Build {
	info, _ := debug.ReadBuildInfo()
	return Of(cmp.Or(info, &debug.BuildInfo{}))
}

// String is the running program's version.
func String() string { return Current().Version }

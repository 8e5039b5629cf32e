package paimon

import (
	"path/filepath"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// checkStaysInside refuses to store an option that sends files out of the table's directory.
// flightd would not follow it, but Flink or Spark would, with rights that whoever set it may lack.
func checkStaysInside(key, value string) error {
	leaves := false
	switch key {
	case "data-file.external-paths", "global-index.external-path":
		leaves = value != ""
	case "data-file.path-directory": // Hadoop takes the text before a colon for a scheme
		leaves = value != "" && (!filepath.IsLocal(value) || strings.ContainsAny(value, `:\`))
	case "data-file.prefix", "changelog-file.prefix":
		leaves = strings.ContainsAny(value, `/:\`)
	}
	if leaves {
		return fault.Unsupportedf("placing files outside the table ('%s' = '%s')", key, value)
	}
	return nil
}

package importer

import (
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/types"
)

// Spark, Hive and DuckDB keep a partition's columns only in the names of folders, as in year=2024/.

// folderPairs returns the keys and values on a file's path.
func (f *file) folderPairs() (keys, values []string) {
	for name := range strings.SplitSeq(filepath.Dir(f.label), "/") {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" && !slices.Contains(keys, unescape(key)) {
			keys, values = append(keys, unescape(key)), append(values, unescape(value))
		}
	}
	return keys, values
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// folderValue returns text, or nil for NULL.
func (f *file) folderValue(key string) types.Value {
	keys, values := f.folderPairs()
	i := slices.Index(keys, key)
	if i < 0 || slices.Contains([]string{"", "NULL", "__HIVE_DEFAULT_PARTITION__", "__DEFAULT_PARTITION__"}, values[i]) {
		return nil
	}
	return values[i]
}

// folderKeys returns the keys on any file's path.
func (in *inputs) folderKeys() (all []string) {
	if in.format == formatBlob {
		return nil
	}
	for _, f := range in.files {
		keys, _ := f.folderPairs()
		for _, key := range keys {
			if !slices.Contains(all, key) {
				all = append(all, key)
			}
		}
	}
	return all
}

// folderType is the type that gives all of a key's values back as they are written.
func (in *inputs) folderType(key string) *types.Type {
	integers, dates := true, true
	for _, f := range in.files {
		if text, ok := f.folderValue(key).(string); ok {
			n, _ := strconv.ParseInt(text, 10, 64)
			_, err := time.Parse(time.DateOnly, text)
			integers, dates = integers && strconv.FormatInt(n, 10) == text, dates && err == nil
		}
	}
	switch {
	case integers == dates:
		return types.StringType
	case integers:
		return types.BigIntType
	}
	return types.DateType
}

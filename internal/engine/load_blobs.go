package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// blobsOption, if false, keeps the Blobs of a Load as bytes. It is not stored.
const blobsOption = "large-binary-as-blob"

// withBlobs makes BLOBs of the load's Blobs, if a table so defined can have them.
func (l Load) withBlobs(def paimon.Definition) (paimon.Definition, error) {
	if value, ok := def.Options[blobsOption]; ok {
		wanted, err := strconv.ParseBool(value)
		if err != nil {
			return def, fault.Invalidf("option %q must be true or false, not %q", blobsOption, value)
		}
		def.Options = maps.Clone(def.Options)
		if delete(def.Options, blobsOption); !wanted {
			return def, nil
		}
	}
	changed := def
	changed.Fields = slices.Clone(def.Fields)
	for i, f := range def.Fields {
		t := f.Type.WithBlobs()
		if t != nil && (!t.IsNested() || t.IsBlobCollection()) && slices.Contains(l.Blobs, f.Name) && !l.isKey(f.Name) {
			changed.Fields[i].Type = t
		}
	}
	if _, err := changed.Schema(); err == nil {
		def = changed
	}
	return def, nil
}

func (l Load) isKey(column string) bool {
	for _, option := range []string{"primary-key", "partition", "bucket-key", "sequence.field"} {
		for key := range strings.SplitSeq(l.Options[option], ",") {
			if strings.EqualFold(strings.TrimSpace(key), column) {
				return true
			}
		}
	}
	return false
}

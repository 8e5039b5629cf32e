package paimon

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// SetOption sets an option. As in Spark, 'comment' is the table's comment.
func (d *Draft) SetOption(key, value string) error {
	if key == "comment" {
		d.Comment = value
		return nil
	}
	if old, ok := d.Options[key]; ok && old == value {
		return nil
	}
	value, err := d.normalOption(key, value)
	if err != nil {
		return err
	}
	d.Options[key] = value
	return d.checkOptionChange(key)
}

// ResetOption gives an option its default.
func (d *Draft) ResetOption(key string) error {
	if key == "comment" {
		d.Comment = ""
	}
	if _, ok := d.Options[key]; !ok {
		return checkOptionName(key)
	}
	delete(d.Options, key)
	return d.checkOptionChange(key)
}

// checkOptionChange refuses a change that would give the stored rows another meaning.
func (d *Draft) checkOptionChange(key string) error {
	old, now := d.Old.Options, d.Options
	known := optionsByKey[key]
	if known != nil {
		if key = known.names[0]; old.value(key) == now.value(key) {
			return nil
		}
	}
	switch {
	case key == "type" || key == "path" || key == "primary-key" || key == "partition" || key == BranchOption:
		return fault.Invalidf("option %q cannot be changed", key)
	case !d.HasData && slices.Contains(blobOptions[:], key):
		return d.checkBlobLists()
	case !d.HasData:
		return nil
	case known != nil && known.immutable || slices.Contains(alsoFixed, key):
		return fault.Invalidf("option %q cannot be changed once a table has a snapshot", key)
	case key == "bucket" && (old.Buckets() == -1 || now.Buckets() == -1):
		return fault.Invalidf("option %q cannot be changed to or from -1 once a table has a snapshot", key)
	case key == "deletion-vectors.enabled" && !old.isOn("deletion-vectors.modifiable", false):
		return fault.Invalidf("changing %q can bring back deleted rows; after a full compaction, "+
			"set 'deletion-vectors.modifiable' = 'true' to allow it", key)
	case (key == "ignore-delete" || key == "ignore-update-before") && old.isTrue(key):
		return fault.Invalidf("option %q cannot be turned off once a table has a snapshot", key)
	case key == "clustering.columns" && old.has("pk-clustering-override"):
		return fault.Invalidf("option %q cannot be changed under 'pk-clustering-override'", key)
	}
	return nil
}

// alsoFixed are the immutable options that flightd need not know.
var alsoFixed = []string{"dynamic-bucket.initial-buckets", "video-frame-field"}

// columnLists are the options whose values are column names.
var columnLists = []string{
	"bucket-key", "sequence.field", "rowkind.field", "record-level.time-field", "clustering.columns",
	"sink.clustering.by-columns", "partial-update.remove-record-on-sequence-group",
	"changelog-producer.row-deduplicate-ignore-fields", "blob-field", "blob-descriptor-field", "blob-view-field", "vector-field",
}

func isKeyIndexOption(key string) bool {
	return strings.HasPrefix(key, "pk-") && strings.HasSuffix(key, ".index.columns")
}

// mapColumns returns an option with each column name in its key and its value replaced.
func mapColumns(key, value string, replace func(string) string) (string, string) {
	inList := func(list string) string {
		names := strings.Split(list, ",")
		for i, item := range names {
			name, _, _ := strings.Cut(strings.TrimSpace(item), "[") // m[key] indexes a map's entry
			if name != "" {
				names[i] = strings.Replace(item, name, replace(name), 1)
			}
		}
		return strings.Join(names, ",")
	}
	parts := strings.Split(key, ".")
	switch {
	case len(parts) > 2 && parts[0] == "fields":
		if parts[1] = inList(parts[1]); parts[2] == "sequence-group" {
			value = inList(value)
		}
	case len(parts) > 3 && parts[0] == "file-index":
		parts[2] = inList(parts[2])
	case len(parts) == 3 && parts[0] == "file-index" && parts[2] == "columns",
		slices.Contains(columnLists, key), isKeyIndexOption(key):
		value = inList(value)
	}
	return strings.Join(parts, "."), value
}

// columnsInOption returns the columns that an option's key or value names.
func columnsInOption(key, value string) (names []string) {
	mapColumns(key, value, func(name string) string {
		names = append(names, name)
		return name
	})
	return names
}

func (o Options) renameColumn(from, to string) error {
	for _, key := range o.keys() {
		if !slices.Contains(columnsInOption(key, o[key]), from) {
			continue
		}
		if strings.ContainsAny(to, ",.[") || to != strings.TrimSpace(to) {
			return fault.Invalidf("option %q names column %q, and cannot hold the name %q", key, from, to)
		}
		renamed, value := mapColumns(key, o[key], func(name string) string {
			if name == from {
				return to
			}
			return name
		})
		delete(o, key)
		o[renamed] = value
	}
	return nil
}

// dropColumn takes a column off the lists of blobs. No other option may name it.
func (o Options) dropColumn(name string) error {
	o.dropBlobColumn(name)
	for _, key := range o.keys() {
		if slices.Contains(columnsInOption(key, o[key]), name) {
			return fault.Invalidf("column %q cannot be dropped while option %q names it", name, key)
		}
	}
	return nil
}

package paimon

import (
	_ "embed" // the table of options
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

//go:embed options_java.txt
var javaOptionTable string

var namedSyntaxes = map[string]syntax{
	"text": anyText, "boolean": boolean, "int": anyInt, "long": anyLong, "size": byteSize, "duration": duration,
	"number": {"a number", regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$`).MatchString},
	"levels": {"a list such as '0:a,1:b'", regexp.MustCompile(`^(\d{1,9} *: *[^,:]+(, *|$))+$`).MatchString},
}

// javaOptions holds the syntax of each option of Java's, whether or not flightd heeds it.
var javaOptions = sync.OnceValue(func() map[string]syntax {
	options, current := map[string]syntax{}, anyText
	for line := range strings.Lines(javaOptionTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		for _, word := range strings.Fields(line) {
			name, isHeading := strings.CutSuffix(word, ":")
			switch {
			case !isHeading:
				options[name] = current
			case strings.Contains(name, "|"):
				current = oneOf(strings.Split(name, "|")...)
			default:
				current = namedSyntaxes[name]
			}
		}
	}
	return options
})

// optionPattern puts a * in place of the columns in a key.
func optionPattern(key string) string {
	if parts := strings.SplitN(key, ".", 3); len(parts) == 3 && parts[0] == "fields" {
		return "fields.*." + parts[2]
	}
	return key
}

// normalOption checks an option that is to be stored, and returns its value in the one
// spelling that every engine parses.
func normalOption(key, value string) (string, error) {
	if err := checkOptionName(key); err != nil {
		return "", err
	}
	return normalValue(key, value)
}

func normalValue(key, value string) (string, error) {
	if err := checkStaysInside(key, value); err != nil {
		return "", err
	}
	s := javaOptions()[optionPattern(key)]
	if known := lookupOption(key); known != nil && known.syntax.matches != nil {
		s = known.syntax
	}
	return s.normalize(value), s.check(key, value)
}

// checkOptionName refuses what looks like a slip for a known name. Other unknown names
// pass: connectors, file formats and users have options of their own.
func checkOptionName(key string) error {
	pattern := optionPattern(key)
	if _, ok := javaOptions()[pattern]; ok || lookupOption(key) != nil {
		return nil
	}
	const shortName, mostSlips = 8, 2
	plain := strings.NewReplacer("_", "-", ".", "-")
	typed := plain.Replace(strings.ToLower(pattern))
	nearest, least := "", mostSlips+1
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(javaOptions())), slices.Sorted(maps.Keys(optionsByKey))) {
		allowed := mostSlips - types.Bit(len(name) < shortName)
		if max(len(name)-len(typed), len(typed)-len(name)) > allowed {
			continue
		}
		if d := levenshtein.ComputeDistance(typed, plain.Replace(strings.ToLower(name))); d <= allowed && d < least {
			nearest, least = name, d
		}
	}
	if nearest == "" {
		return nil
	}
	if pattern != key {
		nearest = strings.Replace(nearest, "*", strings.Split(key, ".")[1], 1)
	}
	return fault.Invalidf("unknown option %q; did you mean %q?", key, nearest)
}

// checkCombinations holds the rules of Java's SchemaValidation about options that do
// not go together.
func (s *Schema) checkCombinations() error {
	o, keyed := s.Options, len(s.PrimaryKeys) > 0
	sequence, _ := o.SequenceFields()
	producer, firstRow := o.value("changelog-producer"), o.MergeEngine() == FirstRow
	aggregated := slices.ContainsFunc(sequence, func(name string) bool { return o["fields."+name+".aggregate-function"] != "" })
	for _, rule := range []struct {
		broken bool
		text   string
	}{
		{!keyed && o.isTrue("primary-key.nullable"), "'primary-key.nullable' needs a primary key"},
		{firstRow && producer != "none" && producer != "lookup", "first-row needs a 'changelog-producer' of none or lookup"},
		{firstRow && o.DeletionVectors() && !o.IsClustered(), "first-row does not go with deletion vectors"},
		{firstRow && sequence != nil, "first-row does not go with 'sequence.field'"},
		{o.DeletionVectors() && producer == "full-compaction", "deletion vectors do not go with the producer full-compaction"},
		{s.CrossesPartitions() && sequence != nil, "'sequence.field' needs a primary key that holds the partition columns"},
		{len(slices.Compact(slices.Sorted(slices.Values(sequence)))) < len(sequence), "'sequence.field' names a column twice"},
		{aggregated, "a column of 'sequence.field' cannot have an aggregate function"},
		{
			o.SnapshotOrdering() && (!keyed || sequence != nil || !o.isTrue("write-only")),
			"'sequence.snapshot-ordering' needs a primary key, 'write-only' and no 'sequence.field'",
		},
		{o.DataEvolution() && o.isOn("clustering.incremental", false), "data evolution does not go with 'clustering.incremental'"},
		{
			o.isOn("clustering.incremental", false) && (keyed || o.Buckets() != -1 && o.isOn("bucket-append-ordered", true)),
			"'clustering.incremental' needs an append table whose rows need not keep their order",
		},
	} {
		if rule.broken {
			return fault.Invalidf("%s", rule.text)
		}
	}
	if err := s.checkMerging(); err != nil {
		return err
	}
	return s.checkIndexOptions()
}

func (s *Schema) checkIndexOptions() error {
	for _, key := range s.Options.keys() {
		parts := strings.Split(key, ".")
		switch {
		case isKeyIndexOption(key):
			return fault.Unsupportedf("giving a table a primary-key index (%q)", key)
		case len(parts) == 3 && parts[0] == "file-index" && parts[2] == "columns":
			if err := oneOf("bloom-filter", "bitmap", "bsi", "range-bitmap").check(key, parts[1]); err != nil {
				return fault.Invalidf("option %q: the index must be bloom-filter, bitmap, bsi or range-bitmap", key)
			}
			for _, name := range splitList(s.Options[key]) {
				if i := s.indexOf(name); i >= 0 && !canIndex(parts[1], s.Fields[i].Type) {
					return fault.Invalidf("option %q: column %q is of type %s", key, name, s.Fields[i].Type.Name())
				}
			}
		}
	}
	return nil
}

func canIndex(index string, t *types.Type) bool {
	switch {
	case t.IsNested() || t.Kind == types.Blob:
		return false
	case index == "bloom-filter":
		return t.Kind != types.Boolean && t.Kind != types.Decimal
	case index == "bitmap":
		return !t.IsBinary() && t.Kind != types.Decimal
	case index == "bsi":
		return !t.IsBinary() && !t.IsText() && !t.IsFloating() && t.Kind != types.Boolean
	}
	return !t.IsBinary()
}

package paimon

import (
	"strconv"

	"github.com/flightd/flightd/internal/fault"
)

// UpkeepOption is the option by which a table asks flightd to maintain it.
const UpkeepOption = "flightd.upkeep"

// SourceCompact is the Source of a file that a compaction wrote.
const SourceCompact int32 = 1

// WriteOnly reports whether writers leave compaction and expiry to another job.
func (o Options) WriteOnly() bool { return o.isTrue("write-only") }

// Upkeep reports whether flightd compacts and expires the table unasked.
func (o Options) Upkeep() bool { return o.isTrue(UpkeepOption) && !o.WriteOnly() }

// Compaction says when files are compacted.
type Compaction struct {
	Trigger, StopTrigger int   // sorted runs of a bucket
	MaxAmplification     int64 // percent
	SizeRatio            int64 // percent
	MinFiles             int   // of an append table
	TargetFile           int64
	SmallFile            int64 // the size from which a file is not worth rewriting
}

// Compaction returns the options of a table with or without a primary key.
func (o Options) Compaction(keyed bool) Compaction {
	number := func(key string) int {
		n, _ := strconv.Atoi(o.value(key))
		return n
	}
	c := Compaction{
		Trigger:          number("num-sorted-run.compaction-trigger"),
		MaxAmplification: int64(number("compaction.max-size-amplification-percent")),
		SizeRatio:        int64(number("compaction.size-ratio")),
		TargetFile:       o.TargetFileSize(keyed),
		MinFiles:         max(2, number("compaction.min.file-num")),
	}
	ratio, _ := strconv.ParseFloat(o.value("compaction.small-file-ratio"), 64)
	c.SmallFile = int64(ratio * float64(c.TargetFile))
	if c.StopTrigger = c.Trigger + 3; o.has("num-sorted-run.stop-trigger") {
		c.StopTrigger = max(c.Trigger, number("num-sorted-run.stop-trigger"))
	}
	return c
}

var proportion = syntax{"a number above 0 and up to 1", func(v string) bool {
	n, err := strconv.ParseFloat(v, 64)
	return err == nil && n > 0 && n <= 1
}}

// CheckCompactable refuses, by name, a table whose compaction would break an index.
func (t *Table) CheckCompactable() error {
	if err := t.CheckWritable(); err != nil {
		return err
	}
	if err := t.Options.check(compacting); err != nil {
		return t.wrap(err)
	}
	if len(t.Schema.PrimaryKeys) > 0 && t.Options.TopLevel() < 1 {
		return t.wrap(fault.Invalidf("compaction needs a 'num-levels' of 2 or more"))
	}
	return nil
}

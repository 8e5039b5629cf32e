package paimon

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
)

// checkLookupChange refuses to start or stop looking up while a folded key may have records at
// several levels above 0. One way only the lowest counts, and the other way all do.
func (t *Table) checkLookupChange(ctx context.Context, d *Draft, latest *Snapshot) error {
	old := d.Old.Options
	if latest == nil || !old.Folds() || old.HasUniqueLevels() || old.LooksUp() == d.Options.LooksUp() {
		return nil
	}
	manifests, err := t.Manifests(ctx, latest)
	if err != nil {
		return err
	}
	files, err := t.LiveFiles(ctx, manifests)
	levels := map[FileID]int32{} // by bucket
	for _, e := range files {
		if e.File.Level == 0 {
			continue
		}
		bucket := FileID{Partition: string(e.Partition), Bucket: e.Bucket}
		if level, known := levels[bucket]; known && level != e.File.Level {
			return t.wrap(fault.Invalidf("changing 'changelog-producer' to or from lookup would change the rows that %s "+
				"has merged; first CALL sys.compact with compact_strategy => 'full'", old.MergeEngine()))
		}
		levels[bucket] = e.File.Level
	}
	return err
}

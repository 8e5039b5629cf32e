package paimon

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// Draft is a table's next schema. Its methods make one change each, and refuse what
// Java's SchemaManager refuses. A path is a column's name, then those of ROW fields;
// "element" and "value" step into an ARRAY and a MAP.
type Draft struct {
	Schema
	Old     *Schema
	HasData bool // the table has a snapshot
}

// alterAttempts bounds how often an alteration loses to others before it gives up.
const alterAttempts = 100

// Alter publishes the schema that change makes of the newest. If another writer
// publishes first, change is called again, on a draft of that writer's schema.
func (t *Table) Alter(ctx context.Context, change func(*Draft) error) error {
	for range alterAttempts {
		if err := t.alterOnce(ctx, change); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return t.wrap(fault.New(fault.Conflict, "others altered it first, %d times; nothing was changed", alterAttempts))
}

func (t *Table) alterOnce(ctx context.Context, change func(*Draft) error) error {
	old, err := t.NewestSchema(ctx)
	if err != nil {
		return err
	}
	latest, err := t.LatestSnapshot(ctx)
	if err != nil {
		return err
	}
	if err := old.checkRewritable(); err != nil {
		return t.wrap(err)
	}
	d := &Draft{Schema: *old, Old: old, HasData: latest != nil}
	d.Options, d.Defaults, d.PrimaryKeys = maps.Clone(old.Options), maps.Clone(old.Defaults), slices.Clone(old.PrimaryKeys)
	if err := change(d); err != nil {
		return t.wrap(err)
	}
	if old.Options.IsObjectTable() && !reflect.DeepEqual(d.Fields, old.Fields) {
		return t.wrap(fault.Invalidf("an object table's columns cannot be changed"))
	}
	if d.isUnchanged() {
		return nil
	}
	if err := t.checkCompanionOptions(ctx, d); err != nil {
		return err
	}
	if err := t.checkLookupChange(ctx, d, latest); err != nil {
		return err
	}
	if t.Definer != nil {
		return t.wrap(t.Definer.Alter(ctx, t, d))
	}
	d.ID, d.TimeMillis = old.ID+1, time.Now().UnixMilli()
	data, err := d.marshal()
	if err == nil {
		err = t.withSchema(old).publish(ctx, t.numberedPath("schema", d.ID), data)
	}
	return t.wrap(err)
}

func (d *Draft) isUnchanged() bool {
	before, _ := d.Old.marshal()
	after, err := d.marshal()
	return err == nil && bytes.Equal(before, after)
}

var storedDefault = regexp.MustCompile(`"defaultValue"\s*:\s*"`)

// checkRewritable refuses a schema that would lose something on its way through Schema.
func (s *Schema) checkRewritable() error {
	for _, f := range s.Fields {
		if opaque := f.Type.Find(types.Opaque); opaque != nil {
			return fault.Unsupportedf("altering a table with the type %s (column %q)", opaque.Name(), f.Name)
		}
	}
	if len(storedDefault.FindAllIndex(s.StoredFields, -1)) > len(s.Defaults) {
		return fault.Unsupportedf("altering a table with a default value inside a ROW")
	}
	return nil
}

// companionOptions name a second branch to read.
var companionOptions = []string{"scan.fallback-branch", "scan.primary-branch"}

func (t *Table) checkCompanionOptions(ctx context.Context, d *Draft) error {
	names := slices.DeleteFunc([]string{d.Options[companionOptions[0]], d.Options[companionOptions[1]]}, IsBlank)
	switch len(names) {
	case 0:
		return nil
	case 1:
		_, err := t.OnBranch(ctx, names[0])
		return err
	}
	return t.wrap(fault.Invalidf("the options %q and %q cannot both be given", companionOptions[0], companionOptions[1]))
}

// Validate applies the checks of a new table. What was wrong before the change may stay
// so, since another engine's table need not be one that flightd would create or write to.
func (d *Draft) Validate() error {
	before, after := *d.Old, d.Schema
	before.Options, after.Options = maps.Clone(before.Options), maps.Clone(after.Options)
	for _, o := range []Options{before.Options, after.Options} {
		maps.DeleteFunc(o, func(key, value string) bool {
			known := lookupOption(key)
			return slices.Contains(companionOptions, key) ||
				known != nil && known.limited && known.bearsOn == housekeeping && d.Old.Options[key] == value
		})
	}
	if err := after.checkKeys(); err != nil {
		return err
	}
	for _, check := range []func(*Schema) error{
		(*Schema).checkColumnNames, (*Schema).checkOptionColumns, (*Schema).checkCombinations, (*Schema).checkBuckets,
		(*Schema).checkReadable, (*Schema).checkHousekeeping, (*Schema).checkWritable,
	} {
		if err := d.Tolerate(check(&after)); err != nil {
			if was := check(&before); was == nil || was.Error() != err.Error() {
				return err
			}
		}
	}
	return nil
}

// publish publishes a file that depends on t's schema. If another process dropped the
// table just before, the file would haunt its place, so it is taken back.
func (t *Table) publish(ctx context.Context, name string, data []byte) error {
	if err := t.FS.Publish(ctx, name, data); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	schema, err := t.readSchema(ctx, t.Schema.ID)
	if replaced := err == nil && schema.TimeMillis != t.Schema.TimeMillis; !replaced && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// If the file is not there, it came first and went with the table.
	if found, err := t.readReferenced(ctx, name); err != nil || !bytes.Equal(found, data) {
		return nil //nolint:nilerr // the file was published
	}
	return errors.Join(fault.New(fault.Conflict, "it was dropped or renamed during the statement"), t.FS.Retract(ctx, name))
}

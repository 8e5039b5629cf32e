package engine

import (
	"context"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
)

// changeHistory runs work alone on the table, if the arguments so far have parsed.
func (c *call) changeHistory(work func() error) error {
	if c.err != nil {
		return c.err
	}
	return c.engine.writer.ChangeHistory(c.ctx, c.table, work)
}

// changeTag runs Spark's ALTER TABLE ... TAG as the procedure that it stands for.
func (s *Session) changeTag(ctx context.Context, t *paimon.Table, tree *sql.TagChange) error {
	c := &call{Session: s, ctx: ctx, table: t, args: map[string]string{
		"tag": tree.Name, "target_tag": tree.RenameTo, "snapshot": tree.Version, "time_retained": tree.Retain,
	}}
	switch {
	case tree.Delete:
		return unlessMissing(tree.Lenient, s.engine.writer.DeleteTag(ctx, t, tree.Name))
	case tree.Create:
		return unlessExists(tree.Lenient, c.writeTag(tree.Replace))
	case tree.Replace:
		return c.replaceTag()
	}
	return c.renameTag()
}

func (c *call) createTag() error { return c.writeTag(false) }

func (c *call) replaceTag() error {
	if _, err := c.table.Tag(c.ctx, c.args["tag"]); err != nil {
		return err
	}
	return c.writeTag(true)
}

func (c *call) writeTag(replace bool) error {
	t, id, at, retained := c.table, c.positive("snapshot"), c.instant("timestamp"), c.duration("time_retained")
	return c.changeHistory(func() (err error) {
		var s *paimon.Snapshot
		switch {
		case id != 0:
			s, err = t.SnapshotOrTagged(c.ctx, id)
		case !at.IsZero():
			s, err = c.firstSince(at.UnixMilli())
		default:
			s, err = t.LatestSnapshot(c.ctx)
		}
		if err != nil {
			return err
		}
		if s == nil {
			return fault.New(fault.NotFound, "table %s has no such snapshot to tag", t)
		}
		return t.CreateTag(c.ctx, c.args["tag"], s, retained, replace)
	})
}

// firstSince returns the first snapshot, kept or tagged, that was committed at or after a time.
func (c *call) firstSince(millis int64) (*paimon.Snapshot, error) {
	_, first, err := c.table.Around(c.ctx, millis-1)
	if err != nil {
		return nil, err
	}
	tags, err := c.table.Tags(c.ctx)
	for _, tag := range tags {
		if tag.TimeMillis >= millis && (first == nil || tag.ID < first.ID) {
			first = &tag.Snapshot
		}
	}
	return first, err
}

func (c *call) renameTag() error {
	return c.changeHistory(func() error { return c.table.RenameTag(c.ctx, c.args["tag"], c.args["target_tag"]) })
}

// eachNamed runs work for each name of a list, once find has found them all. A name that has a
// comma in it is taken whole.
func eachNamed(list string, find, work func(name string) error) error {
	if find(list) == nil {
		return work(list)
	}
	for _, step := range []func(string) error{find, work} {
		for name := range strings.SplitSeq(list, ",") {
			if err := step(strings.TrimSpace(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *call) deleteTag() error {
	return eachNamed(c.args["tag"], func(name string) error {
		_, err := c.table.Tag(c.ctx, name)
		return err
	}, func(name string) error { return c.engine.writer.DeleteTag(c.ctx, c.table, name) })
}

func (c *call) createBranch() error {
	lenient := c.flag("ignoreifexists")
	return c.changeHistory(func() error {
		return unlessExists(lenient, c.table.CreateBranch(c.ctx, c.args["branch"], c.args["tag"]))
	})
}

func (c *call) deleteBranch() error {
	return eachNamed(c.args["branch"], func(name string) error { return c.table.CheckBranchDeletable(c.ctx, name) },
		func(name string) error {
			branch := c.table.At(name)
			return c.engine.writer.ChangeHistory(c.ctx, branch, func() error { return branch.DeleteBranch(c.ctx) })
		})
}

func (c *call) fastForward() error {
	from, err := c.table.OnBranch(c.ctx, c.args["branch"])
	if err != nil {
		return err
	}
	return c.engine.writer.Rewind(c.ctx, c.table, func() error { return c.table.FastForward(c.ctx, from) })
}

func (c *call) rollback() error {
	given := 0
	for name, text := range c.args {
		if name != "table" && text != "" {
			given++
		}
	}
	if given != 1 {
		return fault.Invalidf("it needs either a snapshot or a tag")
	}
	if version := c.args["version"]; strings.Trim(version, "0123456789") != "" {
		c.args["tag"] = version
	} else if version != "" {
		c.args["snapshot"] = version
	}
	t, id, at := c.table, c.positive("snapshot"), c.instant("timestamp")
	if c.err != nil {
		return c.err
	}
	return c.engine.writer.Rewind(c.ctx, t, func() (err error) {
		var target *paimon.Snapshot
		switch {
		case id != 0:
			target, err = t.SnapshotOrTagged(c.ctx, id)
		case c.args["tag"] != "":
			var tag *paimon.Tag
			if tag, err = t.Tag(c.ctx, c.args["tag"]); err == nil {
				target = &tag.Snapshot
			}
		default:
			if target, _, err = t.Around(c.ctx, at.UnixMilli()); target == nil && err == nil {
				err = fault.New(fault.NotFound, "table %s has no snapshot at or before %s", t, c.args["timestamp"])
			}
		}
		if err != nil {
			return err
		}
		return t.Rollback(c.ctx, target)
	})
}

package restserver

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
)

func (c *call) tag(t *paimon.Table, name string) (*paimon.Tag, error) {
	tag, err := t.Tag(c.ctx, name)
	return tag, about(rest.ResourceTag, name, err)
}

func (c *call) listTags() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	tags, err := t.Tags(c.ctx)
	if err != nil {
		return nil, err
	}
	start := c.query("tagNamePrefix")
	tags = slices.DeleteFunc(tags, func(tag *paimon.Tag) bool { return !strings.HasPrefix(tag.Name, start) })
	names, next, err := page(c, tags, func(tag *paimon.Tag) string { return tag.Name },
		func(tag *paimon.Tag) (*string, error) { return &tag.Name, nil })
	return paged("tags", names, next), err
}

func (c *call) getTag() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	tag, err := c.tag(t, c.names[2])
	if err != nil {
		return nil, err
	}
	stored, err := t.StoredTag(c.ctx, tag)
	if err != nil {
		return nil, about(rest.ResourceTag, tag.Name, err)
	}
	reply := map[string]any{"tagName": tag.Name, "snapshot": stored.Verbatim, "tagCreateTime": nil, "tagTimeRetained": nil}
	if created, ok := tag.CreatedAt(); ok {
		reply["tagCreateTime"] = created.UnixMilli()
	}
	if seconds, err := tag.Retained.Float64(); err == nil {
		reply["tagTimeRetained"] = javaDuration(time.Duration(seconds * float64(time.Second)))
	}
	return reply, nil
}

// javaDuration spells a time as java.time.Duration does.
func javaDuration(d time.Duration) string {
	spelled := "PT"
	if hours := d / time.Hour; hours > 0 {
		spelled += fmt.Sprintf("%dH", hours)
	}
	if minutes := d % time.Hour / time.Minute; minutes > 0 {
		spelled += fmt.Sprintf("%dM", minutes)
	}
	if rest := d % time.Minute; rest > 0 || d == 0 {
		spelled += fmt.Sprintf("%gS", rest.Seconds())
	}
	return spelled
}

func (c *call) createTag() (any, error) {
	var in rest.CreateTag
	t, err := c.toChange(&in)
	if err != nil {
		return nil, err
	}
	args := map[string]string{"tag": in.TagName, "time_retained": in.TimeRetained}
	if in.SnapshotID != nil {
		args["snapshot"] = fmt.Sprint(*in.SnapshotID)
	}
	if err = c.steward.Call(c.ctx, t, "create_tag", args); fault.KindOf(err) == fault.NotFound {
		return nil, about(rest.ResourceSnapshot, args["snapshot"], err)
	}
	return nil, about(rest.ResourceTag, in.TagName, err)
}

func (c *call) deleteTag() (any, error) {
	t, err := c.toChange(nil)
	if err != nil {
		return nil, err
	}
	name := c.names[2]
	if _, err := c.tag(t, name); err != nil { // else the procedure would take it for a list
		return nil, err
	}
	return nil, about(rest.ResourceTag, name, c.steward.Call(c.ctx, t, "delete_tag", map[string]string{"tag": name}))
}

func (c *call) listBranches() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	branches, err := t.Branches(c.ctx)
	names := []string{}
	for _, b := range branches {
		names = append(names, b.Name)
	}
	return map[string][]string{"branches": names}, err
}

func (c *call) createBranch() (any, error) {
	var in rest.CreateBranch
	t, err := c.toChange(&in)
	if err != nil {
		return nil, err
	}
	err = c.steward.Call(c.ctx, t, "create_branch", map[string]string{"branch": in.Branch, "tag": in.FromTag})
	if fault.KindOf(err) == fault.NotFound {
		return nil, about(rest.ResourceTag, in.FromTag, err)
	}
	return nil, about(rest.ResourceBranch, in.Branch, err)
}

// onBranch runs a procedure for the route's branch.
func (c *call) onBranch(procedure string) (any, error) {
	t, err := c.toChange(nil)
	if err != nil {
		return nil, err
	}
	name := c.names[2]
	if _, err = t.OnBranch(c.ctx, name); err == nil { // else the procedure would take it for a list
		err = c.steward.Call(c.ctx, t, procedure, map[string]string{"branch": name})
	}
	return nil, about(rest.ResourceBranch, name, err)
}

func (c *call) deleteBranch() (any, error) { return c.onBranch("delete_branch") }

func (c *call) fastForward() (any, error) { return c.onBranch("fast_forward") }

func (c *call) listConsumers() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	all, err := t.Consumers(c.ctx)
	if err != nil {
		return nil, err
	}
	found, next, err := page(c, all, func(r *paimon.Consumer) string { return r.Name }, func(r *paimon.Consumer) (*map[string]any, error) {
		return &map[string]any{"consumerId": r.Name, "nextSnapshot": r.NextSnapshot}, nil
	})
	return paged("consumers", found, next), err
}

func (c *call) resetConsumer() (any, error) {
	var in struct {
		ConsumerID     string
		NextSnapshotID *int64
	}
	t, err := c.toChange(&in)
	if err != nil {
		return nil, err
	}
	err = c.steward.ResetConsumer(c.ctx, t, in.ConsumerID, in.NextSnapshotID)
	if in.NextSnapshotID != nil {
		err = about(rest.ResourceSnapshot, fmt.Sprint(*in.NextSnapshotID), err)
	}
	return nil, err
}

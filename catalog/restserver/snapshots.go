package restserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/write"
)

// commit takes no notice of the request's statistics: the manifests say the same.
func (c *call) commit() (any, error) {
	var in rest.Commit
	t, err := c.toChange(&in)
	if err != nil {
		return nil, err
	}
	if t.Options.HoldsPlainFiles() {
		return nil, fault.Invalidf("table %s holds plain files, and has no snapshots", t)
	}
	s, err := paimon.ParseProposal(in.Snapshot)
	if err != nil {
		return nil, err
	}
	won, err := c.steward.Commit(c.ctx, t, write.Foreign{TableID: in.TableID, BaseUUID: in.BaseSnapshotUUID, Snapshot: s})
	return rest.Committed{Success: won}, about(rest.ResourceTable, t.Name, err)
}

// atEnd returns the earliest or the latest snapshot, as it is stored.
func (c *call) atEnd(t *paimon.Table, version string) (s *paimon.Snapshot, err error) {
	const attempts = 5 // an expiry or a rollback can take the one that was just found
	for range attempts {
		var id int64
		if version == "EARLIEST" {
			id, err = t.EarliestID(c.ctx)
		} else if s, err = t.LatestSnapshot(c.ctx); s != nil {
			id = s.ID
		}
		if err != nil {
			return nil, err
		}
		if id == 0 {
			return nil, about(rest.ResourceSnapshot, version, fault.New(fault.NotFound, "table %s has no snapshot", t))
		}
		if s, err = t.StoredSnapshot(c.ctx, id); fault.KindOf(err) != fault.NotFound {
			return s, err
		}
	}
	return nil, fault.New(fault.Conflict, "table %s: its snapshots are being deleted; try again", t)
}

func statisticsOf(sum paimon.FileTotals) rest.Statistics {
	return rest.Statistics{RecordCount: sum.Rows, FileSizeInBytes: sum.Bytes, FileCount: sum.Files, LastFileCreationTime: sum.LastCreated}
}

func (c *call) latestSnapshot() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	s, err := c.atEnd(t, "LATEST")
	if err != nil {
		return nil, err
	}
	sum, err := t.Totals(c.ctx, s)
	if err != nil { // the client may be able to read the manifests, and will report it if not
		const unknown = -1
		sum = paimon.FileTotals{Rows: s.TotalRecordCount, Bytes: unknown, Files: unknown, LastCreated: unknown}
	}
	return rest.LatestSnapshot{Snapshot: rest.TableSnapshot{Snapshot: s.Verbatim, Statistics: statisticsOf(sum)}}, nil
}

func (c *call) getSnapshot() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	var s *paimon.Snapshot
	switch version := c.names[2]; {
	case version == "EARLIEST" || version == "LATEST":
		s, err = c.atEnd(t, version)
	case strings.Trim(version, "0123456789") == "":
		id, _ := strconv.ParseInt(version, 10, 64)
		s, err = t.StoredSnapshot(c.ctx, id)
	default:
		var tag *paimon.Tag
		if tag, err = t.Tag(c.ctx, version); err == nil {
			s, err = t.StoredTag(c.ctx, tag)
		}
	}
	if err != nil {
		return nil, about(rest.ResourceSnapshot, c.names[2], err)
	}
	return map[string]json.RawMessage{"snapshot": s.Verbatim}, nil
}

func (c *call) listSnapshots() (any, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	ids, err := t.SnapshotIDs(c.ctx)
	if err != nil {
		return nil, err
	}
	newestFirst := func(id int64) string { return fmt.Sprintf("%019d", math.MaxInt64-id) }
	snapshots, next, err := page(c, ids, newestFirst, func(id int64) (*json.RawMessage, error) {
		s, err := t.StoredSnapshot(c.ctx, id)
		if err != nil {
			return nil, err
		}
		return &s.Verbatim, nil
	})
	return paged("snapshots", snapshots, next), err
}

func (c *call) rollback() (any, error) {
	var in rest.Rollback
	t, err := c.toChange(&in)
	if err != nil {
		return nil, err
	}
	to := in.Instant
	return nil, c.steward.Rollback(c.ctx, t, in.FromSnapshot, func() (*paimon.Snapshot, error) {
		switch to.Type {
		case "snapshot":
			s, err := t.SnapshotOrTagged(c.ctx, to.SnapshotID)
			return s, about(rest.ResourceSnapshot, fmt.Sprint(to.SnapshotID), err)
		case "tag":
			tag, err := c.tag(t, to.TagName)
			if err != nil {
				return nil, err
			}
			return &tag.Snapshot, nil
		}
		return nil, fault.Invalidf("an instant's type is snapshot or tag, not %q", to.Type)
	})
}

// partition is one that has files. Nothing marks it as done.
type partition struct {
	rest.PartitionStatistics
	Done bool `json:"done"`
}

func partitionOf(p *paimon.PartitionSummary) *partition {
	return &partition{PartitionStatistics: rest.PartitionStatistics{
		Spec: p.Spec, Statistics: statisticsOf(p.FileTotals), TotalBuckets: int(p.TotalBuckets),
	}}
}

func (c *call) partitions() ([]*paimon.PartitionSummary, error) {
	t, err := c.table()
	if err != nil {
		return nil, err
	}
	if t.Options.HoldsPlainFiles() { // Java then lists the directories
		return nil, fault.Unsupportedf("listing the partitions of plain files (%s)", t)
	}
	return t.PartitionSummaries(c.ctx)
}

func (c *call) listPartitions() (any, error) {
	matches, err := c.like("partitionNamePattern")
	if err != nil {
		return nil, err
	}
	all, err := c.partitions()
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(p *paimon.PartitionSummary) bool { return !matches(p.Name) })
	found, next, err := page(c, all, func(p *paimon.PartitionSummary) string { return p.Name },
		func(p *paimon.PartitionSummary) (*partition, error) { return partitionOf(p), nil })
	return paged("partitions", found, next), err
}

func (c *call) findPartitions() (any, error) {
	var in struct{ Specs []map[string]string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if len(in.Specs) > maxPage {
		return nil, fault.Invalidf("one call may ask for at most %d partitions", maxPage)
	}
	all, err := c.partitions()
	found := []*partition{}
	for _, p := range all {
		if slices.ContainsFunc(in.Specs, func(spec map[string]string) bool { return maps.Equal(spec, p.Spec) }) {
			found = append(found, partitionOf(p))
		}
	}
	return paged("partitions", found, rest.Page{}), err
}

package iceberg

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/paimon"
)

// metadata is the content of a v<N>.metadata.json.
type metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastSequenceNumber int64             `json:"last-sequence-number"`
	LastUpdated        int64             `json:"last-updated-ms"`
	LastColumnID       int               `json:"last-column-id"`
	Schemas            []object          `json:"schemas"`
	CurrentSchemaID    int64             `json:"current-schema-id"`
	PartitionSpecs     []object          `json:"partition-specs"`
	DefaultSpecID      int               `json:"default-spec-id"`
	LastPartitionID    int               `json:"last-partition-id"`
	SortOrders         []object          `json:"sort-orders"`
	DefaultSortOrderID int               `json:"default-sort-order-id"`
	Snapshots          []*snapshot       `json:"snapshots"` // oldest first
	CurrentSnapshotID  int64             `json:"current-snapshot-id"`
	NextRowID          *int64            `json:"next-row-id,omitempty"`
	Properties         map[string]string `json:"properties"`
	Refs               map[string]ref    `json:"refs"`
}

type snapshot struct {
	SequenceNumber int64             `json:"sequence-number"`
	ID             int64             `json:"snapshot-id"`
	ParentID       int64             `json:"parent-snapshot-id,omitempty"`
	TimeMillis     int64             `json:"timestamp-ms"`
	Summary        map[string]string `json:"summary"`
	ManifestList   string            `json:"manifest-list"`
	SchemaID       int64             `json:"schema-id"`
	FirstRowID     *int64            `json:"first-row-id,omitempty"`
	AddedRows      *int64            `json:"added-rows,omitempty"`
}

type ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
	MaxAge     int64  `json:"max-ref-age-ms"`
}

// identityKey tells a snapshot from one that had its id before a rollback.
const identityKey = "paimon-commit-identity"

func identity(s *paimon.Snapshot) string {
	if s.UUID != "" {
		return s.UUID
	}
	return fmt.Sprintf("%s:%d:%d", s.CommitUser, s.CommitIdentifier, s.TimeMillis)
}

// upTo returns the snapshots as far as s, or nil if s is not among them.
func (m *metadata) upTo(s *paimon.Snapshot) []*snapshot {
	at := slices.IndexFunc(m.Snapshots, func(listed *snapshot) bool {
		return listed.ID == s.ID && listed.Summary[identityKey] == identity(s)
	})
	if at < 0 {
		return nil
	}
	return slices.Clone(m.Snapshots[:at+1])
}

// tally counts data files for a snapshot's summary.
type tally struct{ files, rows, bytes int64 }

func (t *tally) add(f *dataFile) {
	t.files, t.rows, t.bytes = t.files+1, t.rows+f.Rows, t.bytes+f.Size
}

// outcome is what a snapshot lists, and how that differs from its parent.
type outcome struct {
	manifests      []*manifest
	added, deleted tally
	totalBytes     int64
	partitions     map[string]bool // that changed
}

func (o *outcome) summary(s *paimon.Snapshot) map[string]string {
	operation := "append"
	if o.deleted.files > 0 || s.CommitKind == paimon.CommitOverwrite {
		if operation = "overwrite"; s.CommitKind == paimon.CommitCompact {
			operation = "replace"
		}
	}
	var live [2]tally // by content
	for _, m := range o.manifests {
		live[m.Content].files += int64(m.AddedFiles + m.ExistingFiles)
		live[m.Content].rows += m.AddedRows + m.ExistingRows
	}
	summary := map[string]string{"operation": operation, identityKey: identity(s)}
	for key, n := range map[string]int64{
		"added-data-files": o.added.files, "added-records": o.added.rows, "added-files-size": o.added.bytes,
		"deleted-data-files": o.deleted.files, "deleted-records": o.deleted.rows, "removed-files-size": o.deleted.bytes,
		"total-data-files": live[data].files, "total-records": live[data].rows, "total-files-size": o.totalBytes,
		"total-delete-files": live[deletes].files, "total-position-deletes": live[deletes].rows, "total-equality-deletes": 0,
		"changed-partition-count": int64(len(o.partitions)),
	} {
		summary[key] = strconv.FormatInt(n, 10)
	}
	return summary
}

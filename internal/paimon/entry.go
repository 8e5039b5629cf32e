package paimon

import "strings"

// Manifest describes one manifest file. Its bounds cover deleted entries too,
// and are nil where the writer did not record them.
type Manifest struct {
	Name           string `avro:"_FILE_NAME"`
	Size           int64  `avro:"_FILE_SIZE"`
	Added          int64  `avro:"_NUM_ADDED_FILES"`
	Deleted        int64  `avro:"_NUM_DELETED_FILES"`
	PartitionStats Stats  `avro:"_PARTITION_STATS"`
	SchemaID       int64  `avro:"_SCHEMA_ID"`
	MinBucket      *int32 `avro:"_MIN_BUCKET"`
	MaxBucket      *int32 `avro:"_MAX_BUCKET"`
	MinLevel       *int32 `avro:"_MIN_LEVEL"`
	MaxLevel       *int32 `avro:"_MAX_LEVEL"`
	MinRowID       *int64 `avro:"_MIN_ROW_ID"`
	MaxRowID       *int64 `avro:"_MAX_ROW_ID"`
}

// EntryKind says what an entry does to the table.
type EntryKind int32

// The entry kinds.
const (
	Add EntryKind = iota
	Delete
)

// Entry adds a data file to a bucket, or deletes it.
type Entry struct {
	Kind         EntryKind `avro:"_KIND"`
	Partition    []byte    `avro:"_PARTITION"` // a serialised row of the partition columns
	Bucket       int32     `avro:"_BUCKET"`
	TotalBuckets int32     `avro:"_TOTAL_BUCKETS"` // when the file was written; negative if not fixed
	File         DataFile  `avro:"_FILE"`
}

// SourceAppend is the Source of a file that an insert wrote, not a compaction.
const SourceAppend int32 = 0

// DataFile describes a data file. A nil pointer means not recorded.
type DataFile struct {
	Name          string   `avro:"_FILE_NAME"`
	Size          int64    `avro:"_FILE_SIZE"`
	Rows          int64    `avro:"_ROW_COUNT"`
	MinKey        []byte   `avro:"_MIN_KEY"` // a serialised row of Schema.KeyFields
	MaxKey        []byte   `avro:"_MAX_KEY"`
	KeyStats      Stats    `avro:"_KEY_STATS"`
	ValueStats    Stats    `avro:"_VALUE_STATS"`
	MinSequence   int64    `avro:"_MIN_SEQUENCE_NUMBER"`
	MaxSequence   int64    `avro:"_MAX_SEQUENCE_NUMBER"`
	SchemaID      int64    `avro:"_SCHEMA_ID"`
	Level         int32    `avro:"_LEVEL"`
	ExtraFiles    []string `avro:"_EXTRA_FILES"`
	CreationTime  *int64   `avro:"_CREATION_TIME"` // milliseconds since 1970
	DeleteRows    *int64   `avro:"_DELETE_ROW_COUNT"`
	EmbeddedIndex []byte   `avro:"_EMBEDDED_FILE_INDEX"`
	Source        *int32   `avro:"_FILE_SOURCE"`
	// ValueStatsColumns names the columns of ValueStats. Nil means all that the
	// file holds; empty means none.
	ValueStatsColumns []string `avro:"_VALUE_STATS_COLS"`
	ExternalPath      string   `avro:"_EXTERNAL_PATH,omitzero"`
	FirstRowID        *int64   `avro:"_FIRST_ROW_ID"`
	// WriteColumns names the columns that the file holds. Nil means all of its
	// schema's.
	WriteColumns         []string `avro:"_WRITE_COLS"`
	WriteColumnSequences []int64  `avro:"_WRITE_COLS_SEQUENCES"`
}

// Identity is what a Delete must share with an Add to cancel it. The name is
// not enough: a file moves up a level by a Delete and an Add of the same name.
type Identity struct {
	name, partition, extraFiles, embeddedIndex, externalPath string
	bucket, level                                            int32
}

// Identity returns what tells the entry's file from all others.
func (e *Entry) Identity() Identity {
	f := &e.File
	return Identity{
		f.Name, string(e.Partition), strings.Join(f.ExtraFiles, "/"), string(f.EmbeddedIndex), f.ExternalPath,
		e.Bucket, f.Level,
	}
}

// The types of index file that flightd writes. All others are global indexes.
const (
	HashIndex           = "HASH"
	DeletionVectorIndex = "DELETION_VECTORS"
)

// IndexEntry describes a live index file.
type IndexEntry struct {
	Kind            EntryKind              `avro:"_KIND"`
	Partition       []byte                 `avro:"_PARTITION"`
	Bucket          int32                  `avro:"_BUCKET"`
	Type            string                 `avro:"_INDEX_TYPE"`
	Name            string                 `avro:"_FILE_NAME"`
	Size            int64                  `avro:"_FILE_SIZE"`
	Rows            int64                  `avro:"_ROW_COUNT"`
	DeletionVectors []*DeletionVectorRange `avro:"_DELETIONS_VECTORS_RANGES"`
	ExternalPath    string                 `avro:"_EXTERNAL_PATH,omitzero"`
	Global          *GlobalIndex           `avro:"_GLOBAL_INDEX"`
}

// DeletionVectorRange locates a data file's deletion vector in an index file.
type DeletionVectorRange struct {
	DataFile    string `avro:"f0"`
	Offset      int32  `avro:"f1"`
	Length      int32  `avro:"f2"`
	Cardinality *int64 `avro:"_CARDINALITY"`
}

// GlobalIndex describes an index over a range of row ids.
type GlobalIndex struct {
	FirstRowID    int64   `avro:"_ROW_RANGE_START"`
	LastRowID     int64   `avro:"_ROW_RANGE_END"`
	FieldID       int32   `avro:"_INDEX_FIELD_ID"`
	ExtraFieldIDs []int32 `avro:"_EXTRA_FIELD_IDS"`
	Meta          []byte  `avro:"_INDEX_META"`
	SourceMeta    []byte  `avro:"_SOURCE_META"`
}

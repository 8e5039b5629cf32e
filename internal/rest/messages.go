package rest

import "encoding/json"

// Config answers GET /v1/config. A client's own options lie between the two.
type Config struct {
	Defaults  map[string]string `json:"defaults"`
	Overrides map[string]string `json:"overrides"`
}

// Page is part of every paged reply. The last page has no token, or an empty one.
type Page struct {
	NextPageToken *string `json:"nextPageToken"`
}

// Identifier names a table or a view. Object may go on with $branch_x.
type Identifier struct {
	Database string `json:"database"`
	Object   string `json:"object"`
}

// Audit says who made and changed something, and when, in epoch milliseconds.
type Audit struct {
	Owner     string  `json:"owner"` // never null, which Flink refuses among a table's options
	CreatedAt int64   `json:"createdAt"`
	CreatedBy *string `json:"createdBy"`
	UpdatedAt int64   `json:"updatedAt"`
	UpdatedBy *string `json:"updatedBy"`
}

// Databases is a page of names.
type Databases struct {
	Databases []string `json:"databases"`
	Page
}

// CreateDatabase is a request.
type CreateDatabase struct {
	Name    string            `json:"name"`
	Options map[string]string `json:"options"`
}

// Database describes one.
type Database struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Location string            `json:"location"`
	Options  map[string]string `json:"options"`
	Audit
}

// AlterDatabase changes a database's options.
type AlterDatabase struct {
	Removals []string          `json:"removals"`
	Updates  map[string]string `json:"updates"`
}

// Tables is a page of a database's names.
type Tables struct {
	Tables []string `json:"tables"`
	Page
}

// Schema is a table's definition. Fields are spelled as in a schema file.
type Schema struct {
	Fields        json.RawMessage   `json:"fields"`
	PartitionKeys []string          `json:"partitionKeys"`
	PrimaryKeys   []string          `json:"primaryKeys"`
	Options       map[string]string `json:"options"`
	Comment       *string           `json:"comment"`
}

// CreateTable is a request.
type CreateTable struct {
	Identifier Identifier `json:"identifier"`
	Schema     Schema     `json:"schema"`
}

// Table describes one. Its ID survives a rename.
type Table struct {
	ID         string `json:"id"`
	Database   string `json:"database"`
	Name       string `json:"name"`
	Path       string `json:"path"`
	IsExternal bool   `json:"isExternal"`
	SchemaID   int64  `json:"schemaId"`
	Schema     Schema `json:"schema"`
	Audit
}

// Rename moves a table or a view.
type Rename struct {
	Source      Identifier `json:"source"`
	Destination Identifier `json:"destination"`
}

// AlterTable is a request.
type AlterTable struct {
	Changes []SchemaChange `json:"changes"`
}

// SchemaChange has the keys of every action. FieldNames is a path into nested rows.
type SchemaChange struct {
	Action          string          `json:"action"`
	Key             string          `json:"key,omitempty"`
	Value           *string         `json:"value,omitempty"`
	Comment         *string         `json:"comment,omitempty"`
	FieldNames      []string        `json:"fieldNames,omitempty"`
	DataType        json.RawMessage `json:"dataType,omitempty"`
	Move            *Move           `json:"move,omitempty"`
	NewName         string          `json:"newName,omitempty"`
	NewDataType     json.RawMessage `json:"newDataType,omitempty"`
	KeepNullability bool            `json:"keepNullability,omitempty"`
	NewNullability  *bool           `json:"newNullability,omitempty"`
	NewComment      *string         `json:"newComment,omitempty"`
	NewDefaultValue *string         `json:"newDefaultValue,omitempty"`
}

// Move places a column: its Type is FIRST, AFTER, BEFORE or LAST.
type Move struct {
	FieldName          string `json:"fieldName"`
	ReferenceFieldName string `json:"referenceFieldName,omitempty"`
	Type               string `json:"type"`
}

// Commit asks the catalog to publish a snapshot on top of the one with BaseSnapshotUUID.
type Commit struct {
	TableID          string                `json:"tableId"`
	BaseSnapshotUUID *string               `json:"baseSnapshotUuid"`
	Snapshot         json.RawMessage       `json:"snapshot"`
	Statistics       []PartitionStatistics `json:"statistics"` // what the commit changes
}

// Committed is false if another commit came first.
type Committed struct {
	Success bool `json:"success"`
}

// Statistics describes a set of data files.
type Statistics struct {
	RecordCount          int64 `json:"recordCount"`
	FileSizeInBytes      int64 `json:"fileSizeInBytes"`
	FileCount            int64 `json:"fileCount"`
	LastFileCreationTime int64 `json:"lastFileCreationTime"`
}

// PartitionStatistics describes a partition's files.
type PartitionStatistics struct {
	Spec map[string]string `json:"spec"`
	Statistics
	TotalBuckets int `json:"totalBuckets"`
}

// LatestSnapshot answers GET …/snapshot.
type LatestSnapshot struct {
	Snapshot TableSnapshot `json:"snapshot"`
}

// TableSnapshot is a snapshot, and the totals of its files.
type TableSnapshot struct {
	Snapshot json.RawMessage `json:"snapshot"`
	Statistics
}

// Token holds options for the storage of one table.
type Token struct {
	Token           map[string]string `json:"token"`
	ExpiresAtMillis int64             `json:"expiresAtMillis"`
}

// QueryAuth is what a reader must apply to a table's rows.
type QueryAuth struct {
	Filter        []string          `json:"filter"`
	ColumnMasking map[string]string `json:"columnMasking"`
}

// Rollback returns a table to an instant, if its latest snapshot is FromSnapshot.
type Rollback struct {
	Instant      Instant `json:"instant"`
	FromSnapshot *int64  `json:"fromSnapshot,omitempty"`
}

// Instant is of the Type "snapshot" or "tag".
type Instant struct {
	Type       string `json:"type"`
	SnapshotID int64  `json:"snapshotId,omitempty"`
	TagName    string `json:"tagName,omitempty"`
}

// CreateTag tags a snapshot, or the latest.
type CreateTag struct {
	TagName      string `json:"tagName"`
	SnapshotID   *int64 `json:"snapshotId"`
	TimeRetained string `json:"timeRetained,omitempty"`
}

// CreateBranch starts a branch, empty or from a tag.
type CreateBranch struct {
	Branch  string `json:"branch"`
	FromTag string `json:"fromTag,omitempty"`
}

// Views is a page of a database's names.
type Views struct {
	Views []string `json:"views"`
	Page
}

// ViewSchema is a view's definition. Dialects holds other texts of Query, by engine.
type ViewSchema struct {
	Fields   json.RawMessage   `json:"fields"`
	Query    string            `json:"query"`
	Dialects map[string]string `json:"dialects"`
	Comment  *string           `json:"comment"`
	Options  map[string]string `json:"options"`
}

// CreateView is a request.
type CreateView struct {
	Identifier Identifier `json:"identifier"`
	Schema     ViewSchema `json:"schema"`
}

// View describes one.
type View struct {
	ID     string     `json:"id"`
	Name   string     `json:"name"`
	Schema ViewSchema `json:"schema"`
	Audit
}

package paimon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

// MaxNameLength is the most bytes that file systems allow in one name.
const MaxNameLength = 255

// BucketDir returns the directory of a bucket's files, as Java spells it.
func (t *Table) BucketDir(partition []byte, bucket int32) (string, error) {
	values, err := t.PartitionValues(partition)
	if err != nil {
		return "", t.wrap(err)
	}
	segments := t.partitionSegments(values, t.spellings()[0])
	for i, segment := range segments {
		if len(segment) > MaxNameLength {
			return "", t.wrap(fault.New(fault.Limit,
				"a value of partition column %q makes a directory name of %d bytes; the limit is %d",
				t.Schema.PartitionKeys[i], len(segment), MaxNameLength))
		}
	}
	dir, ok := t.bucketDir(segments, bucket)
	if !ok {
		return "", t.wrap(fault.Unsupportedf("a data directory outside the table (%q)", dir))
	}
	return dir, nil
}

// PartitionValues decodes a partition, which has none in an unpartitioned table.
func (t *Table) PartitionValues(partition []byte) ([]types.Value, error) {
	if len(t.Schema.PartitionKeys) == 0 {
		return nil, nil
	}
	return DecodeRow(partition, t.Schema.PartitionFields())
}

// spellings lists the ways in which writers name a partition, the table's own first.
func (t *Table) spellings() []spelling {
	if t.Options.isTrue("partition.legacy-name") {
		return []spelling{javaLegacySpelling, pythonSpelling, javaSpelling}
	}
	return []spelling{javaSpelling, pythonSpelling, javaLegacySpelling}
}

func (t *Table) partitionSegments(values []types.Value, s spelling) []string {
	segments := make([]string, len(values))
	for i, f := range t.Schema.PartitionFields() {
		segments[i] = s.escape(f.Name) + "=" + s.escape(t.partitionText(f, values[i], s))
	}
	return segments
}

// partitionText is a partition's value in its directory's name, before it is escaped.
func (t *Table) partitionText(f types.Field, value types.Value, s spelling) string {
	text := ""
	if value != nil {
		text = s.format(f.Type, value)
	}
	if strings.TrimFunc(text, s.isSpace) == "" {
		return t.Options.DefaultPartitionName()
	}
	return text
}

// bucketDir also reports whether the directory is inside the table, which an
// unescaped value need not be.
func (t *Table) bucketDir(segments []string, bucket int32) (string, bool) {
	name := "bucket-" + strconv.Itoa(int(bucket))
	if bucket == PostponeBucket {
		name = "bucket-postpone"
	}
	dir := path.Join(t.Dir, t.Options.value("data-file.path-directory"), path.Join(segments...), name)
	return dir, strings.HasPrefix(dir, t.Dir+"/") && !strings.Contains(dir, "\x00")
}

// OpenFile opens an entry's data file and checks its size.
func (t *Table) OpenFile(ctx context.Context, e *Entry) (storage.File, string, error) {
	f, name, err := t.openAnySize(ctx, e)
	if err != nil {
		return nil, "", t.wrap(err)
	}
	if err := checkSize(name, f.Size(), e.File.Size); err != nil {
		f.Close()
		return nil, "", t.wrap(err)
	}
	return f, name, nil
}

func (t *Table) openAnySize(ctx context.Context, e *Entry) (storage.File, string, error) {
	names, err := t.placesOf(e)
	if err != nil {
		return nil, "", err
	}
	for _, name := range names {
		if f, err := t.FS.Open(ctx, name); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENAMETOOLONG) {
			return f, name, err
		}
	}
	return nil, "", missing(names[0])
}

// placesOf returns one or more paths, of which an entry's file has the first that exists.
// Manifests do not say where a file lies, so there is one for each writer's spelling of the partition.
func (t *Table) placesOf(e *Entry) (names []string, _ error) {
	if e.File.ExternalPath != "" {
		name, err := t.FS.Path(e.File.ExternalPath)
		if err != nil {
			return nil, fmt.Errorf("external path: %w", err)
		}
		return []string{name}, nil
	}
	if err := checkFileName(e.File.Name); err != nil {
		return nil, err
	}
	values, err := t.PartitionValues(e.Partition)
	if err != nil {
		return nil, err
	}
	for _, s := range t.spellings() {
		dir, ok := t.bucketDir(t.partitionSegments(values, s), e.Bucket)
		if name := path.Join(dir, e.File.Name); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, fault.Unsupportedf("a data directory outside the table (for %s)", e.File.Name)
	}
	return names, nil
}

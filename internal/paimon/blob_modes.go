package paimon

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// BlobMode is how a column keeps its BLOBs.
type BlobMode int

// The modes.
const (
	NoBlobs         BlobMode = iota
	ManagedBlobs             // payloads, in the table's own blob files
	DescriptorBlobs          // descriptors of payloads that the table does not own
	ViewBlobs                // the names of other tables' cells
)

var (
	blobOptions    = [...]string{ManagedBlobs: "blob-field", "blob-descriptor-field", "blob-view-field"}
	blobDirectives = [...]string{ManagedBlobs: "__BLOB_FIELD", "__BLOB_DESCRIPTOR_FIELD", "__BLOB_VIEW_FIELD"}
	blobModes      = []BlobMode{ManagedBlobs, DescriptorBlobs, ViewBlobs}
)

// IsPointer reports whether a column holds bytes that say where its payloads are. Below the
// planner those bytes are the payload of an inline value, so nothing there can follow them.
func (m BlobMode) IsPointer() bool { return m >= DescriptorBlobs }

// BlobMode returns the mode of one of the table's columns.
func (s *Schema) BlobMode(f types.Field) BlobMode {
	switch {
	case !f.Type.HasBlob():
		return NoBlobs
	case slices.Contains(s.Options.blobColumns(ViewBlobs), f.Name):
		return ViewBlobs
	case slices.Contains(s.Options.blobColumns(DescriptorBlobs), f.Name):
		return DescriptorBlobs
	}
	return ManagedBlobs
}

// ResolvesBlobViews reports whether reads return what views name, instead of the views.
func (o Options) ResolvesBlobViews() bool { return o.isTrue("blob-view.resolve.enabled") }

func (o Options) blobColumns(mode BlobMode) []string { return splitList(o.value(blobOptions[mode])) }

func (o Options) setBlobColumns(mode BlobMode, names []string) {
	for _, key := range optionsByKey[blobOptions[mode]].names {
		delete(o, key)
	}
	if len(names) > 0 {
		o[blobOptions[mode]] = strings.Join(names, ",")
	}
}

// dropBlobColumn takes a column off the lists of every mode.
func (o Options) dropBlobColumn(name string) {
	for _, mode := range blobModes {
		if list := o.blobColumns(mode); slices.Contains(list, name) {
			o.setBlobColumns(mode, slices.DeleteFunc(list, func(other string) bool { return other == name }))
		}
	}
}

// adoptBlobs makes BLOBs of the binary columns that an option or a comment marks, and
// turns on what BLOBs need.
func (s *Schema) adoptBlobs() error {
	for _, mode := range blobModes {
		names, err := s.resolve(blobOptions[mode], s.Options.blobColumns(mode))
		for i := 0; i < len(names) && err == nil; i++ {
			err = makeBlob(&s.Fields[s.indexOf(names[i])], mode)
		}
		if err != nil {
			return err
		}
		s.Options.setBlobColumns(mode, names)
	}
	for i := range s.Fields {
		if err := s.Options.applyBlobDirective(&s.Fields[i]); err != nil {
			return err
		}
		if s.Fields[i].Type.HasBlob() && len(s.PrimaryKeys) == 0 {
			s.Options.setIfAbsent("row-tracking.enabled", "true")
			s.Options.setIfAbsent("data-evolution.enabled", "true")
		}
	}
	return nil
}

// applyBlobDirective gives a column the mode that its comment asks for, if any.
func (o Options) applyBlobDirective(f *types.Field) error {
	mode, err := cutBlobDirective(f)
	if err != nil || mode == NoBlobs {
		return err
	}
	switch list := o.blobColumns(mode); {
	case slices.Contains(list, f.Name):
	case slices.Equal(splitList(f.Name), []string{f.Name}):
		o.setBlobColumns(mode, append(list, f.Name))
	case mode.IsPointer(): // for the other mode the type alone suffices
		return fault.Invalidf("option %q cannot hold the name of column %q", blobOptions[mode], f.Name)
	}
	return makeBlob(f, mode)
}

func makeBlob(f *types.Field, mode BlobMode) error {
	t := f.Type.WithBlobs()
	if t == nil || t.IsNested() && mode.IsPointer() {
		return errBlobType(*f, mode)
	}
	f.Type = t
	return nil
}

func errBlobType(f types.Field, mode BlobMode) error {
	if mode.IsPointer() {
		return fault.Invalidf("column %q of '%s' must be BLOB or BYTES, not %s", f.Name, blobOptions[mode], f.Type.Name())
	}
	return fault.Invalidf("blob column %q must be BLOB or BYTES, or an ARRAY or MAP of them, not %s", f.Name, f.Type.Name())
}

// cutBlobDirective takes the directive off a comment such as "__BLOB_FIELD; text".
func cutBlobDirective(f *types.Field) (BlobMode, error) {
	directive, rest, _ := strings.Cut(strings.TrimSpace(f.Comment), ";")
	switch mode := BlobMode(slices.Index(blobDirectives[:], directive)); {
	case mode > NoBlobs:
		f.Comment = strings.TrimSpace(rest)
		return mode, nil
	case directive == "__VECTOR_FIELD":
		return NoBlobs, fault.Unsupportedf("the directive %s (column %q)", directive, f.Name)
	case strings.HasPrefix(directive, "__BLOB") || strings.HasPrefix(directive, "__VECTOR"):
		return NoBlobs, fault.Invalidf("column %q: unknown directive %q; a blob's comment is '__BLOB_FIELD; text', or begins with %s or %s",
			f.Name, directive, blobDirectives[DescriptorBlobs], blobDirectives[ViewBlobs])
	}
	return NoBlobs, nil
}

// checkBlobTypes refuses the shapes and modes that Paimon cannot store.
func (s *Schema) checkBlobTypes() error {
	for _, f := range s.Fields {
		switch mode := s.BlobMode(f); {
		case mode == NoBlobs:
		case mode.IsPointer() && f.Type.Kind != types.Blob:
			return errBlobType(f, mode)
		case mode == ViewBlobs && slices.Contains(s.Options.blobColumns(DescriptorBlobs), f.Name):
			return fault.Invalidf("column %q cannot be in both 'blob-view-field' and 'blob-descriptor-field'", f.Name)
		case f.Type.Kind != types.Blob && !f.Type.IsBlobCollection():
			return fault.Invalidf("column %q cannot be %s: Paimon stores BLOB, ARRAY<BLOB> and MAP<K, BLOB>, "+
				"where K is an integer, BOOLEAN, DECIMAL, DATE, TIME, text or bytes", f.Name, f.Type.Name())
		}
	}
	return nil
}

// checkBlobLists refuses an option that lists what is no BLOB column.
func (s *Schema) checkBlobLists() error {
	for _, mode := range blobModes {
		for _, name := range s.Options.blobColumns(mode) {
			if i := s.indexOf(name); i < 0 || !s.Fields[i].Type.HasBlob() {
				return fault.Invalidf("option %q lists %q, which is not a BLOB column", blobOptions[mode], name)
			}
		}
	}
	return nil
}

package engine

import (
	"context"
	"io"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/blob/uploads"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/planner"
)

// AcceptUploads comes before the first session. A read-only engine takes none, and cleans up none.
func (e *Engine) AcceptUploads(config uploads.Config) {
	if !e.readOnly {
		e.uploads = uploads.Open(e.runner.FS, config)
	}
}

// Upload stages the bytes that send writes, for blob_from_upload. size may be uploads.UnknownSize.
func (s *Session) Upload(ctx context.Context, size int64, send func(io.Writer) error) (receipt uploads.Receipt, err error) {
	request := describeStatement("UPLOAD BLOB", nil, sql.Bound)
	request.Kind = "upload"
	err = s.track(ctx, request, func(ctx context.Context, _ *activity.Statement) (err error) {
		if err = s.checkMayUpload(); err == nil {
			receipt, err = s.engine.uploads.Receive(ctx, s.Principal().Name, size, send)
		}
		return err
	})
	return receipt, err
}

func (s *Session) checkMayUpload() error {
	switch err := s.engine.checkMayWrite(); {
	case err != nil:
		return err
	case !s.Principal().MayWriteSomething():
		return fault.New(fault.Denied, "only a user with a write grant has uploads")
	case s.engine.uploads == nil:
		return errNoUploads
	}
	return nil
}

var errNoUploads = fault.Unsupportedf("an upload without a server")

type update = func(ctx context.Context, params *vector.Batch) (rows int64, err error)

// takingUploads lets a write follow references. The uploads that it takes are spent once it has written rows.
func (s *Session) takingUploads(run update) update {
	return func(ctx context.Context, params *vector.Batch) (rows int64, err error) {
		if s.engine.uploads == nil {
			refuse := func(context.Context, string) (blob.Descriptor, error) { return blob.Descriptor{}, errNoUploads }
			return run(planner.Writing(ctx, refuse), params)
		}
		use := s.engine.uploads.Use(s.Principal().Name)
		defer func() { use.End(ctx, err == nil && rows > 0) }()
		return run(planner.Writing(ctx, use.Take), params)
	}
}

// takeNoUpload serves a write that is only explained.
func takeNoUpload(context.Context, string) (blob.Descriptor, error) { return blob.Descriptor{}, nil }

func (c *call) discardUploads() (int64, error) {
	if err := c.checkMayUpload(); err != nil {
		return 0, err
	}
	return c.engine.uploads.Discard(c.ctx, c.Principal().Name)
}

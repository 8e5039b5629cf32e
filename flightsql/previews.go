package flightsql

import (
	"context"
	"slices"

	"google.golang.org/grpc/metadata"

	"github.com/flightd/flightd/internal/exec"
)

// PreviewHeader, if "true" on a DoGet, asks for a preview of each BLOB; see blob.ParsePreview.
const PreviewHeader = "flightd-blob-previews"

func withPreviews(ctx context.Context) context.Context {
	if slices.Contains(metadata.ValueFromIncomingContext(ctx, PreviewHeader), "true") {
		return exec.WithBlobPreviews(ctx)
	}
	return ctx
}

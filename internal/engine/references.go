package engine

import "github.com/flightd/flightd/internal/plan"

// KeepBlobReferences leaves the result's BLOBs as package blob describes them, so that running it
// reads no payload.
func (q *Query) KeepBlobReferences() {
	for i := range q.root.Results {
		q.root.Results[i].Blob = plan.BlobReference
	}
}

// Package flightsql serves an engine over Arrow Flight and Flight SQL.
//
// A read is bound and pinned to its snapshots in GetFlightInfo, and runs in
// DoGet. A write is applied in the one call that asks for it, GetFlightInfo or
// DoPut; never when it is prepared or its ticket is fetched. A ticket is sealed and
// holds all that plans its query again; the plan is only cached. Handles are
// random. Neither belongs to a connection. Handles and sessions are bounded in
// number and expire when idle.
//
// A result is copied once: each worker encodes its batches into a pooled buffer,
// which gRPC returns to the pool after sending it. gRPC takes a stream's next
// message only when the last has nearly left, so a slow client holds one message
// and one more for each worker.
//
// An upload is copied once too, into buffers that its vectors share. One batch is
// received while the last is written, and nothing commits before a clean end, but
// for a streaming ingest (stream.go), which commits as it goes.
//
// Handlers return plain errors, which toStatus turns into gRPC statuses.
package flightsql

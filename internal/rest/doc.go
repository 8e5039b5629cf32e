// Package rest is the protocol of Paimon's REST catalog, for its server and its client:
// messages, paths, errors and DLF signatures. It sends nothing itself.
//
// Schemas' fields, types and snapshots stay raw JSON, so that no key is lost on the way.
// Replies spell out the keys that are null, since pypaimon fails on absent ones.
package rest

// Package modeltest holds only a test. It runs seeded random statements on every
// kind of table, and compares each retained snapshot and tag with a plain model,
// and so too the copies that followers rebuild from their streams.
//
//	go test ./internal/engine/modeltest -seeds 200 -first 1000 -steps 100
//
// A failure prints the statements that led to it. Odd seeds turn background upkeep
// on, so their snapshot numbers differ from run to run.
package modeltest

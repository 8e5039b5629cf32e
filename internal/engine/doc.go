// Package engine runs SQL statements for any front end.
//
// A Session holds a current database and options. Prepare parses and binds, and
// changes nothing. A Statement binds again each time it is used, so it sees the
// session's state and the table's schema and snapshot of that moment; a Query
// keeps what it was planned with. All three are safe for concurrent use.
//
// Parameters are lent for the call. A result's batches are lent to its sinks; a
// BLOB column there holds final bytes, a payload or a descriptor.
//
// An INSERT is one commit or none. A panic is the error of one statement.
package engine

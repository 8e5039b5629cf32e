// Package systable makes the system tables that list a table's metadata, such as
// t$snapshots, with the columns and the spellings of Java Paimon in UTC.
//
// It reads no data file, so it works for tables that a scan refuses. Rows are made
// whole for each statement and belong to the caller. $ro and $row_tracking are
// scans: this package only knows their names.
package systable

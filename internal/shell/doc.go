// Package shell is `flightd sql`: it reads statements and commands from a terminal or a script,
// hands the statements to a Runner, and prints their results as a table, CSV, JSON Lines or Parquet.
// It learns names through SQL alone, so it is the same on a server and on a warehouse.
//
// Data is untrusted: no result, name, error or completion lets a control character reach a
// terminal, and CSV text does not start a formula in a spreadsheet.
package shell

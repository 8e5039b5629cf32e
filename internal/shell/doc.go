// Package shell prints the results of statements as a table, CSV or JSON Lines.
//
// Data is untrusted: no format lets a control character reach a terminal, and
// CSV text does not start a formula in a spreadsheet.
package shell

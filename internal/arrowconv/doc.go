// Package arrowconv converts between flightd's types and vectors and Arrow's.
//
// Going out, only plain types are used, which every client reads: no views,
// dictionaries or narrow decimals. An Encoder writes vectors straight into the
// body of an IPC message, with no Arrow array in between.
//
// Coming in, every type that has a Paimon counterpart is taken. Arrays are
// untrusted: they are validated. A vector shares the buffers that lie in Arrow as
// they do in it, so it is read-only and lasts as long as its record.
package arrowconv

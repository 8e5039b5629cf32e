// Package goclients tests flightd with Go's unmodified drivers: ADBC, and the two
// for database/sql. It is a module of its own, so that the server depends on none.
package goclients

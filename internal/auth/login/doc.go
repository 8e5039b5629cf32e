// Package login turns credentials into a principal, for gRPC and HTTP alike, and holds the
// server's TLS.
//
// A Login records what was proved, never what it allows: rights are looked up in the current users
// file on every call, and a login ends when its user or its credential leaves that file.
//
// Only passwords can be guessed, so only they are throttled. A password that was right is
// remembered, and costs no second hash. That must not make guessing cheap: a throttled attempt is
// refused even if it is right, and every other guess is counted before it waits for its hash.
package login

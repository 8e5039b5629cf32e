// Package sql turns SQL text into a typed syntax tree, with a hand-written lexer and a Pratt
// parser. It knows spelling only: which tables, columns, functions and types exist is for its
// callers to decide.
//
// Operators bind as in DuckDB. "x" and `x` are names, which keep their case; 'x' is text, with no
// backslash escapes. Paimon's statements are accepted as Spark spells them and as Flink does, and
// both give the same tree.
//
// Invariants:
//   - No tree is deeper than MaxDepth, so code that reads one may recurse.
//   - Parsing never backtracks and looks at most three tokens ahead, so its time is linear in the
//     length of the text.
//   - No clause is dropped. One that the tree cannot hold is an error, and so is an OPTIONS hint
//     that belongs to no table.
//
// Strings in a tree share memory with the text, so keeping one keeps the whole text.
package sql

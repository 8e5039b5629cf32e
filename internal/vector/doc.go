// Package vector holds columns in memory and the kernels that move them.
//
// Values lie as in Arrow, so the wire copies them in bulk. Three things differ,
// to keep inner loops plain: validity and booleans take a byte per row, offsets
// have 64 bits, and decimals of up to 18 digits have 64 bits.
//
// Ownership: whoever made a vector with New owns it, and may Reset and refill
// it, which reuses its buffers. A vector that is passed on or returned is lent:
// the receiver reads it until the call returns (or, for a result, until its
// next call to the same producer) and copies what it wants to keep. Slices
// share their parent's buffers and are read-only. A dictionary is immutable
// and may be kept, so its address identifies it.
package vector

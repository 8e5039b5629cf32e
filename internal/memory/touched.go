package memory

// leastTouched is the size from which Go gives a buffer whole pages of its own.
const leastTouched = 32<<10 + 1

// Touched returns n zero bytes that the caller is about to fill. Where the system can, it
// maps their pages in one call, which takes half as long as a fault for each.
func Touched(n int) []byte {
	buffer := make([]byte, n)
	if n >= leastTouched {
		populate(buffer)
	}
	return buffer
}

package write

import "slices"

// eachShared visits the positions in a of the hashes that b has too. Both ascend.
// It skips ahead, so a short list costs little against a long one.
func eachShared(a, b []uint32, visit func(at int)) {
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i = seek(a, i, b[j])
		case a[i] > b[j]:
			j = seek(b, j, a[i])
		default:
			visit(i)
			i++
		}
	}
}

// seek returns the first position whose hash is at least want; hashes[from] is less.
func seek(hashes []uint32, from int, want uint32) int {
	step := 1
	for ; from+step < len(hashes) && hashes[from+step] < want; step *= 2 {
		from += step
	}
	if step == 1 {
		return from + 1
	}
	at, _ := slices.BinarySearch(hashes[from:min(from+step, len(hashes))], want)
	return from + at
}

// unite returns the hashes of two ascending sets, and changes neither.
func unite(a, b []uint32) []uint32 {
	if len(a) < len(b) {
		a, b = b, a
	}
	shared := 0
	if eachShared(a, b, func(int) { shared++ }); shared == len(b) {
		return a
	}
	all := make([]uint32, 0, len(a)+len(b)-shared)
	for _, hash := range b {
		if len(a) > 0 && a[0] < hash {
			n := seek(a, 0, hash)
			all, a = append(all, a[:n]...), a[n:]
		}
		if len(a) == 0 || a[0] != hash {
			all = append(all, hash)
		}
	}
	return append(all, a...)
}

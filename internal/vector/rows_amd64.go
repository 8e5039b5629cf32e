package vector

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// VBMI also rules out the first processors with AVX-512, which slow their clock for it.
var hasAVX512 = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI

// gatherNear gathers from count values of a width for as long as each group of rows lies
// within a window that registers hold, and returns the number of rows that it did. A row that
// is out of range lies in no window.
func gatherNear(dst, src unsafe.Pointer, count, width int, rows []int32) (done int) {
	if !hasAVX512 || len(rows) < lanes || width != 1 && width != 4 && width != 8 {
		return 0
	}
	var padded [256]byte
	window := min(len(padded)/width, 64)
	if count < window {
		copy(padded[:], unsafe.Slice((*byte)(src), count*width))
		src, window = unsafe.Pointer(&padded), count
	}
	last := min(count-window, 1<<31-1-window) // so that no window holds a negative row
	switch width {
	case 1:
		return gather8(dst, src, rows, last, window)
	case 4:
		return gather32(dst, src, rows, last, window)
	}
	return gather64(dst, src, rows, last, window)
}

func trueRowsFast(out []int32, flags []bool) (done, count int) {
	if done = len(flags) &^ (lanes - 1); !hasAVX512 || done == 0 {
		return 0, 0
	}
	return done, trueRows(out[:done], flags[:done])
}

func setRowsFast(out []int32, words []uint64) (done, count int) {
	if !hasAVX512 || len(words) == 0 {
		return 0, 0
	}
	return len(words), setRows(out[:64*len(words)], words)
}

func ranksFast(out []int32, flags []bool, most int32) (done, count int) {
	if done = len(flags) &^ (lanes - 1); !hasAVX512 || done == 0 {
		return 0, 0
	}
	return done, ranks(out[:done], flags[:done], most)
}

// A window starts at its group's first row, or at last if that is less.

//go:noescape
func gather8(dst, src unsafe.Pointer, rows []int32, last, window int) (done int)

//go:noescape
func gather32(dst, src unsafe.Pointer, rows []int32, last, window int) (done int)

//go:noescape
func gather64(dst, src unsafe.Pointer, rows []int32, last, window int) (done int)

//go:noescape
func trueRows(out []int32, flags []bool) (count int)

//go:noescape
func setRows(out []int32, words []uint64) (count int)

//go:noescape
func ranks(out []int32, flags []bool, most int32) (count int)

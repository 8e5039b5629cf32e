//go:build !amd64

package vector

import "unsafe"

func gatherNear(_, _ unsafe.Pointer, _, _ int, _ []int32) (done int) { return 0 }
func trueRowsFast([]int32, []bool) (done, count int)                 { return 0, 0 }
func setRowsFast([]int32, []uint64) (done, count int)                { return 0, 0 }
func ranksFast([]int32, []bool, int32) (done, count int)             { return 0, 0 }

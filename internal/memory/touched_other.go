//go:build !linux

package memory

func populate([]byte) {}

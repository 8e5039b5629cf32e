package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/storage/diskcache"
	"github.com/flightd/flightd/internal/storage/s3"
)

const (
	defaultDiskCacheSize = 10 << 30
	minDiskCacheSize     = 1 << 20
)

// diskCacheFlags say where files from object stores are kept.
type diskCacheFlags struct {
	dir  string
	size byteSize
}

func (f *diskCacheFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "disk-cache", "", "a `directory` that keeps what is read from object stores, across restarts")
	cmd.Flags().Var(&f.size, "disk-cache-size", "the most that --disk-cache holds (default 10GiB)")
}

func (f *diskCacheFlags) open() error {
	switch isSized := f.size.text != ""; {
	case f.dir == "" && isSized:
		return errors.New("--disk-cache-size needs --disk-cache")
	case f.dir == "":
		return nil
	case isSized && f.size.bytes < minDiskCacheSize:
		return errors.New("--disk-cache-size must be at least 1MiB")
	}
	disk, err := diskcache.Open(f.dir, cmp.Or(f.size.bytes, defaultDiskCacheSize))
	if err == nil {
		s3.UseDiskCache(disk)
	}
	return err
}

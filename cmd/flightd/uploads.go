package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/blob/uploads"
	"github.com/flightd/flightd/internal/seal"
)

// uploadFlags limit the blobs that wait for a statement to store them.
type uploadFlags struct {
	size, stagedSize byteSize
	count            int
	lifetime         time.Duration
}

// register returns the flags' names.
func (f *uploadFlags) register(cmd *cobra.Command) []string {
	f.size, f.stagedSize = byteSize{256 << 30, "256GiB"}, byteSize{1 << 40, "1TiB"}
	flags := cmd.Flags()
	flags.Var(&f.size, "max-upload-size", "the largest blob that can be uploaded")
	flags.Var(&f.stagedSize, "max-staged-size", "the most that one user's uploads may hold until they are stored")
	flags.IntVar(&f.count, "max-staged-uploads", 10_000, "the most uploads of one user that wait to be stored; 0 refuses all")
	flags.DurationVar(&f.lifetime, "upload-lifetime", 6*time.Hour, "the `time` after which an upload that was not stored is deleted")
	return []string{"max-upload-size", "max-staged-size", "max-staged-uploads", "upload-lifetime"}
}

func (f *uploadFlags) config(key *seal.Key) (uploads.Config, error) {
	if f.count < 0 || f.lifetime <= 0 {
		return uploads.Config{}, errors.New("--max-staged-uploads cannot be negative, and --upload-lifetime must be above zero")
	}
	return uploads.Config{Key: key, MaxSize: f.size.bytes, MaxBytes: f.stagedSize.bytes, MaxCount: f.count, Lifetime: f.lifetime}, nil
}

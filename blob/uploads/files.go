package uploads

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
)

func dataPath(dir, id string) string { return path.Join(dir, id+".data") }

func holdPath(dir, id, holder string) string { return path.Join(dir, id+"."+holder+".hold") }

func stagedPath(dir, id string, size int64, expires time.Time) string {
	return path.Join(dir, fmt.Sprintf("%s.%d.%d.staged", id, size, expires.UnixMilli()))
}

// listed is what a directory shows of one upload.
type listed struct {
	files, holds []string // paths
	size         int64
	expires      time.Time // zero unless it is whole
}

// list returns the uploads in a user's directory, by id. The id of a temporary file is empty.
func (s *Store) list(ctx context.Context, dir string) (map[string]*listed, error) {
	entries, err := s.fs.List(ctx, dir)
	found := map[string]*listed{}
	for _, e := range entries {
		parts := strings.Split(e.Name, ".")
		if found[parts[0]] == nil {
			found[parts[0]] = &listed{}
		}
		u, file := found[parts[0]], path.Join(dir, e.Name)
		if parts[len(parts)-1] == "hold" {
			u.holds = append(u.holds, file)
			continue
		}
		if u.files = append(u.files, file); len(parts) == 4 {
			u.size, _ = strconv.ParseInt(parts[1], 10, 64)
			expires, _ := strconv.ParseInt(parts[2], 10, 64)
			u.expires = time.UnixMilli(expires)
		}
	}
	return found, err
}

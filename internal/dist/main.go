// Command dist builds the release archives and their checksums. Run it from the repository's root.
// One commit and one version of Go always give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/flightd/flightd/internal/version"
)

const program = "./cmd/flightd"

// manual is what an archive holds besides the program and its notices.
var manual = []string{
	"LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "bench/README.md", "interop/README.md",
}

// target is a system and a processor, as in linux/amd64.
type target string

var targets = []target{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

func main() {
	out := flag.String("out", "dist", "the `directory` for the archives")
	flag.Parse()
	if flag.NArg() > 0 {
		targets = nil
		for _, name := range flag.Args() {
			targets = append(targets, target(name))
		}
	}
	if err := release(*out, targets); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func release(out string, targets []target) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, t := range targets {
		name, archive, err := t.archive()
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func (t target) archive() (name string, archive []byte, err error) {
	binary, err := t.build()
	if err != nil {
		return "", nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return "", nil, err
	}
	notices, err := t.notices()
	if err != nil {
		return "", nil, err
	}
	files, err := readAll(os.DirFS("."), manual)
	if err != nil {
		return "", nil, err
	}
	files = append(files, file{"flightd", 0o755, binary}, file{"NOTICES.txt", 0o644, notices})
	build := version.Of(info)
	folder := "flightd_" + strings.Trim(build.Version, "()") + "_" + strings.ReplaceAll(string(t), "/", "_")
	archive, err = pack(folder, files, build.Time)
	return folder + ".tar.gz", archive, err
}

func (t target) build() ([]byte, error) {
	dir, err := os.MkdirTemp("", "flightd-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "flightd")
	if _, err := t.runGo("build", "-ldflags=-s -w -buildid=", "-o", path, program); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// runGo overrides the settings by which one machine's build would differ from another's.
func (t target) runGo(args ...string) (string, error) {
	system, processor, ok := strings.Cut(string(t), "/")
	if !ok {
		return "", errors.New("write a target as in linux/amd64")
	}
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+processor,
		"CGO_ENABLED=0", "GOFLAGS=-trimpath", "GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// readAll reads files and whole directories, but for hidden files such as an editor's.
func readAll(root fs.FS, paths []string) (files []file, err error) {
	for _, start := range paths {
		err := fs.WalkDir(root, start, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
				return err
			}
			content, err := fs.ReadFile(root, path)
			files = append(files, file{path, 0o644, content})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	noticeName  = regexp.MustCompile(`(?i)^(licen[sc]e|copying|notice|patents)([-_.].*)?$`)
	licenceName = regexp.MustCompile(`(?i)^(licen[sc]e|copying)`)
)

// module is a library, with the directories of those of its packages that are linked.
type module struct {
	root     string
	packages []string
}

// notices returns the licences and notices of Go and of each library in the program.
func (t target) notices() ([]byte, error) {
	modules, err := t.linked()
	if err != nil {
		return nil, err
	}
	out := bytes.NewBufferString("flightd contains the following software. The source of each module is published under its name and version.\n")
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		paths, err := modules[name].noticePaths()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, path := range paths {
			text, err := os.ReadFile(filepath.Join(modules[name].root, path))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(out, "\n======== %s: %s\n\n%s\n", name, path, bytes.TrimRight(text, "\n"))
		}
	}
	return out.Bytes(), nil
}

// linked returns the modules by name and version.
func (t target) linked() (map[string]module, error) {
	const format = "{{if .Standard}}Go\t{{.Root}}\t{{.Dir}}" +
		"{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	list, err := t.runGo("list", "-deps", "-f", format, program)
	if err != nil {
		return nil, err
	}
	modules := map[string]module{}
	for line := range strings.SplitSeq(list, "\n") {
		fields := strings.Split(line, "\t")
		name, root, dir := fields[0], fields[1], fields[2]
		modules[name] = module{root, append(modules[name].packages, dir)}
	}
	return modules, nil
}

// noticePaths looks in each package's directory and those above it, since copied code keeps its own licence.
func (m module) noticePaths() (paths []string, err error) {
	dirs := map[string]bool{}
	for _, pkg := range m.packages {
		dir, err := filepath.Rel(m.root, pkg)
		if err != nil {
			return nil, err
		}
		for ; !dirs[dir]; dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		entries, err := os.ReadDir(filepath.Join(m.root, dir))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); !entry.IsDir() && noticeName.MatchString(name) && filepath.Ext(name) != ".go" {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	if !slices.ContainsFunc(paths, licenceName.MatchString) {
		return nil, fmt.Errorf("%s has no licence, so it cannot be distributed", m.root)
	}
	return paths, nil
}

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/catalog/stores"
	"github.com/flightd/flightd/internal/storage/location"
)

// catalogsFile is what --catalogs holds: a JSON object with each catalog's options.
type catalogsFile struct {
	path        string
	catalogs    []namedCatalog
	secretFiles []string
}

type namedCatalog struct {
	name    string
	options stores.Options
}

var catalogName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

const longestCatalogName = 128

// readCatalogsFile quotes no value in its errors, since any may be a secret.
func readCatalogsFile(path string) (*catalogsFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d is not valid JSON", 1+bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n")))
	}
	f := &catalogsFile{path: path}
	return f, eachMember(data, func(name string, options json.RawMessage) error {
		if err := f.add(name, options); err != nil {
			return fmt.Errorf("catalog %q: %w", name, err)
		}
		return nil
	})
}

func (f *catalogsFile) add(name string, data json.RawMessage) error {
	switch {
	case strings.EqualFold(name, catalog.Main):
		return errors.New("that is the name of --warehouse; choose another")
	case len(name) > longestCatalogName || !catalogName.MatchString(name):
		return errors.New("a name has up to 128 letters, digits, _ and -, and starts with a letter or _")
	}
	options := stores.Options{}
	err := eachMember(data, func(key string, value json.RawMessage) (err error) {
		if options[key], err = f.value(value); err != nil {
			return fmt.Errorf("option %q: %w", key, err)
		}
		return nil
	})
	if dir, isLocal := location.Dir(options.Warehouse()); isLocal && dir != "" {
		options["warehouse"] = f.near(dir)
	}
	if keys := options["dlf.token-path"]; keys != "" {
		options["dlf.token-path"] = f.near(keys)
		f.secretFiles = append(f.secretFiles, f.near(keys))
	}
	f.catalogs = append(f.catalogs, namedCatalog{name, options})
	return err
}

// value returns an option's text, which may come from a variable or a file.
func (f *catalogsFile) value(data json.RawMessage) (string, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return "", errors.New("its number is too large")
	}
	switch value := value.(type) {
	case string:
		return value, nil
	case bool, float64:
		return string(data), nil
	case map[string]any:
		if name, ok := value["env"].(string); ok && len(value) == 1 {
			if text := os.Getenv(name); text != "" {
				return text, nil
			}
			return "", fmt.Errorf("the variable %s is not set", name)
		}
		if name, ok := value["file"].(string); ok && len(value) == 1 {
			return f.secret(f.near(name))
		}
	}
	return "", errors.New(`expected text, {"env": "VARIABLE"} or {"file": "path"}`)
}

func (f *catalogsFile) secret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	f.secretFiles = append(f.secretFiles, path)
	text, err := readSecret(file)
	if err == nil && text == "" {
		err = fmt.Errorf("the first line of %s is empty", path)
	}
	return text, err
}

// near starts a relative path at the file's own directory.
func (f *catalogsFile) near(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

// eachMember walks a valid JSON object in order. Unlike a map, it notices a repeated name.
func eachMember(data []byte, visit func(name string, value json.RawMessage) error) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return errors.New("expected a JSON object")
	}
	for seen := map[string]bool{}; decoder.More(); {
		token, _ := decoder.Token()
		name, _ := token.(string)
		if seen[strings.ToLower(name)] {
			return fmt.Errorf("%q is given twice", name)
		}
		seen[strings.ToLower(name)] = true
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := visit(name, value); err != nil {
			return err
		}
	}
	return nil
}

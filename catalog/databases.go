package catalog

import (
	"context"
	"fmt"
	"slices"
)

// withDefault completes a store's sorted list of databases.
func withDefault(names []string, err error) ([]string, error) {
	if err != nil {
		return nil, fmt.Errorf("listing databases: %w", err)
	}
	if i, found := slices.BinarySearch(names, DefaultDatabase); !found {
		names = slices.Insert(names, i, DefaultDatabase)
	}
	return names, nil
}

// findDatabase returns the spelling of name among the databases that list gives.
func findDatabase(ctx context.Context, name string, list func(context.Context) ([]string, error)) (string, error) {
	if err := checkName("database", name); err != nil {
		return "", err
	}
	names, err := list(ctx)
	if err != nil {
		return "", err
	}
	return pick(fmt.Sprintf("database %q", name), name, names)
}

package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/auth/users"
)

func newKeyCommand() *cobra.Command {
	var expiresIn string
	create := userCommand("create USER", "Make an access key, and print it as a client's options", cobra.ExactArgs(1),
		func(c userCall, args []string) error { return c.createKey(args[0], expiresIn) })
	create.Flags().StringVar(&expiresIn, "expires-in", "never", "the key's `lifetime`, such as 12h or 90d")
	return groupOfCommands("key", "Manage access keys, which sign requests to the REST catalog with their user's rights",
		create,
		userCommand("list [USER]", "List access keys, without their secrets", cobra.MaximumNArgs(1), userCall.listKeys),
		userCommand("revoke USER ID", "Remove an access key", cobra.ExactArgs(2), userCall.revokeKey))
}

func (c userCall) createKey(userName, expiresIn string) error {
	lifetime, err := parseLifetime(expiresIn)
	if err != nil {
		return err
	}
	var key users.AccessKey
	err = c.edit(userName, func(user *users.User) error {
		key = user.CreateKey(lifetime)
		return nil
	})
	if err == nil {
		_, err = fmt.Fprintf(c.OutOrStdout(), "dlf.access-key-id=%s\ndlf.access-key-secret=%s\n", key.ID, key.Secret)
	}
	return err
}

func (c userCall) revokeKey(args []string) error {
	return c.edit(args[0], func(user *users.User) error { return user.RevokeKey(args[1]) })
}

func (c userCall) listKeys(names []string) error {
	return c.listCredentials("KEY", names, func(user *users.User, add func(name string, created, expires time.Time)) {
		for _, key := range user.Keys {
			add(key.ID, key.Created, key.Expires)
		}
	})
}

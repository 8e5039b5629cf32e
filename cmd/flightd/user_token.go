package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/auth/users"
)

func newTokenCommand() *cobra.Command {
	var expiresIn string
	create := userCommand("create USER NAME", "Make a token and print it, this once", cobra.ExactArgs(2),
		func(c userCall, args []string) error { return c.createToken(args[0], args[1], expiresIn) })
	create.Flags().StringVar(&expiresIn, "expires-in", "never", "the token's `lifetime`, such as 12h or 90d")
	return groupOfCommands("token", "Manage bearer tokens, which have their user's rights",
		create,
		userCommand("list [USER]", "List tokens, without their secrets", cobra.MaximumNArgs(1), userCall.listTokens),
		userCommand("revoke USER NAME", "Remove a token, which ends its sessions", cobra.ExactArgs(2), userCall.revokeToken))
}

func parseLifetime(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	if text == "never" {
		return 0, nil
	}
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.Atoi(number); err == nil && days > 0 && time.Duration(days) < math.MaxInt64/day {
			return time.Duration(days) * day, nil
		}
	} else if lifetime, err := time.ParseDuration(text); err == nil && lifetime > 0 {
		return lifetime, nil
	}
	return 0, fmt.Errorf("--expires-in takes a time such as 12h or 90d, or never; not %q", text)
}

func (c userCall) createToken(userName, name, expiresIn string) error {
	lifetime, err := parseLifetime(expiresIn)
	if err != nil {
		return err
	}
	var secret string
	err = c.edit(userName, func(user *users.User) (err error) {
		secret, err = user.CreateToken(name, lifetime)
		return err
	})
	if err == nil {
		_, err = fmt.Fprintln(c.OutOrStdout(), secret)
	}
	return err
}

func (c userCall) revokeToken(args []string) error {
	return c.edit(args[0], func(user *users.User) error { return user.RevokeToken(args[1]) })
}

func (c userCall) listTokens(names []string) error {
	return c.listCredentials("TOKEN", names, func(user *users.User, add func(name string, created, expires time.Time)) {
		for _, token := range user.Tokens {
			add(token.Name, token.Created, token.Expires)
		}
	})
}

func (c userCall) listCredentials(kind string, names []string, each func(*users.User, func(string, time.Time, time.Time))) error {
	file, err := users.Read(c.path)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names = file.Names()
	}
	rows := [][]string{{"USER", kind, "CREATED", "EXPIRES"}}
	for _, name := range names {
		user, err := file.Find(name)
		if err != nil {
			return err
		}
		each(user, func(credential string, created, expires time.Time) {
			end := expires.Format(time.RFC3339)
			if expires.IsZero() {
				end = "never"
			} else if time.Now().After(expires) {
				end += " (expired)"
			}
			rows = append(rows, []string{name, credential, created.Format(time.RFC3339), end})
		})
	}
	return c.printRows(rows)
}

package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/users"
	"github.com/flightd/flightd/internal/shell"
)

// userCall is one run of a command on the users file.
type userCall struct {
	*cobra.Command
	path string
}

func newUserCommand() *cobra.Command {
	return groupOfCommands("user", "Manage who may log in, and their grants; a running server follows the changes",
		newUserAddCommand(),
		userCommand("remove NAME", "Remove a user, which ends its sessions", cobra.ExactArgs(1), userCall.remove),
		userCommand("passwd NAME", "Set a password, from a prompt or standard input", cobra.ExactArgs(1), userCall.passwd),
		userCommand("list", "List the users and their rights", cobra.NoArgs, userCall.list),
		userCommand("grant NAME GRANT...", "Give rights, such as read:shop.orders, write:shop.*, read:* or admin",
			cobra.MinimumNArgs(2), userCall.grant),
		userCommand("revoke NAME GRANT...", "Take back rights, as they were given", cobra.MinimumNArgs(2), userCall.revoke),
		newTokenCommand(), newKeyCommand())
}

func groupOfCommands(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short}
	group.AddCommand(commands...)
	return group
}

func userCommand(use, short string, args cobra.PositionalArgs, run func(userCall, []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: args}
	path := cmd.Flags().String("users", "", "the users `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *path == "" {
			return errors.New("name the users file with --users or " + variableOf("users"))
		}
		return run(userCall{cmd, *path}, args)
	}
	useEnvironment(cmd, "users")
	return cmd
}

func newUserAddCommand() *cobra.Command {
	var grants []string
	var admin, noPassword bool
	cmd := userCommand("add NAME", "Add a user, with a password from a prompt or standard input", cobra.ExactArgs(1),
		func(c userCall, args []string) error {
			if admin {
				grants = append(grants, adminRight)
			}
			return c.add(args[0], grants, !noPassword && users.IsLocal(args[0]))
		})
	cmd.Long = cmd.Short + ".\nThe names oidc:USER and group:GROUP hold the rights of those who log in through OIDC."
	cmd.Example = `  flightd user add ada --users users.json --grant 'write:shop.*' --grant read:hr.people`
	cmd.Flags().StringArrayVar(&grants, "grant", nil, "a `grant`, such as read:shop.orders, write:shop.* or read:*; may be repeated")
	cmd.Flags().BoolVar(&admin, "admin", false, "allow everything")
	cmd.Flags().BoolVar(&noPassword, "no-password", false, "for a user who logs in by token or certificate")
	return cmd
}

func (c userCall) add(name string, grants []string, withPassword bool) (err error) {
	var hash string
	if withPassword {
		if hash, err = c.newPasswordHash(); err != nil {
			return err
		}
	}
	return users.Edit(c.Context(), c.path, func(file *users.File) error {
		user, err := file.Add(name)
		if err != nil {
			return err
		}
		user.Password = hash
		return give(user, grants)
	})
}

func (c userCall) newPasswordHash() (string, error) {
	fd, interactive := terminalOf(c.Command)
	if !interactive {
		password, err := interruptible(c.Context(), func() (string, error) { return readSecret(c.InOrStdin()) })
		if err != nil {
			return "", fmt.Errorf("reading the password from standard input: %w", err)
		}
		return users.HashPassword(password)
	}
	password, err := promptSecret(c.Command, fd, "Password: ")
	if err != nil {
		return "", err
	}
	if again, err := promptSecret(c.Command, fd, "Again: "); err != nil {
		return "", err
	} else if again != password {
		return "", errors.New("the passwords differ")
	}
	return users.HashPassword(password)
}

// edit changes a user who exists.
func (c userCall) edit(name string, change func(*users.User) error) error {
	return users.Edit(c.Context(), c.path, func(file *users.File) error {
		user, err := file.Find(name)
		if err != nil {
			return err
		}
		return change(user)
	})
}

func (c userCall) remove(args []string) error {
	return users.Edit(c.Context(), c.path, func(file *users.File) error {
		_, err := file.Find(args[0])
		delete(file.Users, args[0])
		return err
	})
}

func (c userCall) passwd(args []string) error {
	hash, err := c.newPasswordHash()
	if err != nil {
		return err
	}
	return c.edit(args[0], func(user *users.User) error {
		user.Password = hash
		return nil
	})
}

// adminRight is given and taken back like a grant.
const adminRight = "admin"

func (c userCall) grant(args []string) error {
	return c.edit(args[0], func(user *users.User) error { return give(user, args[1:]) })
}

func give(user *users.User, rights []string) error {
	for _, text := range rights {
		if text == adminRight {
			user.Admin = true
		} else if grant, err := auth.ParseGrant(text); err != nil {
			return err
		} else {
			user.Grant(grant)
		}
	}
	return nil
}

func (c userCall) revoke(args []string) error {
	return c.edit(args[0], func(user *users.User) error {
		for _, text := range args[1:] {
			if text == adminRight && !user.Admin {
				return fmt.Errorf("user %q is no admin", args[0])
			} else if text == adminRight {
				user.Admin = false
			} else if grant, err := auth.ParseGrant(text); err != nil {
				return err
			} else if err := user.Revoke(grant); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c userCall) list([]string) error {
	file, err := users.Read(c.path)
	if err != nil {
		return err
	}
	rows := [][]string{{"USER", "PASSWORD", "TOKENS", "RIGHTS"}}
	for _, name := range file.Names() {
		user, password := file.Users[name], "no"
		if user.Password != "" {
			password = "yes"
		}
		var rights []string
		if user.Admin {
			rights = append(rights, adminRight)
		}
		for _, grant := range user.Grants {
			rights = append(rights, shell.Escape(grant.String()))
		}
		rows = append(rows, []string{name, password, strconv.Itoa(len(user.Tokens)), strings.Join(rights, " ")})
	}
	return c.printRows(rows)
}

func (c userCall) printRows(rows [][]string) error {
	out := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	return out.Flush()
}

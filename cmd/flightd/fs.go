package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/catalog/pvfs"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/shell"
)

// tree is a pvfs.Tree, in this process or a server's.
type tree interface {
	List(ctx context.Context, p pvfs.Path) (pvfs.Listing, error)
	Read(ctx context.Context, p pvfs.Path) (io.ReadCloser, error)
	Write(ctx context.Context, p pvfs.Path, content io.Reader) (pvfs.Entry, error)
	Remove(ctx context.Context, p pvfs.Path, recursive bool) error
}

// fsCommand is one run of a subcommand of flightd fs.
type fsCommand struct {
	*cobra.Command
	warehouse warehouseFlags
	remote    remoteFlags
	recursive bool
	tree      tree
}

func newFSCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fs",
		Short: "List, read, copy and delete the files of tables by pvfs:// paths",
		Example: `  flightd fs ls --server http://127.0.0.1:8080 pvfs://paimon/media
  flightd fs cp -r --warehouse ./warehouse ./photos pvfs://paimon/media/raw/`,
	}
	for _, sub := range []struct {
		use, short, recursive string
		args                  cobra.PositionalArgs
		run                   func(*fsCommand, context.Context, []string) error
	}{
		{"ls [PATH]", "List catalogs, databases, tables or files", "list all that lies below", cobra.MaximumNArgs(1), (*fsCommand).list},
		{"cat PATH...", "Print files", "", cobra.MinimumNArgs(1), (*fsCommand).cat},
		{"cp SOURCE... TARGET", "Copy files to, from or between tables; - is standard input", "copy directories", cobra.MinimumNArgs(2), (*fsCommand).copy},
		{"rm PATH...", "Delete files", "delete directories", cobra.MinimumNArgs(1), (*fsCommand).remove},
	} {
		c := &fsCommand{Command: &cobra.Command{Use: sub.use, Short: sub.short, Args: sub.args}}
		c.RunE = func(_ *cobra.Command, args []string) error {
			return c.withTree(func(ctx context.Context) error { return sub.run(c, ctx, args) })
		}
		if sub.recursive != "" {
			c.Flags().BoolVarP(&c.recursive, "recursive", "r", false, sub.recursive)
		}
		names := append(c.warehouse.register(c.Command), c.remote.register(c.Command)...)
		for _, name := range []string{"allow-path", "blob-path", "memory-limit", "cache-size", "temp-dir"} { // for queries
			c.Flag(name).Hidden = true
		}
		c.Flag("server").Usage = "the `URL` of a server's --http: " + httpForms
		useEnvironment(c.Command, names...)
		cmd.AddCommand(c.Command)
	}
	return cmd
}

func (c *fsCommand) withTree(use func(context.Context) error) (err error) {
	remote, err := c.remote.isChosen(c.Command, &c.warehouse)
	if err != nil {
		return err
	}
	if remote {
		if c.tree, err = c.remote.openTree(c.Command); err != nil {
			return err
		}
		return use(c.Context())
	}
	c.warehouse.dir = cmp.Or(c.warehouse.dir, defaultWarehouse)
	w, err := c.warehouse.open(activity.Config{})
	if err != nil {
		return err
	}
	defer w.engine.Close()
	return w.engine.NewSession(auth.Everyone).UseFiles(c.Context(), c.Name(), pvfs.Path{}, 0, func(ctx context.Context, t pvfs.Tree) error {
		c.tree = t
		return use(ctx)
	})
}

func (c *fsCommand) list(ctx context.Context, args []string) error {
	p, err := pvfs.Parse(append(args, pvfs.Scheme)[0])
	if err != nil {
		return err
	}
	out := bufio.NewWriter(c.OutOrStdout())
	return cmp.Or(c.listBelow(ctx, out, p), out.Flush())
}

func (c *fsCommand) listBelow(ctx context.Context, out io.Writer, p pvfs.Path) error {
	l, err := c.tree.List(ctx, p)
	if err != nil {
		return err
	}
	if !l.IsDir {
		l.Entries = []pvfs.Entry{l.Entry}
	}
	for _, e := range l.Entries {
		if !e.IsDir {
			fmt.Fprintf(out, "%12d  %s  %s\n", e.Size, e.Modified.Format(time.RFC3339), shell.Escape(e.Path))
			continue
		}
		fmt.Fprintf(out, "%12s  %20s  %s/\n", "-", "-", shell.Escape(e.Path))
		if c.recursive {
			below, err := p.Join(e.Name)
			if err == nil {
				err = c.listBelow(ctx, out, below)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// eachPath looks at all the paths before it uses any.
func eachPath(args []string, use func(pvfs.Path) error) (err error) {
	paths := make([]pvfs.Path, len(args))
	for i, arg := range args {
		if paths[i], err = pvfs.Parse(arg); err != nil {
			return err
		}
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		err = use(paths[i])
	}
	return err
}

func (c *fsCommand) cat(ctx context.Context, args []string) error {
	return eachPath(args, func(p pvfs.Path) error {
		content, err := c.tree.Read(ctx, p)
		if err != nil {
			return err
		}
		defer content.Close()
		if isTerminal(c.OutOrStdout()) {
			return copyEscaped(c.OutOrStdout(), content)
		}
		_, err = io.Copy(c.OutOrStdout(), content)
		return err
	})
}

// copyEscaped spells out what would steer a terminal.
func copyEscaped(out io.Writer, content io.Reader) error {
	for lines := bufio.NewReaderSize(content, 1<<20); ; {
		line, readErr := lines.ReadSlice('\n')
		text, isWhole := strings.CutSuffix(string(line), "\n")
		if text = shell.Escape(text); isWhole {
			text += "\n"
		}
		switch _, err := io.WriteString(out, text); {
		case err != nil || errors.Is(readErr, io.EOF):
			return err
		case readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull):
			return readErr
		}
	}
}

func (c *fsCommand) remove(ctx context.Context, args []string) error {
	return eachPath(args, func(p pvfs.Path) error { return c.tree.Remove(ctx, p, c.recursive) })
}

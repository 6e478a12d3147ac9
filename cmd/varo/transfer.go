package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// standardStream names standard input or output in place of a file.
const standardStream = "-"

func newImportCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Run a SurrealQL file, or - for standard input, on a server",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source := cmd.InOrStdin()
			if args[0] != standardStream {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer func() { _ = file.Close() }() // It was only read.
				source = file
			}
			return r.call(cmd.Context(), http.MethodPost, "/import", source, importFailures)
		},
	}
	r.register(cmd.Flags())
	return cmd
}

func importFailures(body io.Reader) error {
	var results []struct {
		Status string
		Result any
	}
	if err := json.NewDecoder(body).Decode(&results); err != nil {
		return fmt.Errorf("read the server's answer: %w", err)
	}
	var failures []error
	for _, result := range results {
		if result.Status != "OK" {
			failures = append(failures, fmt.Errorf("%v", result.Result))
		}
	}
	return errors.Join(failures...)
}

// exportSections are the parts of an export that have a switch of their own.
var exportSections = []string{"users", "accesses", "params", "functions", "analyzers", "sequences", "apis", "buckets", "configs", "records"}

func newExportCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write a server's database as SurrealQL, by default to standard output",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := exportOptions(cmd.Flags())
			if err != nil {
				return err
			}
			return r.call(cmd.Context(), http.MethodPost, "/export", bytes.NewReader(options), func(export io.Reader) error {
				if len(args) == 1 && args[0] != standardStream {
					return replaceFile(args[0], export)
				}
				_, err := io.Copy(cmd.OutOrStdout(), export)
				return err
			})
		},
	}
	flags := cmd.Flags()
	r.register(flags)
	flags.Bool("only", false, "export only what other flags name")
	for _, section := range exportSections {
		flags.Bool(section, true, "export "+section)
	}
	flags.String("tables", "true", "tables to export: true, false, or a comma-separated list")
	flags.String("tables-exclude", "", "comma-separated tables to leave out")
	cmd.MarkFlagsMutuallyExclusive("tables", "tables-exclude")
	return cmd
}

// exportOptions returns the body of the request.
func exportOptions(flags *pflag.FlagSet) ([]byte, error) {
	text := func(name string) string { return flags.Lookup(name).Value.String() }
	options := map[string]any{"marks": true}
	for _, name := range append([]string{"tables"}, exportSections...) {
		switch {
		case !flags.Changed(name):
			options[name] = text("only") == "false"
		case text(name) == "true" || text(name) == "false":
			options[name] = text(name) == "true"
		default:
			options[name] = strings.Split(text(name), ",")
		}
	}
	if flags.Changed("tables-exclude") {
		options["tables"] = map[string]any{"exclude": strings.Split(text("tables-exclude"), ",")}
	}
	return json.Marshal(options)
}

// replaceFile puts content at path only once all of it is on disk, so a failed
// export leaves an earlier one whole.
func replaceFile(path string, content io.Reader) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; use - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

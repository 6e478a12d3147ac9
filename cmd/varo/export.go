package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/varodb/varo/kv/storedir"
)

// exportSections are the parts of an export that have a switch of their own.
var exportSections = []string{"users", "accesses", "params", "functions", "analyzers", "sequences", "apis", "buckets", "configs", "records"}

// setsExportSection reports whether two arguments are as in --records false.
func setsExportSection(flag, next string) bool {
	name, isFlag := strings.CutPrefix(flag, "--")
	return isFlag && (next == "true" || next == "false") && (name == "versions" || slices.Contains(exportSections, name))
}

func newExportCommand() *cobra.Command {
	var r remote
	var target tableFlags
	parts := pflag.NewFlagSet("parts", pflag.ContinueOnError)
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write a database as SurrealQL, or a table as CSV, TSV, JSON or JSON Lines",
		Long:  "Write one snapshot of a database or a table to FILE, which is replaced only once the export is whole, or to standard output.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := append(args, standardStream)[0]
			request, err := exportRequest(path, &target, parts)
			if err != nil {
				return err
			}
			// An interrupt fails the copy, which then removes its temporary file.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return r.call(ctx, http.MethodPost, "/export", bytes.NewReader(request), func(export io.Reader) error {
				if path != standardStream || !isTerminal(cmd.OutOrStdout()) {
					bar := newProgress(cmd, "exporting", unknownSize)
					defer bar.close()
					export = io.TeeReader(export, bar)
				}
				if path != standardStream {
					return replaceFile(path, export)
				}
				if _, err := io.Copy(cmd.OutOrStdout(), export); err != nil {
					return fmt.Errorf("the export is incomplete: %w", err)
				}
				return nil
			})
		},
	}
	parts.Bool("only", false, "export only what other flags name")
	for _, section := range exportSections {
		parts.Bool(section, true, "export "+section)
	}
	parts.Bool("versions", false, "SurrealDB's switch for past versions of records, which Varo refuses")
	parts.String("tables", "true", "tables to export: true, false, or a comma-separated list")
	parts.String("tables-exclude", "", "comma-separated tables to leave out")
	r.register(cmd.Flags())
	target.register(cmd.Flags(), "write only this table's records, in a tabular format")
	cmd.Flags().AddFlagSet(parts)
	cmd.MarkFlagsMutuallyExclusive("tables", "tables-exclude")
	return cmd
}

// exportRequest returns the body of the request.
func exportRequest(path string, target *tableFlags, parts *pflag.FlagSet) ([]byte, error) {
	format, err := target.formatOf(path)
	if err != nil {
		return nil, err
	}
	if format != "" {
		if err := refuseFlags(parts, "an export with --table"); err != nil {
			return nil, err
		}
		return json.Marshal(map[string]string{"table": target.table, "format": string(format)})
	}
	text := func(name string) string { return parts.Lookup(name).Value.String() }
	if strings.HasPrefix(text("tables"), "--") {
		return nil, errors.New("--tables needs true, false or a comma-separated list")
	}
	options := map[string]any{"marks": true, "versions": text("versions") == "true"}
	for _, name := range append([]string{"tables"}, exportSections...) {
		switch {
		case !parts.Changed(name):
			options[name] = text("only") == "false"
		case text(name) == "true" || text(name) == "false":
			options[name] = text(name) == "true"
		default:
			options[name] = strings.Split(text(name), ",")
		}
	}
	if parts.Changed("tables-exclude") {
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
	linked, _ := filepath.EvalSymlinks(path) // It is empty for a new file.
	path = cmp.Or(linked, path)
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("the export is incomplete, so %s is unchanged: %w", path, err), os.Remove(file.Name()))
	}
	return storedir.Sync(filepath.Dir(path))
}

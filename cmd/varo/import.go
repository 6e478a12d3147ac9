package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"
)

func newImportCommand() *cobra.Command {
	var r remote
	var target tableFlags
	reading := newReadingFlags()
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Run a SurrealQL file, or load CSV, TSV, JSON or JSON Lines into a table",
		Long:  "Import FILE, or - for standard input. An import stops at the first failure, names its line, and keeps what came before it.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := target.formatOf(args[0])
			if err != nil {
				return err
			}
			options, err := reading.options(format)
			if err != nil {
				return err
			}
			source := cmd.InOrStdin()
			if args[0] != standardStream {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer func() { _ = file.Close() }() // It was only read.
				source = file
			}
			if format != "" {
				return importTable(cmd, &r, target.table, source, options)
			}
			bar := newProgress(cmd, "importing", sizeOf(source))
			defer bar.close()
			return r.importStatements(cmd.Context(), io.TeeReader(source, bar))
		},
	}
	cmd.Flags().SortFlags = false
	r.register(cmd.Flags())
	target.register(cmd.Flags(), "load the file's rows into this table")
	cmd.Flags().AddFlagSet(reading.all)
	cmd.Flags().AddFlagSet(reading.delimited)
	return cmd
}

// sizeOf returns the size of a regular file, or unknownSize.
func sizeOf(source io.Reader) int64 {
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return unknownSize
}

// statementResult is one answer of POST /sql or POST /import.
type statementResult struct {
	Status, Kind string
	Result       json.RawMessage
}

func (s statementResult) err() error {
	if s.Status == "OK" {
		return nil
	}
	var message string
	err := json.Unmarshal(s.Result, &message)
	return errors.Join(errors.New(message), err)
}

// statements posts SurrealQL to a route.
func (r *remote) statements(ctx context.Context, route string, text io.Reader) (results []statementResult, err error) {
	err = r.call(ctx, http.MethodPost, route, text, func(body io.Reader) error {
		if err := json.NewDecoder(body).Decode(&results); err != nil {
			return fmt.Errorf("read the server's answer: %w", err)
		}
		return nil
	})
	return results, err
}

func (r *remote) importStatements(ctx context.Context, text io.Reader) error {
	results, err := r.statements(ctx, "/import", text)
	if _, unanswered := errors.AsType[*url.Error](err); unanswered && !isRefusedConnection(err) {
		return fmt.Errorf("the import broke off with no answer; the server may have kept the statements up to some point, and none after it: %w", err)
	}
	for _, result := range results {
		err = errors.Join(err, result.err())
	}
	return err
}

func isRefusedConnection(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial"
}

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/varodb/varo/sql/tabular"
)

// standardStream names standard input or output in place of a file.
const standardStream = "-"

// tableFlags turn an import or an export of a database into one of a table.
type tableFlags struct{ table, format string }

func (t *tableFlags) register(flags *pflag.FlagSet, tableUsage string) {
	flags.StringVar(&t.table, "table", "", tableUsage)
	flags.StringVar(&t.format, "format", "", "surql, csv, tsv, json or jsonl (default: from the file's extension)")
}

// formatOf returns the format of a file, which is empty for SurrealQL.
func (t *tableFlags) formatOf(path string) (tabular.Format, error) {
	name := t.format
	if name == "" {
		name = filepath.Ext(path)
	}
	switch format, isTabular := tabular.ParseFormat(name); {
	case isTabular && t.table == "":
		return "", fmt.Errorf("a %s file holds one table; name it with --table", format)
	case isTabular:
		return format, nil
	case t.format != "" && t.format != "surql":
		return "", errors.New("--format must be surql, csv, tsv, json or jsonl")
	case t.table != "":
		return "", errors.New("--table needs --format csv, tsv, json or jsonl, or a file with such an extension")
	}
	return "", nil
}

// refuseFlags fails if any of flags was given.
func refuseFlags(flags *pflag.FlagSet, where string) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s does not apply to %s", flag.Name, where)
		}
	})
	return err
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const unknownSize = -1

// progress counts the bytes written to it, and shows them on a terminal.
type progress struct{ bar *progressbar.ProgressBar }

func newProgress(cmd *cobra.Command, label string, size int64) progress {
	if size <= 0 {
		size = unknownSize
	}
	return progress{progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionSetDescription(label), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(size > 0), progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish(),
	)}
}

// Write never fails: a transfer does not depend on its display.
func (p progress) Write(b []byte) (int, error) {
	_ = p.bar.Add(len(b))
	return len(b), nil
}

func (p progress) close() { _ = p.bar.Finish() }

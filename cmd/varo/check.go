package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql"
)

func newCheckCommand() *cobra.Command {
	var capabilities capabilityFlags
	cmd := &cobra.Command{
		Use:   "check STORE",
		Short: "Look for damage in a stopped store",
		Long: "Read all of STORE, which is mem://DIR, rocksdb://DIR or just DIR, and check that its indexes, edges,\n" +
			"references and views agree with its records. No data is changed. If the schema uses scripts or\n" +
			"an analyzer's files, allow them as for varo start.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return checkStore(cmd, args[0], &capabilities) },
	}
	capabilities.register(cmd.Flags())
	return cmd
}

func checkStore(cmd *cobra.Command, storeURL string, flags *capabilityFlags) error {
	capabilities, err := flags.build()
	if err != nil {
		return err
	}
	if !strings.Contains(storeURL, ":") {
		if storeURL, err = open.DefaultURL(storeURL); err != nil {
			return err
		}
	}
	out := cmd.OutOrStdout()
	summary, err := sql.Check(cmd.Context(), storeURL, sql.Options{Capabilities: capabilities}, func(f sql.Finding) {
		_, _ = fmt.Fprintln(out, f) // The summary meets the same failure.
	})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "keys: %d, tables: %d, records: %d, indexes: %d, views: %d, problems: %d\n",
		summary.Keys, summary.Tables, summary.Records, summary.Indexes, summary.Views, summary.Problems)
	if summary.Problems > 0 {
		return errors.New("the store is damaged")
	}
	return err
}

// Command varo runs a Varo server and talks to one. It takes SurrealDB's flags
// and SURREAL_* variables, and refuses a flag that it would not honour.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func main() {
	root := newRootCommand()
	root.SetArgs(joinListValues(os.Args[1:]))
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "varo:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "varo",
		Short:             "A multi-model database that speaks SurrealQL",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyVariables(cmd.Flags()) },
	}
	root.SetGlobalNormalizationFunc(resolveAlias)
	root.AddCommand(newStartCommand(), newSQLCommand(), newImportCommand(), newExportCommand(),
		newValidateCommand(), newCheckCommand(), newRestoreCommand(), newBackupCommand(), newIsReadyCommand(), newVersionCommand())
	return root
}

var flagAliases = map[string]string{
	"user": "username", "pass": "password", "ns": "namespace", "db": "database", "conn": "endpoint",
}

func resolveAlias(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if full, ok := flagAliases[name]; ok {
		name = full
	}
	return pflag.NormalizedName(name)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/varodb/varo/cmd/varo/shell"
	"github.com/varodb/varo/sdk"
)

const historyFileName = ".varo_history"

type sqlFlags struct {
	remote
	shell.Options
	json, hideWelcome bool
}

func newSQLCommand() *cobra.Command {
	var s sqlFlags
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Run SurrealQL on a server or a store",
		Long: "Run SurrealQL on a server or a store. At a terminal this is a shell, in which \\help\n" +
			"lists the commands. Otherwise it runs standard input, and exits with 1 if a statement fails.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	flags := cmd.Flags()
	s.register(flags)
	flags.Lookup("endpoint").Usage += ", or a store: memory, mem://DIR or rocksdb://DIR"
	flags.Var(&s.Format, "format", "table, surql or json (default: table at a terminal, otherwise surql)")
	flags.BoolVar(&s.json, "json", false, "the same as --format json")
	flags.BoolVar(&s.Pretty, "pretty", false, "print indented SurrealQL or JSON")
	flags.BoolVar(&s.Multi, "multi", false, "at a terminal, run input only once it ends with a semicolon")
	flags.BoolVar(&s.hideWelcome, "hide-welcome", false, "do not print the welcome message")
	flags.StringVar(&s.HistoryFile, "history", "", "`file` that keeps typed input, or '' for none (default ~/"+historyFileName+")")
	bindVariables(flags, "hide-welcome")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(shell.Formats, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (s *sqlFlags) run(cmd *cobra.Command) (err error) {
	in, out, ctx := cmd.InOrStdin(), cmd.OutOrStdout(), cmd.Context()
	interactive := isTerminal(in) && isTerminal(out)
	s.Color = isTerminal(out) && isTerminal(cmd.ErrOrStderr()) && os.Getenv("NO_COLOR") == ""
	switch {
	case s.json:
		s.Format = shell.JSON
	case s.Format != "":
	case interactive && !s.Pretty:
		s.Format = shell.Table
	default:
		s.Format = shell.SurrealQL
	}
	if s.username != "" && s.password == "" && isTerminal(in) {
		cmd.PrintErr("Password: ")
		password, err := term.ReadPassword(int(os.Stdin.Fd()))
		if cmd.PrintErrln(); err != nil {
			return err
		}
		s.password = string(password)
	}
	db, disconnect, err := s.connect(ctx, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disconnect()) }()

	if !interactive {
		script, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return shell.New(db, out, cmd.ErrOrStderr(), s.Options).RunScript(ctx, string(script))
	}
	if home, err := os.UserHomeDir(); err == nil && !cmd.Flags().Changed("history") {
		s.HistoryFile = filepath.Join(home, historyFileName)
	}
	if !s.hideWelcome {
		cmd.Printf("Varo %s on %s. Type \\help for help.\n", buildVersion(), s.endpoint)
	}
	return shell.New(db, out, cmd.ErrOrStderr(), s.Options).Converse(ctx)
}

// connect returns a client of the endpoint, be it a server or a store.
func (s *sqlFlags) connect(ctx context.Context, logTo io.Writer) (db *sdk.Client, disconnect func() error, err error) {
	asHTTP := &http.Request{Header: http.Header{}}
	if err := s.addCredentials(asHTTP); err != nil {
		return nil, nil, err
	}
	options := sdk.Options{Token: s.token}
	if s.username != "" {
		options.Credentials = sdk.Credentials{
			Username: s.username, Password: s.password,
			Namespace: asHTTP.Header.Get("Surreal-Auth-NS"), Database: asHTTP.Header.Get("Surreal-Auth-DB"),
		}
	}
	endpoint, closeStore := s.endpoint, func() error { return nil }
	if !strings.HasPrefix(endpoint, "http") && !strings.HasPrefix(endpoint, "ws") {
		if !storeURLPattern.MatchString(endpoint) {
			return nil, nil, errors.New("--endpoint must be an http, https, ws or wss URL, or a store")
		}
		store, err := serveInProcess(ctx, &s.remote, logTo)
		if err != nil {
			return nil, nil, err
		}
		endpoint, options.Dial, closeStore = "ws://store", store.dial, store.stop
	}
	if db, err = sdk.Connect(ctx, endpoint, options); err != nil {
		return nil, nil, errors.Join(err, closeStore())
	}
	disconnect = func() error {
		db.Close()
		return closeStore()
	}
	// With no names, this selects the default database.
	if err := db.Use(ctx, s.namespace, s.database); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("select the database: %w", err), disconnect())
	}
	return db, disconnect, nil
}

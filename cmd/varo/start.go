package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql"
)

const (
	defaultDataFolder = "varo-data"
	storeVariable     = variablePrefix + "PATH"
)

func newStartCommand() *cobra.Command {
	flags := new(startFlags)
	cmd := &cobra.Command{
		Use:   "start [STORE]",
		Short: "Run the server",
		Long: "Run the server on STORE [$" + storeVariable + "]: memory, mem://DIR or rocksdb://DIR,\n" +
			"or one that several servers share: postgres://USER@HOST/DATABASE or tikv://PD.\n" +
			"With no STORE, data is kept in ./" + defaultDataFolder + ".",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] != "" {
				return start(cmd, flags, args[0])
			}
			storeURL, err := readVariable(storeVariable)
			if err != nil {
				return err
			}
			return start(cmd, flags, storeURL)
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

func start(cmd *cobra.Command, flags *startFlags, storeURL string) (err error) {
	opts, err := flags.serverOptions(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	log := opts.Logger
	for _, name := range unusedVariables(cmd.Flags(), storeVariable) {
		log.Warn("this variable has no effect on varo start", "name", name)
	}
	ctx, stopSignals := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stopSignals()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stopSignals)

	openStore, err := flags.backup.opener(ctx, cmd.Flags(), &opts, flags.temporaryDirectory)
	if err != nil {
		return err
	}

	// Listening comes first, so that a taken port leaves no new store behind.
	listener, err := net.Listen("tcp", flags.bind)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // The server has closed it, unless it never served.
	if flags.profileAddress != "" {
		profiles, err := serveProfiles(flags.profileAddress, log)
		if err != nil {
			return fmt.Errorf("--pprof: %w", err)
		}
		defer func() { _ = profiles.Close() }() // The process is ending.
	}

	if storeURL == "" {
		if storeURL, err = open.DefaultURL(defaultDataFolder); err != nil {
			return err
		}
		log.Info("using the default store", "store", storeURL)
	}
	engine, err := sql.Open(storeURL, sql.Options{
		Capabilities: opts.Capabilities, Unauthenticated: flags.unauthenticated,
		QueryTimeout: flags.queryTimeout, TransactionTimeout: flags.transactionTimeout, Logger: log,
		SlowLogThreshold: flags.slowLogThreshold, MemoryLimit: flags.memoryLimit, TemporaryDirectory: flags.temporaryDirectory,
		OpenStore: withColdMetrics(openStore, &opts),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	limitHeap(engine.Memory().GoHeap)
	// The banner shares its stream with the log, where it would be a line that is not JSON.
	if _, isJSON := log.Handler().(*slog.JSONHandler); !flags.noBanner && !isJSON {
		cmd.Printf("Varo %s, compatible with SurrealDB %s\n", buildVersion(), server.CompatibleVersion)
	}
	if err := prepare(ctx, engine, flags, cmd.OutOrStdout(), log); err != nil {
		return err
	}
	return serve(ctx, server.New(engine, opts), listener, flags, log)
}

// prepare gives the store what it needs before the first client arrives.
func prepare(ctx context.Context, engine *sql.Engine, flags *startFlags, out io.Writer, log *slog.Logger) error {
	if !flags.noDefaults {
		if err := engine.EnsureDefaults(ctx, flags.defaultNamespace, flags.defaultDatabase); err != nil {
			return fmt.Errorf("create the default database: %w", err)
		}
	}
	if flags.username != "" {
		created, err := engine.EnsureRootUser(ctx, flags.username, flags.password)
		if err != nil {
			return fmt.Errorf("create the root user: %w", err)
		}
		if !created {
			log.Warn("the store already has a root user, so --user and --pass are not used")
		}
	}
	if flags.importFile != "" {
		if err := importFile(ctx, engine, flags); err != nil {
			return fmt.Errorf("import %s: %w", flags.importFile, err)
		}
	}
	if flags.unauthenticated {
		log.Warn("authentication is off: whoever can connect may do anything")
		return nil
	}
	return generateRootUser(ctx, engine, out)
}

// generateRootUser makes sure that someone can sign in. The password goes to
// out, and never to the log.
func generateRootUser(ctx context.Context, engine *sql.Engine, out io.Writer) error {
	if exists, err := engine.HasRootUser(ctx); exists || err != nil {
		return err
	}
	password := rand.Text()
	created, err := engine.EnsureRootUser(ctx, "root", password)
	if !created || err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "Created the user root. Keep its password, which is shown only now: %s\n", password)
	return err
}

func importFile(ctx context.Context, engine *sql.Engine, flags *startFlags) error {
	file, err := os.Open(flags.importFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	session := engine.RootSession()
	defer session.Close()
	if !flags.noDefaults {
		session.Select(flags.defaultNamespace, flags.defaultDatabase)
	}
	results, err := session.Import(ctx, file)
	for _, result := range results {
		err = cmp.Or(err, result.Err)
	}
	return err
}

// serve runs the server until ctx ends, and then drains it.
func serve(ctx context.Context, srv *server.Server, listener net.Listener, flags *startFlags, log *slog.Logger) error {
	ctx, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- srv.Serve(listener)
		stop()
	}()
	log.Info("listening", "address", listener.Addr().String(), "tls", flags.certificateFile != "")
	<-ctx.Done()

	log.Info("shutting down")
	patience, cancel := context.WithTimeout(context.Background(), flags.shutdownTimeout)
	defer cancel()
	if err := srv.Shutdown(patience); err != nil {
		log.Warn("requests that were still running were cancelled", "error", err)
	}
	return <-served
}

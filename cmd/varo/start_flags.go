package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/varodb/varo/server"
)

// startFlags holds what the command line says to varo start.
type startFlags struct {
	bind, logLevel, profileAddress    string
	logFormat                         string
	slowLogThreshold                  time.Duration
	username, password                string
	unauthenticated, noBanner         bool
	queryTimeout, transactionTimeout  time.Duration
	shutdownTimeout                   time.Duration
	temporaryDirectory                string
	memoryLimit                       int64
	importFile                        string
	defaultNamespace, defaultDatabase string
	noDefaults                        bool
	certificateFile, keyFile          string
	server                            server.Options
	capabilities                      capabilityFlags
	backup                            backupFlags
}

func (s *startFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&s.bind, "bind", "b", "127.0.0.1:8000", "address to listen on")
	flags.StringVarP(&s.logLevel, "log", "l", "info", "log level: none, error, warn, info, debug or trace")
	flags.StringVar(&s.logFormat, "log-format", "text", "log format: text or json")
	flags.DurationVar(&s.slowLogThreshold, "slow-log-threshold", 0, "log the queries that run at least this long, without their values")
	flags.StringVarP(&s.username, "username", "u", "", "root user to create if the store has none (also --user)")
	flags.StringVarP(&s.password, "password", "p", "", "that user's password (also --pass)")
	flags.BoolVar(&s.unauthenticated, "unauthenticated", false, "let every caller do everything")
	flags.BoolVar(&s.noBanner, "no-banner", false, "do not print the banner")
	flags.DurationVar(&s.queryTimeout, "query-timeout", 0, "longest that a query may run")
	flags.DurationVar(&s.transactionTimeout, "transaction-timeout", 0, "longest that a transaction may run")
	flags.DurationVar(&s.shutdownTimeout, "shutdown-timeout", 20*time.Second, "how long requests may finish after SIGTERM")
	flags.Var((*byteSize)(&s.memoryLimit), "memory-limit", "most memory to use, such as 512MiB (default that of the cgroup or the machine)")
	flags.Lookup("memory-limit").DefValue = ""
	flags.StringVar(&s.temporaryDirectory, "temporary-directory", "", "where large sorts and results spill (default the store's directory, or else the system's)")
	flags.StringVar(&s.importFile, "import-file", "", "SurrealQL file to run before serving")
	flags.StringVar(&s.defaultNamespace, "default-namespace", "main", "namespace to create in a new store")
	flags.StringVar(&s.defaultDatabase, "default-database", "main", "database to create in a new store")
	flags.BoolVar(&s.noDefaults, "no-defaults", false, "create no namespace or database in a new store")
	flags.StringVar(&s.certificateFile, "web-crt", "", "TLS certificate file")
	flags.StringVar(&s.keyFile, "web-key", "", "TLS private key file")
	flags.StringSliceVar(&s.server.AllowedOrigins, "allow-origin", nil, "origins of the web pages that may connect (default all)")
	flags.StringVar(&s.server.ClientIP, "client-ip", "socket", "source of a client's address: "+strings.Join(clientIPSources, ", "))
	flags.BoolVar(&s.server.HideIdentity, "no-identification-headers", false, "leave out the headers that name the server")
	flags.StringVar(&s.profileAddress, "pprof", "", "loopback address to serve Go profiles on")
	limits := &s.server.Limits
	*limits = server.DefaultLimits()
	flags.DurationVar(&limits.TransactionIdle, "transaction-idle-timeout", limits.TransactionIdle, "how long a client may leave a transaction unused")
	flags.DurationVar(&limits.PeerTimeout, "peer-timeout", limits.PeerTimeout, "how long a client may leave pings unanswered or replies unread")
	for name, limit := range map[string]*int64{
		"websocket-max-message-size": &limits.MessageBytes,
		"http-max-rpc-body-size":     &limits.RPCBytes,
		"http-max-sql-body-size":     &limits.SQLBytes,
		"http-max-key-body-size":     &limits.KeyBytes,
		"http-max-api-body-size":     &limits.APIBytes,
		"http-max-import-body-size":  &limits.ImportBytes,
		"http-max-signup-body-size":  &limits.SignUpBytes,
		"http-max-signin-body-size":  &limits.SignInBytes,
	} {
		flags.Var((*byteSize)(limit), name, "limit, in bytes or with a unit")
	}
	bindVariable(flags, "username", "USER")
	bindVariable(flags, "password", "PASS")
	s.capabilities.register(flags)
	s.backup.register(flags)
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Annotations == nil {
			bindVariables(flags, f.Name)
		}
	})
}

var clientIPSources = []string{"none", "socket", "cf-connecting-ip", "fly-client-ip", "true-client-ip", "x-real-ip", "x-forwarded-for"}

// serverOptions checks the flags, before anything is opened or created.
func (s *startFlags) serverOptions(logTo io.Writer) (opts server.Options, err error) {
	opts = s.server
	opts.ClientIP = strings.ToLower(opts.ClientIP)
	if err := oneOf(clientIPSources...)(opts.ClientIP); err != nil {
		return opts, fmt.Errorf("--client-ip: %w", err)
	}
	switch {
	case s.bind == "": // net.Listen would take that for every interface.
		return opts, errors.New("--bind needs an address")
	case (s.username == "") != (s.password == ""):
		return opts, errors.New("--user and --pass go together")
	case (s.certificateFile == "") != (s.keyFile == ""):
		return opts, errors.New("--web-crt and --web-key go together")
	case min(s.queryTimeout, s.transactionTimeout, s.shutdownTimeout) < 0:
		return opts, errors.New("a timeout cannot be negative")
	case s.slowLogThreshold < 0:
		return opts, errors.New("--slow-log-threshold cannot be negative")
	case min(opts.Limits.PeerTimeout, opts.Limits.TransactionIdle) <= 0:
		return opts, errors.New("--peer-timeout and --transaction-idle-timeout must be positive")
	case s.certificateFile != "":
		certificate, err := tls.LoadX509KeyPair(s.certificateFile, s.keyFile)
		if err != nil {
			return opts, fmt.Errorf("load the TLS certificate: %w", err)
		}
		opts.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	if opts.Logger, err = newLogger(logTo, s.logLevel, s.logFormat); err != nil {
		return opts, err
	}
	opts.Capabilities, err = s.capabilities.build()
	return opts, err
}

func newLogger(to io.Writer, levelName, format string) (*slog.Logger, error) {
	level, ok := map[string]slog.Level{
		"none": math.MaxInt, "error": slog.LevelError, "warn": slog.LevelWarn, "info": slog.LevelInfo,
		"debug": slog.LevelDebug, "trace": slog.LevelDebug, "full": slog.LevelDebug,
	}[strings.ToLower(levelName)]
	if !ok {
		return nil, fmt.Errorf("--log: %q is not one of none, error, warn, info, debug, trace", levelName)
	}
	switch opts := (&slog.HandlerOptions{Level: level}); strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(to, opts)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, opts)), nil
	}
	return nil, fmt.Errorf("--log-format: %q is not one of text, json", format)
}

// byteSize is a flag such as 4096 or 4MiB.
type byteSize int64

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return humanize.IBytes(uint64(*b)) }

func (b *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return errors.New("expected a positive size, such as 4096 or 4MiB")
	}
	*b = byteSize(size)
	return nil
}

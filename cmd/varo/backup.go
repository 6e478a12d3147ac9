package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/backup"
	"github.com/varodb/varo/kv/coldcache"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/server"
)

const archiveForms = "file://DIR or s3://BUCKET/PREFIX"

// archiveFlags name an archive. Every command reads the same two variables.
type archiveFlags struct{ url, keyFile string }

func (a *archiveFlags) register(flags *pflag.FlagSet, urlFlag, usage string) {
	flags.StringVar(&a.url, urlFlag, "", usage+": "+archiveForms)
	flags.StringVar(&a.keyFile, "backup-key-file", "", "file with the key that the archive is encrypted by")
	bindVariable(flags, urlFlag, "BACKUP")
	bindVariables(flags, "backup-key-file")
}

func (a *archiveFlags) open() (*backup.Archive, error) {
	if a.url == "" {
		return nil, errors.New("name the archive with --from " + archiveForms)
	}
	return backup.OpenArchive(a.url, a.keyFile)
}

// backupFlags is the part of varo start's flags that concerns the archive.
type backupFlags struct {
	archiveFlags
	options backup.Options
}

func (b *backupFlags) register(flags *pflag.FlagSet) {
	b.archiveFlags.register(flags, "backup", "archive that every commit is copied to")
	flags.DurationVar(&b.options.Interval, "backup-interval", backup.DefaultInterval, "how long commits gather before they are archived")
	flags.DurationVar(&b.options.BaseInterval, "backup-base-interval", backup.DefaultBaseInterval, "time between base backups")
	flags.BoolVar(&b.options.RestoreIfEmpty, "restore-if-empty", false, "give an empty store the archive's latest state before serving")
}

type storeOpener = func(string, open.Options) (kv.Store, error)

// opener returns what opens a store with its backup, and adds the backup's
// metrics to opts. It returns nil if there is to be no backup.
func (b *backupFlags) opener(ctx context.Context, flags *pflag.FlagSet, opts *server.Options, temporaryDirectory string) (storeOpener, error) {
	if b.url == "" {
		for _, name := range []string{"backup-key-file", "backup-interval", "backup-base-interval", "restore-if-empty"} {
			if flags.Changed(name) {
				return nil, fmt.Errorf("--%s needs --backup", name)
			}
		}
		return nil, nil
	}
	if min(b.options.Interval, b.options.BaseInterval) <= 0 {
		return nil, errors.New("--backup-interval and --backup-base-interval must be positive")
	}
	archive, err := b.open()
	if err != nil {
		return nil, fmt.Errorf("--backup: %w", err)
	}
	b.options.Logger, b.options.TemporaryDirectory = opts.Logger, temporaryDirectory
	return func(storeURL string, storeOpts open.Options) (kv.Store, error) {
		store, err := backup.Open(ctx, archive, storeURL, storeOpts, b.options)
		if err != nil {
			return nil, err
		}
		opts.Metrics = append(opts.Metrics, store.Collectors()...)
		return store, nil
	}, nil
}

// withColdMetrics makes an opener, which may be nil, add a cold tier's metrics to opts.
func withColdMetrics(openStore storeOpener, opts *server.Options) storeOpener {
	if openStore == nil {
		openStore = open.Store
	}
	return func(storeURL string, storeOpts open.Options) (kv.Store, error) {
		if _, layout, err := open.Describe(storeURL); err == nil && layout.Cold != "" {
			storeOpts.ColdStats = new(coldcache.Stats)
			opts.Metrics = append(opts.Metrics, storeOpts.ColdStats.Collectors()...)
		}
		return openStore(storeURL, storeOpts)
	}
}

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup", Short: "List, verify or prune an archive", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var retain string
	prune := newArchiveCommand("prune", "Delete what no restore inside the retention window needs",
		func(ctx context.Context, archive *backup.Archive) (string, error) {
			return pruneArchive(ctx, archive, retain)
		})
	prune.Flags().StringVar(&retain, "retain", "", "how far back restores must stay possible, such as 36h or 7d")
	cmd.AddCommand(newArchiveCommand("list", "Show an archive's timelines and base backups", listArchive),
		newArchiveCommand("verify", "Read all of an archive, and look for gaps and damage", verifyArchive), prune)
	return cmd
}

func newArchiveCommand(name, summary string, run func(context.Context, *backup.Archive) (report string, err error)) *cobra.Command {
	var from archiveFlags
	cmd := &cobra.Command{
		Use: name + " --from URL", Short: summary, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			archive, err := from.open()
			if err != nil {
				return err
			}
			report, err := run(cmd.Context(), archive)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), report)
			}
			return err
		},
	}
	from.register(cmd.Flags(), "from", "the archive")
	return cmd
}

func listArchive(ctx context.Context, archive *backup.Archive) (string, error) {
	timelines, err := archive.List(ctx)
	var out strings.Builder
	for _, t := range timelines {
		fmt.Fprintf(&out, "timeline %d (%s), began %s", t.ID, t.Kind, moment(t.Began))
		if t.Parent != 0 {
			fmt.Fprintf(&out, " from commit %d of timeline %d", t.Start, t.Parent)
		}
		out.WriteString("\n")
		for _, base := range t.Bases {
			fmt.Fprintf(&out, "  base  %s  commit %d  %s, %s new\n", moment(base.Taken), base.Seq, bytesText(base.Bytes), bytesText(base.NewBytes))
		}
		if t.Segments > 0 {
			fmt.Fprintf(&out, "  last  %s  commit %d  %s of log in %d segments\n", moment(t.LastTime), t.Last, bytesText(t.LogBytes), t.Segments)
		}
	}
	return out.String(), err
}

func verifyArchive(ctx context.Context, archive *backup.Archive) (string, error) {
	read, err := archive.Verify(ctx)
	return fmt.Sprintf("bases: %d, chunks: %d, commits: %d, problems: 0\n", read.Bases, read.Chunks, read.Commits), err
}

func pruneArchive(ctx context.Context, archive *backup.Archive, retain string) (string, error) {
	window, err := time.ParseDuration(retain)
	if days, ok := strings.CutSuffix(retain, "d"); ok && len(days) <= 5 && strings.Trim(days, "0123456789") == "" {
		window, err = time.ParseDuration(days + "h")
		window *= 24
	}
	if err != nil || window < 0 {
		return "", errors.New("--retain needs a duration, such as 36h or 7d")
	}
	pruned, err := archive.Prune(ctx, time.Now().Add(-window))
	return fmt.Sprintf("deleted %d objects, %s\n", pruned.Objects, bytesText(pruned.Bytes)), err
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

func bytesText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

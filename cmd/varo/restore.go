package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/varodb/varo/kv/backup"
)

func newRestoreCommand() *cobra.Command {
	var from archiveFlags
	var opts backup.RestoreOptions
	var at string
	cmd := &cobra.Command{
		Use:   "restore --from URL STORE",
		Short: "Rebuild a store from an archive",
		Long: "Rebuild STORE, which is mem://DIR or rocksdb://DIR and must be empty, as it was last archived or at --time.\n" +
			"A tiered store that has lost only its local disk keeps its cold files and its log.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("time") {
				if opts.Time, err = time.Parse(time.RFC3339, at); err != nil || opts.Time.IsZero() {
					return errors.New("--time needs an RFC 3339 time, such as 2027-01-02T15:04:05Z")
				}
			}
			archive, err := from.open()
			if err != nil {
				return err
			}
			return restore(cmd, archive, args[0], opts)
		},
	}
	from.register(cmd.Flags(), "from", "the archive")
	cmd.Flags().StringVar(&at, "time", "", "leave out the commits after this RFC 3339 time")
	cmd.Flags().IntVar(&opts.Timeline, "timeline", 0, "timeline to follow (default the newest at that time)")
	return cmd
}

func restore(cmd *cobra.Command, archive *backup.Archive, storeURL string, opts backup.RestoreOptions) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	closeBar := func() {}
	opts.Progress = func(total int64) func(int64) {
		shown := newProgress(cmd, "restoring", total)
		closeBar = shown.close
		return func(done int64) { _ = shown.bar.Add64(done) } // A restore does not depend on its display.
	}
	reached, err := archive.Restore(ctx, storeURL, opts)
	if closeBar(); err != nil {
		return fmt.Errorf("restore: %w", err)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "restored timeline %d up to commit %d, made at %s\n", reached.Timeline, reached.Seq, moment(reached.Time))
	return err
}

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/server"
)

const probeTimeout = 10 * time.Second

// probe prints the body of a route, and then suffix.
func (r *remote) probe(cmd *cobra.Command, route, suffix string) error {
	ctx, cancel := context.WithTimeout(cmd.Context(), probeTimeout)
	defer cancel()
	return r.call(ctx, http.MethodGet, route, nil, func(body io.Reader) error {
		_, err := io.Copy(cmd.OutOrStdout(), io.MultiReader(body, strings.NewReader(suffix)))
		return err
	})
}

func newIsReadyCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:     "is-ready",
		Aliases: []string{"isready"},
		Short:   "Print OK if a server is healthy",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return r.probe(cmd, "/health", "OK\n") },
	}
	r.registerEndpoint(cmd.Flags(), defaultEndpoint)
	return cmd
}

func newVersionCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version, or a server's",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if r.endpoint != "" {
				return r.probe(cmd, "/version", "\n")
			}
			// Tools that drive SurrealDB read the start of this line.
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s for %s on %s (Varo %s, %s RocksDB)\n",
				server.CompatibleVersion, runtime.GOOS, runtime.GOARCH, buildVersion(),
				map[bool]string{true: "with", false: "without"}[open.HasRocksDB])
			return err
		},
	}
	r.registerEndpoint(cmd.Flags(), "")
	return cmd
}

// version is set by the linker in a release.
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}

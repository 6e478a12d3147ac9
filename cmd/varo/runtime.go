package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"time"
)

// headroom is never touched, so it takes no physical memory. The collector counts
// it as live, and so runs after every 64 MiB of garbage instead of every 4 MiB
// while the real heap is small. A higher GOGC would multiply a large heap too.
var headroom []byte

func reserveHeadroom() {
	if headroom == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		headroom = make([]byte, 64<<20)
	}
}

// serveProfiles serves /debug/pprof. It asks for no credentials, and so takes
// only a loopback address.
func serveProfiles(address string, log *slog.Logger) (*http.Server, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	// /debug/pprof/cmdline is left out: the command line can hold a password.
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	profiles := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := profiles.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the profile listener failed", "error", err)
		}
	}()
	log.Info("serving profiles", "address", listener.Addr().String())
	return profiles, nil
}

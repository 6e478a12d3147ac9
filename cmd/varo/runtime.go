package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// minGarbageBytes is how much garbage gathers before a collection, room permitting.
const minGarbageBytes = 128 << 20

var startPacing = sync.OnceFunc(pace)

// limitHeap keeps the Go runtime inside limit, unless its own variables say otherwise.
func limitHeap(limit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
	if os.Getenv("GOGC") == "" {
		startPacing()
	}
}

// pace sets the next collection's goal, and runs again after that collection. A
// fixed GOGC would either collect a small heap too often or double a large one,
// which is mostly cached bytes and so is cheap to collect.
func pace() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	// The runtime scales its least goal, of 4 MiB, by the same percentage.
	live, withPointers := max(heap[0].Value.Uint64(), 4<<20), heap[1].Value.Uint64()
	garbage := max(minGarbageBytes, min(live/4+4*withPointers, live))
	debug.SetGCPercent(int(100 * garbage / live))
	runtime.AddCleanup(new(*byte), func(struct{}) { pace() }, struct{}{})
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

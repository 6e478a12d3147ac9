// Package backuptest gives tests an empty archive that they can interrupt. It is
// a folder, unless VARO_TEST_S3 is the URL of a bucket on a local server, as
// make test-s3 arranges. So one suite covers both destinations.
package backuptest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// Place is where a test keeps an archive.
type Place struct {
	URL string
	// Env is what another process needs to reach it.
	Env []string
	// Interrupt makes requests fail until Resume. The two alternate.
	Interrupt, Resume func()
}

// New returns a place that no other test uses.
func New(t *testing.T) Place {
	if bucket := os.Getenv("VARO_TEST_S3"); bucket != "" {
		return newBucket(t, bucket)
	}
	dir := filepath.Join(t.TempDir(), "archive")
	mover := func(from, to string) func() {
		return func() {
			if err := os.Rename(from, to); err != nil {
				t.Error(err)
			}
		}
	}
	return Place{URL: "file://" + dir, Interrupt: mover(dir, dir+".away"), Resume: mover(dir+".away", dir)}
}

// newBucket puts a proxy before the server. During an outage, every second
// request is carried out and only its answer is lost.
func newBucket(t *testing.T, bucket string) Place {
	target, err := url.Parse(bucket)
	if err != nil {
		t.Fatal(err)
	}
	var down atomic.Bool
	var refused atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !down.Load() {
			proxy.ServeHTTP(w, r)
			return
		}
		if refused.Add(1)%2 == 1 {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(server.Close)
	place := Place{URL: "s3:/" + target.Path + "/" + rand.Text(), Interrupt: func() { down.Store(true) }, Resume: func() { down.Store(false) }}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": os.Getenv("AWS_ACCESS_KEY_ID"), "AWS_SECRET_ACCESS_KEY": os.Getenv("AWS_SECRET_ACCESS_KEY"),
	} {
		t.Setenv(name, value)
		place.Env = append(place.Env, name+"="+value)
	}
	return place
}

// Package console serves the web console. Its page loads nothing from another
// host, and reaches data only through /rpc, as the user who signed in.
//
// The sources are in web, and `make console` builds them into bundle.
package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"time"

	"github.com/varodb/varo/sql/syntax"
)

//go:embed bundle
var bundle embed.FS

// policy lets the page run only its own script, and turns off every way to make markup from text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler answers / and the paths below /console/.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", serveFile)
	mux.HandleFunc("GET /console/{file}", serveFile)
	mux.HandleFunc("GET /console/functions", serveFunctions)
	mux.HandleFunc("POST /console/check", parseWith(countStatements))
	mux.HandleFunc("POST /console/value", parseWith(syntax.ParseValue))
	return mux
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := bundle.ReadFile("bundle/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

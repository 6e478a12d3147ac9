package sql_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/value"
)

// slowQueries runs text, and returns what the log says of it.
func slowQueries(t *testing.T, threshold time.Duration, text string) string {
	t.Helper()
	var log bytes.Buffer
	engine, err := sql.Open("memory", sql.Options{SlowLogThreshold: threshold, Logger: slog.New(slog.NewJSONHandler(&log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	session := engine.RootSession()
	session.Select("n", "d")
	if _, err := session.Execute(t.Context(), text, value.Fields{{Name: "bound", Value: value.String("secret")}}); err != nil {
		t.Fatal(err)
	}
	if err := engine.Close(); err != nil {
		t.Fatal(err)
	}
	return log.String()
}

func TestSlowLogHoldsNoValues(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT a1, `it's` FROM t WHERE a = 'secret' AND b > 1.5 AND c = $bound -- secret": "SELECT a1, `it's` FROM t WHERE a = ? AND b > ? AND c = $bound",
		`CREATE t:secret SET a = ["it's \" secret", d'2020-01-01', t:['secret']]`:          "CREATE t:? SET a = [?, ?, t:[?]]",
		"RETURN 'a' = /secret'/; THROW 'secret'":                                           "RETURN ? = ?; THROW ?",
		"RETURN function() { return `secret` }":                                            "RETURN function() {?}",
		`DEFINE USER u ON ROOT PASSWORD "it's \\\" secret"`:                                "DEFINE USER ? ON ROOT PASSWORD ?",
		"DEFINE ACCESS a ON ROOT TYPE JWT ALGORITHM HS512 KEY 'secret'":                    "KEY ?",
		"DEFINE FIELD f ON t ASSERT $value = /secret/":                                     "ASSERT $value = ?",
		"RETURN [" + strings.Repeat("'secret', ", 2000) + "]":                              "…",
	} {
		line := slowQueries(t, time.Nanosecond, text)
		var entry struct{ Query, Database string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%s: %v in %q", text, err, line)
		}
		if strings.Contains(line, "secret") || !strings.Contains(entry.Query, want) || entry.Database != "d" {
			t.Errorf("%s is logged as %s, want %s", text, line, want)
		}
	}
}

func TestSlowLogCountsAllOfATransaction(t *testing.T) {
	for _, end := range []string{"COMMIT", "CANCEL", "THROW 'no'; COMMIT"} {
		if slowQueries(t, 20*time.Millisecond, "BEGIN; SLEEP 20ms; "+end) == "" {
			t.Errorf("a slow transaction that ends in %s is not logged", end)
		}
	}
}

func TestSlowLogSkipsQuickQueries(t *testing.T) {
	for _, threshold := range []time.Duration{0, time.Hour} {
		if line := slowQueries(t, threshold, "RETURN 1"); line != "" {
			t.Errorf("with a threshold of %v, the log has %s", threshold, line)
		}
	}
}

package sql

import (
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

const (
	// A longer query is not parsed again for the log, which gets only its size.
	maxOutlinedBytes = 256 << 10
	maxOutlineBytes  = 2 << 10
)

// slowLog reports the calls that take at least threshold, unless that is zero.
type slowLog struct {
	threshold time.Duration
	log       *slog.Logger
}

func (l *slowLog) note(session *exec.Session, text string, results Results) {
	if l.threshold == 0 {
		return
	}
	if took := results.Elapsed(); took >= l.threshold {
		l.log.Warn("slow query", "duration", took, "namespace", session.Namespace, "database", session.Database,
			"user", session.Identity.Name, "failed", results.Cause() != nil, "bytes", len(text), "query", outline(text))
	}
}

// printedToken matches a name, a string or a number, as syntax.Print writes them.
var printedToken = regexp.MustCompile("(?s)`(?:[^`\\\\]|\\\\.)*`|[A-Za-z_]\\w*" + `|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d[\w.µ]*`)

// outline returns a query without its comments and scripts, and with ? for each value.
func outline(text string) string {
	if len(text) > maxOutlinedBytes {
		return ""
	}
	statements, err := syntax.Parse(text)
	if err != nil {
		return ""
	}
	printed := make([]string, len(statements))
	for i, statement := range statements {
		// Only the parser can tell a regex, a record's key or a script from what is around it.
		syntax.Walk(statement, func(e syntax.Expr) bool {
			switch e := e.(type) {
			case *syntax.Literal:
				e.Value = value.Int(0)
			case *syntax.Script:
				e.Source = "0"
			}
			return true
		})
		printed[i] = syntax.Print(statement)
	}
	// Passwords, hashes and the like are strings of a clause, and not literals.
	masked := printedToken.ReplaceAllStringFunc(strings.Join(printed, "; "), func(token string) string {
		if strings.ContainsAny(token[:1], `'"0123456789`) {
			return "?"
		}
		return token
	})
	if len(masked) > maxOutlineBytes {
		return strings.ToValidUTF8(masked[:maxOutlineBytes], "") + "…"
	}
	return masked
}

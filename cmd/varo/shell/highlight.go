package shell

import (
	"regexp"
	"slices"
	"strings"
)

// style is the parameter of a terminal's SGR sequence.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "90"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	blue    style = "1;34"
	magenta style = "35"
	cyan    style = "36"
)

func (s *Shell) paint(st style, text string) string {
	if !s.Color || st == plain || text == "" {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

// keywords are in sorted order.
var keywords = strings.Fields(`ACCESS AFTER ALGORITHM ALL ALLINSIDE ALTER ALWAYS ANALYZE ANALYZER AND ANYINSIDE API AS ASC
	ASSERT ASYNC AUTHENTICATE BEARER BEFORE BEGIN BM25 BREAK BUCKET BY CANCEL CASCADE CHANGEFEED CHANGES COLLATE COLUMNS
	COMMENT COMMIT COMPUTED CONCURRENTLY CONFIG CONTAINS CONTAINSALL CONTAINSANY CONTAINSNONE CONTAINSNOT CONTENT CONTINUE
	CREATE DATABASE DB DEFAULT DEFINE DELETE DESC DIFF DIMENSION DIST DROP DUPLICATE DURATION EDITOR ELSE END ENFORCED EVENT
	EXISTS EXPLAIN FALSE FETCH FIELD FIELDS FILTERS FLEXIBLE FOR FROM FULL FULLTEXT FUNCTION GRANT GROUP HIGHLIGHTS HNSW IF
	IGNORE IN INCLUDE INDEX INFO INSERT INSIDE INTERSECTS INTO IS ISSUER JWT KEY KILL LET LIMIT LIVE MERGE NAMESPACE NOINDEX
	NONE NONEINSIDE NOT NOTINSIDE NS NULL NUMERIC OMIT ON ONLY OPTION OR ORDER ORIGINAL OUTSIDE OVERWRITE OWNER PARAM
	PASSHASH PASSWORD PATCH PERMISSIONS READONLY REBUILD RECORD REFERENCE REFRESH REJECT RELATE RELATION REMOVE REPLACE
	RETURN REVOKE ROLES ROOT SCHEMAFULL SCHEMALESS SELECT SEQUENCE SESSION SET SHOW SIGNIN SIGNUP SINCE SLEEP SNAPSHOT SPLIT
	START STRICT STRUCTURE TABLE THEN THROW TIMEOUT TO TOKEN TOKENIZERS TRANSACTION TRUE TYPE UNIQUE UNSET UPDATE UPSERT USE
	USER VALUE VALUES VERSION VIEWER WHEN WHERE WITH`)

// tokenPattern finds comments, strings, quoted names, numbers and words. Any of
// them may be unfinished, as it is while it is typed.
var tokenPattern = regexp.MustCompile(`(?:--|//|#).*|(?s:/\*.*?(?:\*/|\z))` +
	`|(?s:[bdfrsu]?(?:'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?))` +
	"|`(?:[^`\\\\]|\\\\.)*`?|⟨[^⟩]*⟩?" +
	`|\d\w*(?:\.\d\w*)?|[$.]?\w+(?::+\w*)*`)

func isComment(token string) bool {
	return token[0] == '#' || token[0] == '-' || token[0] == '/'
}

func styleOf(token string) style {
	switch first := token[0]; {
	case isComment(token):
		return faint
	case first == '`' || strings.HasPrefix(token, "⟨"):
		return plain
	case strings.ContainsAny(token, `'"`):
		return green
	case '0' <= first && first <= '9':
		return cyan
	case first == '$':
		return yellow
	case strings.Contains(token, "::"):
		return magenta
	}
	if _, found := slices.BinarySearch(keywords, strings.ToUpper(token)); found {
		return blue
	}
	return plain
}

// maxColoredBytes keeps a large result from waiting for its colors.
const maxColoredBytes = 256 << 10

// colored highlights SurrealQL or JSON.
func (s *Shell) colored(text string) string {
	if !s.Color || len(text) > maxColoredBytes {
		return text
	}
	return tokenPattern.ReplaceAllStringFunc(text, func(token string) string {
		// Each line is painted apart, since the editor draws between them.
		lines, st := strings.Split(token, "\n"), styleOf(token)
		for i, line := range lines {
			lines[i] = s.paint(st, line)
		}
		return strings.Join(lines, "\n")
	})
}

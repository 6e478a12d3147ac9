package shell

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/varodb/varo/sql/syntax"
)

// statement is a top-level statement of the input.
type statement struct {
	text string
	tree syntax.Expr
}

func parse(input string) ([]statement, error) {
	var statements []statement
	for piece, err := range syntax.SplitStatements(strings.NewReader(strings.TrimPrefix(input, "\uFEFF"))) {
		if err != nil {
			return nil, err
		}
		tree, err := syntax.ParseExpr(piece.Text)
		if err != nil {
			// The whole input's error has the right line and column.
			_, inContext := syntax.Parse(input)
			return nil, cmp.Or(inContext, err)
		}
		statements = append(statements, statement{piece.Text, tree})
	}
	return statements, nil
}

// isOpen reports whether text ends inside brackets, quotes or a comment, where a
// semicolon would not end the statement.
func isOpen(text string) bool {
	const sentinel = "end"
	closed := false
	for piece, err := range syntax.SplitStatements(strings.NewReader(text + "\n;" + sentinel)) {
		closed = err != nil || piece.Text == sentinel // parse reports the error.
	}
	return !closed
}

// isFinished reports whether Enter should run the input, and not start another
// line. Input with a mistake that more text cannot mend is finished.
func isFinished(input string, needsSemicolon bool) bool {
	input = strings.TrimSpace(input)
	if input == "" || isCommand(input) {
		return true
	}
	if isOpen(input) {
		return false
	}
	input = strings.TrimSpace(withoutComments(input))
	if ended := strings.HasSuffix(input, ";"); ended || needsSemicolon {
		return ended
	}
	_, err := syntax.Parse(input)
	mistake, failed := errors.AsType[*syntax.Error](err)
	lastLine := input[strings.LastIndexByte(input, '\n')+1:]
	return !failed || mistake.Line <= strings.Count(input, "\n") || mistake.Column <= utf8.RuneCountInString(lastLine)
}

func withoutComments(input string) string {
	return tokenPattern.ReplaceAllStringFunc(input, func(token string) string {
		if isComment(token) {
			return " "
		}
		return token
	})
}

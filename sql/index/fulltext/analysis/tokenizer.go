package analysis

import (
	"fmt"
	"unicode"
	"unicode/utf8"
)

// class is the kind of a character.
type class uint8

const (
	symbol class = iota // Belongs to no word.
	blank
	lower // Any letter that is not upper case.
	upper
	digit
	punct // ASCII only.
	classes
)

var asciiClasses = func() (table [utf8.RuneSelf]class) {
	for r := range table {
		table[r] = classify(rune(r))
	}
	return table
}()

func classify(r rune) class {
	switch {
	case unicode.IsSpace(r):
		return blank
	case unicode.In(r, unicode.Upper, unicode.Other_Uppercase):
		return upper
	case unicode.In(r, unicode.Letter, unicode.Nl, unicode.Other_Alphabetic):
		return lower
	case unicode.IsNumber(r):
		return digit
	case r > ' ' && r <= '~':
		return punct
	}
	return symbol
}

func (c class) isLetter() bool { return c == lower || c == upper }

// boundaries tells for each tokenizer whether a word ends between two characters.
var boundaries = map[string]func(before, after class) bool{
	"BLANK": func(_, _ class) bool { return false },
	"CAMEL": func(before, after class) bool {
		return after == upper && before != upper || after == lower && !before.isLetter()
	},
	"CLASS": func(before, after class) bool { return before != after && (!before.isLetter() || !after.isLetter()) },
	"PUNCT": func(before, after class) bool { return before == punct || after == punct },
}

// tokenizer is any set of tokenizers, folded into two tables.
type tokenizer struct {
	drops  [classes]bool
	breaks [classes][classes]bool
}

func newTokenizer(names []string) (tokenizer, error) {
	var t tokenizer
	t.drops[symbol] = true
	for _, name := range names {
		boundary := boundaries[name]
		if boundary == nil {
			return t, fmt.Errorf("there is no tokenizer %s", name)
		}
		t.drops[blank] = t.drops[blank] || name != "PUNCT"
		for before := range classes {
			for after := range classes {
				t.breaks[before][after] = t.breaks[before][after] || boundary(before, after)
			}
		}
	}
	return t, nil
}

// split visits the words of text, and reports whether visit accepted them all.
func (t *tokenizer) split(text string, visit func(Token) bool) bool {
	from, start, chars := 0, 0, 0 // The open word begins at byte from, character start.
	previous := symbol
	for at, r := range text {
		var c class
		if r < utf8.RuneSelf {
			c = asciiClasses[r]
		} else {
			c = classify(r)
		}
		open := !t.drops[previous]
		ends := t.drops[c] || t.breaks[previous][c]
		if open && ends && !visit(Token{Term: text[from:at], Start: start, End: chars}) {
			return false
		}
		if !open || ends {
			from, start = at, chars
		}
		previous = c
		chars++
	}
	return t.drops[previous] || visit(Token{Term: text[from:], Start: start, End: chars})
}

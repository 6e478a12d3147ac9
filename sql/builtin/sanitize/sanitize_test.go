package sanitize

import (
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for fragment, want := range map[string]string{
		`<p class=x lang=en>a &amp; "b"<br/><blink>c`:    `<p lang="en">a &amp; "b"<br>c</p>`,
		`<a href=" JaVa&#9;Script:f()">a</a>`:            `<a rel="noopener noreferrer">a</a>`,
		`<a href='/b?c="d"' rel=me>a</a>`:                `<a href="/b?c=&quot;d&quot;" rel="noopener noreferrer">a</a>`,
		`<img src="data:text/html,x" onerror=f() alt=a>`: `<img alt="a">`,
		`<svg><a href=/x>a</a><style>b</style></svg>`:    `a`,
		`<textarea><script>f()</script></textarea>`:      `&lt;script&gt;f()&lt;/script&gt;`,
		`<!-- a --><script>f()</script><style></style>`:  ``,
	} {
		if got, err := Clean(fragment); got != want || err != nil {
			t.Errorf("%s:\n got %s, %v\nwant %s", fragment, got, err, want)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	if _, err := Clean(strings.Repeat("<div>", 100_000)); err == nil {
		t.Error("got no error")
	}
}

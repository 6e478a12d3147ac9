// Package sanitize makes untrusted text safe to put in an HTML page.
package sanitize

import (
	"errors"
	"slices"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var anywhere = strings.NewReplacer(
	"<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;", "`", "&grave;", "/", "&#47;", "&", "&amp;", "=", "&#61;",
	" ", "&#32;", "\t", "&#9;", "\n", "&#10;", "\f", "&#12;", "\r", "&#13;", "\x00", "&#65533;",
)

// Escape returns text that is inert in an element and in any attribute value,
// even one without quotes.
func Escape(text string) string { return anywhere.Replace(text) }

var (
	inText      = strings.NewReplacer("&", "&amp;", "\u00a0", "&nbsp;", "<", "&lt;", ">", "&gt;")
	inAttribute = strings.NewReplacer("&", "&amp;", "\u00a0", "&nbsp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

	// None of these holds raw text, so what is written parses as it was read.
	elements = strings.Fields(`a abbr acronym area article aside b bdi bdo blockquote br caption center cite code
		col colgroup data dd del details dfn div dl dt em figcaption figure footer h1 h2 h3 h4 h5 h6 header hgroup
		hr i img ins kbd li map mark nav ol p pre q rp rt rtc ruby s samp small span strike strong sub summary sup
		table tbody td th thead time tr tt u ul var wbr`)
	voidElements = strings.Fields("area br col hr img wbr")

	attributes = map[string]string{
		"a": "href hreflang", "bdo": "dir", "blockquote": "cite", "q": "cite", "del": "cite datetime", "ins": "cite datetime",
		"hr": "align size width", "img": "align alt height src width", "ol": "start",
		"table": "align char charoff summary", "col": "align char charoff span", "colgroup": "align char charoff span",
		"tbody": "align char charoff", "thead": "align char charoff", "tr": "align char charoff",
		"td": "align char charoff colspan headers rowspan", "th": "align char charoff colspan headers rowspan scope",
	}
	schemes = strings.Fields(`bitcoin ftp ftps geo http https im irc ircs magnet mailto mms mx news nntp openpgp4fpr
		sip sms smsto ssh tel url webcal wtai xmpp`)
)

// Clean keeps only the elements, attributes and URL schemes known to be
// harmless. Other elements give way to their content, except scripts and
// styles, which go whole. The allowed set is the one SurrealDB keeps.
func Clean(fragment string) (string, error) {
	nodes, err := html.ParseFragment(strings.NewReader(fragment), &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div})
	if err != nil {
		return "", errors.New("the HTML nests too deeply")
	}
	var out strings.Builder
	for _, node := range nodes {
		write(&out, node)
	}
	return out.String(), nil
}

func write(out *strings.Builder, node *html.Node) {
	if node.Type == html.TextNode {
		out.WriteString(inText.Replace(node.Data))
	}
	if node.Type != html.ElementNode || node.Data == "script" || node.Data == "style" || node.Data == "template" {
		return
	}
	kept := node.Namespace == "" && slices.Contains(elements, node.Data)
	if kept {
		writeStartTag(out, node)
	}
	for child := range node.ChildNodes() {
		write(out, child)
	}
	if kept && !slices.Contains(voidElements, node.Data) {
		out.WriteString("</" + node.Data + ">")
	}
}

func writeStartTag(out *strings.Builder, node *html.Node) {
	out.WriteString("<" + node.Data)
	allowed := strings.Fields("lang title " + attributes[node.Data])
	for _, a := range node.Attr {
		isURL := a.Key == "href" || a.Key == "src" || a.Key == "cite"
		if slices.Contains(allowed, a.Key) && (!isURL || isHarmlessURL(a.Val)) {
			out.WriteString(" " + a.Key + `="` + inAttribute.Replace(a.Val) + `"`)
		}
	}
	if node.Data == "a" {
		out.WriteString(` rel="noopener noreferrer"`)
	}
	out.WriteString(">")
}

// isHarmlessURL reads the reference as a browser on some page would.
func isHarmlessURL(reference string) bool {
	u, err := whatwg.ParseRef("https://page.invalid/", reference)
	return err == nil && slices.Contains(schemes, u.Scheme())
}

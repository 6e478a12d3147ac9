package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/gorilla/websocket"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/varodb/varo/sql/value"
)

// shell is varo sql: one socket, on which one query runs at a time.
type shell struct {
	remote
	pretty, json, multi, hideWelcome bool

	out, errOut io.Writer
	ws          *websocket.Conn
	replies     chan value.Value
	readErr     error // Set before replies is closed.
}

func newSQLCommand() *cobra.Command {
	var s shell
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Run SurrealQL on a server",
		Long: "Run SurrealQL on a server. At a terminal each line is a query. Otherwise all of\n" +
			"standard input is one query, and the exit status is 1 if a statement fails.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.out, s.errOut = cmd.OutOrStdout(), cmd.ErrOrStderr()
			if file, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
				return s.converse(cmd.Context(), file)
			}
			text, err := io.ReadAll(cmd.InOrStdin())
			if err != nil {
				return err
			}
			return s.connected(cmd.Context(), func() error { return s.query(string(text)) })
		},
	}
	flags := cmd.Flags()
	s.register(flags)
	flags.BoolVar(&s.pretty, "pretty", false, "indent results")
	flags.BoolVar(&s.json, "json", false, "print results as JSON")
	flags.BoolVar(&s.multi, "multi", false, "at a terminal, send a query only at a line that ends with a semicolon")
	flags.BoolVar(&s.hideWelcome, "hide-welcome", false, "do not print the welcome message")
	bindVariables(flags, "hide-welcome")
	return cmd
}

// connected runs work while the socket is open.
func (s *shell) connected(ctx context.Context, work func() error) error {
	request, err := s.newRequest(ctx, http.MethodGet, "/rpc", nil)
	if err != nil {
		return err
	}
	request.URL.Scheme = strings.Replace(request.URL.Scheme, "http", "ws", 1)
	dialer := websocket.Dialer{Subprotocols: []string{"cbor"}, HandshakeTimeout: probeTimeout}
	var response *http.Response
	if s.ws, response, err = dialer.DialContext(ctx, request.URL.String(), request.Header); errors.Is(err, websocket.ErrBadHandshake) {
		return refusal(response)
	} else if err != nil {
		return err
	}
	defer func() { _ = s.ws.Close() }() // Every reply has been read.
	s.replies = make(chan value.Value, 1)
	go s.read()
	// With no names, this selects the server's default database.
	if _, err := s.request("use", optional(s.namespace), optional(s.database)); err != nil {
		return err
	}
	return work()
}

func optional(name string) value.Value {
	if name == "" {
		return value.None
	}
	return value.String(name)
}

// read passes on replies and prints notifications. It also answers pings.
func (s *shell) read() {
	defer close(s.replies)
	for s.readErr == nil {
		var data []byte
		var message value.Value
		if _, data, s.readErr = s.ws.ReadMessage(); s.readErr == nil {
			message, s.readErr = value.DecodeCBOR(data)
		}
		switch {
		case s.readErr != nil:
		case message.Get("id").IsNone() && message.Get("error").IsNone():
			s.readErr = s.print(message.Get("result"))
		default:
			s.replies <- message
		}
	}
}

func (s *shell) request(method string, params ...value.Value) (value.Value, error) {
	request, err := value.AppendCBOR(nil, value.Object(value.Fields{
		{Name: "id", Value: value.Int(1)},
		{Name: "method", Value: value.String(method)},
		{Name: "params", Value: value.Array(params)},
	}))
	if err == nil {
		err = s.ws.WriteMessage(websocket.BinaryMessage, request)
	}
	if err != nil {
		return value.None, err
	}
	reply, ok := <-s.replies
	if !ok {
		return value.None, fmt.Errorf("the connection was lost: %w", s.readErr)
	}
	if failure := reply.Get("error"); !failure.IsNone() {
		return value.None, queryError(failure.Get("message").RawString())
	}
	return reply.Get("result"), nil
}

// queryError is a failure that leaves the connection usable.
type queryError string

func (e queryError) Error() string { return string(e) }

// query prints the value of each statement, and the errors of those that fail.
func (s *shell) query(text string) error {
	results, err := s.request("query", value.String(text))
	if err != nil {
		return err
	}
	if !results.IsList() {
		return errors.New("the server's answer is not a list of results")
	}
	failures := 0
	for i, result := range results.Items() {
		if result.Get("status").RawString() == "OK" {
			err = s.print(result.Get("result"))
		} else {
			failures++
			_, err = fmt.Fprintf(s.errOut, "statement %d: %s\n", i+1, result.Get("result").RawString())
		}
		if err != nil {
			return err
		}
	}
	if failures > 0 {
		return queryError(fmt.Sprintf("%d of %d statements failed", failures, len(results.Items())))
	}
	return nil
}

func (s *shell) print(v value.Value) error {
	var text []byte
	switch {
	case s.json && s.pretty:
		var indented bytes.Buffer
		if err := json.Indent(&indented, value.AppendJSON(nil, v), "", "\t"); err != nil {
			return err
		}
		text = indented.Bytes()
	case s.json:
		text = value.AppendJSON(nil, v)
	case s.pretty:
		text = value.AppendPretty(nil, v)
	default:
		text = value.AppendText(nil, v)
	}
	_, err := s.out.Write(append(text, '\n'))
	return err
}

// converse runs the queries typed at a terminal, until Ctrl-D or Ctrl-C.
func (s *shell) converse(ctx context.Context, keyboard *os.File) error {
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, s.out}, "")
	if !s.hideWelcome {
		if _, err := io.WriteString(s.out, "Type SurrealQL. End a line with \\ to continue it. Ctrl-D leaves.\n"); err != nil {
			return err
		}
	}
	s.out, s.errOut = terminal, terminal
	return s.connected(ctx, func() error {
		for {
			text, err := s.readQuery(terminal, int(keyboard.Fd()))
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = s.query(text)
			}
			if failure, ok := errors.AsType[queryError](err); ok {
				_, err = fmt.Fprintln(terminal, failure)
			}
			if err != nil {
				return err
			}
		}
	})
}

// readQuery keeps the terminal raw only while it reads, so Ctrl-C can interrupt a query.
func (s *shell) readQuery(terminal *term.Terminal, fd int) (text string, err error) {
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, term.Restore(fd, state)) }()
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		if err := terminal.SetSize(width, height); err != nil {
			return "", err
		}
	}
	for terminal.SetPrompt("varo> "); ; terminal.SetPrompt("  ... ") {
		line, err := terminal.ReadLine()
		if err != nil {
			return "", err
		}
		line, continued := strings.CutSuffix(line, `\`)
		text += line + "\n"
		if !continued && (!s.multi || strings.HasSuffix(strings.TrimSpace(line), ";")) {
			return text, nil
		}
	}
}

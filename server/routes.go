package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/varodb/varo/server/console"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/value"
)

var consoleHandler = console.Handler()

func serveConsole(x *httpCall) error {
	// The console parses what is posted to it, which takes memory like any query.
	body, err := x.body()
	if err != nil {
		return err
	}
	if err := admitDecoded(x.ctx, &x.memory, formatJSON, body); err != nil {
		return err
	}
	x.request.Body = io.NopCloser(bytes.NewReader(body))
	consoleHandler.ServeHTTP(x, x.request)
	return nil
}

func serveHealth(x *httpCall) error {
	if err := x.server.engine.Health(); err != nil {
		// The cause can name files and hosts, and anyone may ask.
		x.server.opts.Logger.Error("the store is unhealthy", "error", err)
		return &httpError{http.StatusInternalServerError, errors.New("the store cannot take writes; the server's log says why")}
	}
	return nil
}

func serveVersion(x *httpCall) error {
	x.respond(http.StatusOK, mediaText, []byte(wireVersion))
	return nil
}

func serveRPC(x *httpCall) error {
	mediaType := x.contentType()
	if mediaType != mediaJSON && mediaType != mediaCBOR {
		return unsupportedMedia(mediaType)
	}
	if _, err := x.accept(mediaType); err != nil {
		return err
	}
	body, err := x.body()
	if err != nil {
		return err
	}
	c := x.newCall()
	defer c.close()
	c.decode(formatOf(mediaType), body)
	c.run()
	x.respondIn(http.StatusOK, formatOf(mediaType), func(e *encoder) { e.reply(c.id, c.sessionID, &c.answer) })
	return nil
}

func serveSQL(x *httpCall) error {
	vars, err := x.urlParameters()
	if err != nil {
		return err
	}
	body, err := x.body()
	if err != nil {
		return err
	}
	text := string(body)
	if err := checkUTF8("the query", text); err != nil {
		return err
	}
	return x.respondToStatements(text, vars)
}

func (x *httpCall) respondToStatements(text string, vars value.Fields) error {
	mediaType, err := x.accept(mediaJSON, mediaCBOR)
	if err != nil {
		return err
	}
	c := x.newCall()
	defer c.close()
	if err := c.execute(text, vars); err != nil {
		return err
	}
	x.respondIn(http.StatusOK, formatOf(mediaType), func(e *encoder) { e.results(c.results) })
	return nil
}

// decodeBody reads a body in CBOR if its type says so, and else in JSON.
func (x *httpCall) decodeBody() (value.Value, error) {
	body, err := x.body()
	if err != nil || len(body) == 0 {
		return value.None, err
	}
	f := formatOf(x.contentType())
	if err := admitDecoded(x.ctx, &x.memory, f, body); err != nil {
		return value.None, err
	}
	return f.decode(body)
}

func serveCredentials(admit func(*sql.Session, context.Context, value.Value) (value.Value, error)) func(*httpCall) error {
	return func(x *httpCall) error {
		mediaType, err := x.accept(mediaJSON, mediaCBOR, mediaText)
		if err != nil {
			return err
		}
		credentials, err := x.decodeBody()
		if err != nil {
			return err
		}
		if credentials.Kind() != value.KindObject {
			return invalidRequest("the body must be an object")
		}
		token, err := admit(x.session, x.ctx, restoreNames(credentials))
		if err != nil {
			return err
		}
		refresh := token.Get("refresh")
		if token.Kind() == value.KindObject {
			token = token.Get("access")
		}
		if mediaType == mediaText {
			x.respond(http.StatusOK, mediaText, []byte(token.RawString()))
			return nil
		}
		x.respondIn(http.StatusOK, formatOf(mediaType), func(e *encoder) {
			e.object(3 + present(refresh))
			e.field("code", value.Int(http.StatusOK))
			e.field("details", value.String("Authentication succeeded"))
			e.optionalField("refresh", refresh)
			e.field("token", token)
			e.mark('}')
		})
		return nil
	}
}

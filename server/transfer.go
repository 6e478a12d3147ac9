package server

import (
	"cmp"
	"net/http"

	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/tabular"
	"github.com/varodb/varo/sql/value"
)

func serveImport(x *httpCall) error {
	mediaType, err := x.accept(mediaJSON, mediaCBOR, mediaBinary)
	if err = cmp.Or(err, x.server.opts.Capabilities.ArbitraryQuery(x.session.Identity())); err != nil {
		return err
	}
	results, err := x.session.Import(x.ctx, x)
	if err != nil {
		return err
	}
	if mediaType != mediaBinary {
		x.respondIn(http.StatusOK, formatOf(mediaType), func(e *encoder) { e.results(results) })
		return nil
	}
	// This client takes no body, so only the status can tell it of a failure.
	for _, result := range results {
		err = cmp.Or(err, result.Err)
	}
	return err
}

func serveExport(x *httpCall) error {
	body, err := x.decodeBody()
	if err != nil {
		return err
	}
	if body.Get("table").IsNone() {
		err = x.exportDatabase(body)
	} else {
		err = x.exportTable(body)
	}
	if err != nil && x.wrote {
		// The status has left. Breaking the connection keeps the client from
		// taking part of an export for the whole.
		x.server.opts.Logger.Warn("an export broke off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return err
}

func (x *httpCall) exportDatabase(body value.Value) error {
	options, err := schema.ParseExportOptions(body)
	if err != nil {
		return err
	}
	x.Header().Set("Content-Type", mediaText+"; charset=utf-8")
	return x.session.Export(x.ctx, x, options)
}

func (x *httpCall) exportTable(body value.Value) error {
	format, known := tabular.ParseFormat(body.Get("format").RawString())
	if !known || body.Len() != 2 {
		return invalidRequest(`the export of a table takes only "table" and "format", which is csv, tsv, json or jsonl`)
	}
	x.Header().Set("Content-Type", format.MediaType()+"; charset=utf-8")
	return x.session.ExportTable(x.ctx, x, body.Get("table").RawString(), format)
}

package schema

import (
	"strings"
	"uuid"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var (
	tableKinds      = map[syntax.TableKind]string{syntax.TableAny: "ANY", syntax.TableNormal: "NORMAL", syntax.TableRelation: "RELATION"}
	deleteBehaviors = map[syntax.OnDelete]string{
		syntax.OnDeleteIgnore: "IGNORE", syntax.OnDeleteReject: "REJECT", syntax.OnDeleteCascade: "CASCADE",
		syntax.OnDeleteUnset: "UNSET", syntax.OnDeleteThen: "THEN ",
	}
)

func fieldPermissions(p syntax.Permissions) object {
	return object{"select": permission(p.Select), "create": permission(p.Create), "update": permission(p.Update)}
}

func showTable(t *catalog.Table) shown {
	def := t.Def
	return show(t.Name, def, func() object {
		kind := object{"kind": value.String(tableKinds[def.Type.Kind])}
		if def.Type.Kind == syntax.TableRelation {
			kind["enforced"] = value.Bool(def.Type.Enforced)
			kind.setTexts("in", def.Type.In)
			kind.setTexts("out", def.Type.Out)
		}
		permissions := fieldPermissions(def.Permissions)
		permissions["delete"] = permission(def.Permissions.Delete)
		o := object{
			"id": value.Int(t.ID), "name": value.String(t.Name), "kind": kind.value(),
			"drop": value.Bool(def.Drop), "schemafull": value.Bool(def.Schemafull), "permissions": permissions.value(),
		}
		if def.View != nil {
			o["view"] = value.String("AS " + syntax.Print(def.View))
		}
		if feed := def.ChangeFeed; feed != nil {
			o["changefeed"] = object{"expiry": feed.Expiry, "original": value.Bool(feed.Original)}.value()
		}
		return o.withComment(def.Comment)
	})
}

func showField(f *catalog.Field) shown {
	def := f.Def
	return show(f.Name, def, func() object {
		o := object{
			"name": source(f.Path), "table": catalog.Constant(def.Table),
			"readonly": value.Bool(def.ReadOnly), "permissions": fieldPermissions(def.Permissions).value(),
		}
		o.setType("kind", def.Type)
		o.setFlag("flexible", def.Flexible)
		o.setSource("value", def.Value)
		o.setSource("assert", def.Assert)
		o.setSource("computed", def.Computed)
		if def.Default != nil {
			o["default"], o["default_always"] = source(def.Default), value.Bool(def.DefaultAlways)
		}
		if reference := def.Reference; reference != nil {
			behavior := deleteBehaviors[reference.OnDelete]
			if reference.Then != nil {
				behavior += syntax.Print(reference.Then)
			}
			o["reference"] = object{"on_delete": value.String(behavior)}.value()
		}
		return o.withComment(def.Comment)
	})
}

func showIndex(ix *catalog.Index) shown {
	def := ix.Def
	return show(ix.Name, def, func() object {
		kind := syntax.DefineIndex{
			Name: catalog.Literal("i"), Table: catalog.Literal("t"),
			Unique: def.Unique, Count: def.Count, FullText: def.FullText, HNSW: def.HNSW,
		}
		o := object{
			"name": value.String(ix.Name), "table": catalog.Constant(def.Table),
			"cols": array(def.Columns, source), "index": value.String(textAfter(" ON t", &kind)),
		}
		o.setFlag("prepare_remove", ix.Retiring)
		return o.withComment(def.Comment)
	})
}

func showEvent(e *catalog.Event) shown {
	def := e.Def
	return show(e.Name, def, func() object {
		o := object{
			"name": value.String(e.Name), "what": value.Table(catalog.Text(def.Table)),
			"when": source(def.When), "then": array(def.Then, source),
		}
		if def.Async != nil {
			o["async"] = value.Bool(true)
			o.setInt("retry", &def.Async.Retry)
			o.setInt("maxdepth", &def.Async.MaxDepth)
		}
		return o.withComment(def.Comment)
	})
}

// showLive shows one field of what Env.Lives returns.
func showLive(live value.Field) shown {
	return shown{live.Name, live.Value.RawString, func() object {
		o := object{"id": value.String(live.Name), "node": thisNode}
		if id, err := value.ParseUUID(live.Name); err == nil {
			o["id"] = id
		}
		parsed, _ := syntax.Parse(live.Value.RawString())
		for _, stmt := range parsed {
			if stmt, ok := stmt.(*syntax.Live); ok {
				o.setText("fields", liveFields(stmt))
				o.setTexts("fetch", each(stmt.Fetch, syntax.Print))
				o.setSource("what", stmt.From)
				o.setSource("cond", stmt.Where)
			}
		}
		return o
	}}
}

// thisNode names this process, which lists only the live queries that it serves.
var thisNode = value.UUID(uuid.New())

func liveFields(stmt *syntax.Live) string {
	if stmt.Diff {
		return "diff"
	}
	alone := syntax.Live{Projection: stmt.Projection, From: &syntax.TableName{Name: "t"}}
	return strings.TrimSuffix(textAfter("LIVE SELECT ", &alone), " FROM t")
}

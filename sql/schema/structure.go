package schema

import (
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func showNamespace(ns *catalog.Namespace) shown {
	return show(ns.Name, ns.Def, func() object {
		return object{"id": value.Int(ns.ID), "name": value.String(ns.Name)}.withComment(ns.Def.Comment)
	})
}

func showDatabase(db *catalog.Listing) shown {
	return show(db.Name, db.Def, func() object {
		return object{"id": value.Int(db.ID), "name": value.String(db.Name)}.withComment(db.Def.Comment)
	})
}

func showUser(user *catalog.User) shown {
	def := user.Def
	return show(user.Name, def, func() object {
		return object{
			"name": value.String(user.Name), "hash": value.String(user.Hash), "roles": array(def.Roles, value.String),
			"duration": object{
				"token": catalog.Constant(def.Durations.Token), "session": catalog.Constant(def.Durations.Session),
			}.value(),
		}.withComment(def.Comment)
	})
}

func showAccess(access *catalog.Access) shown {
	def := redact(*access.Def)
	printed := *def
	if def.Kind == syntax.AccessBearer {
		printed.JWT = nil // SurrealDB shows it only in the structure.
	}
	return show(access.Name, &printed, func() object {
		duration := object{"session": catalog.Constant(def.Durations.Session)}
		if def.Kind != syntax.AccessJWT || def.JWT.Issuer != nil {
			duration["token"] = catalog.Constant(def.Durations.Token)
		}
		if def.Kind == syntax.AccessBearer || def.Refresh {
			duration["grant"] = catalog.Constant(def.Durations.Grant)
		}
		o := object{"name": value.String(access.Name), "kind": accessKind(def).value(), "duration": duration.value()}
		o.setSource("authenticate", def.Authenticate)
		return o.withComment(def.Comment)
	})
}

func accessKind(def *syntax.DefineAccess) object {
	key := func(algorithm string, key syntax.Expr) value.Value {
		return object{"alg": value.String(algorithm), "key": catalog.Constant(key)}.value()
	}
	jwt := object{"verify": key(def.JWT.Algorithm, def.JWT.Key)}
	if def.JWT.URL != nil {
		jwt["verify"] = object{"url": catalog.Constant(def.JWT.URL)}.value()
	}
	if issuer := def.JWT.Issuer; issuer != nil {
		jwt["issuer"] = key(issuer.Algorithm, issuer.Key)
	}
	o := object{"kind": value.String("JWT"), "jwt": jwt.value()}
	switch def.Kind {
	case syntax.AccessRecord:
		o["kind"] = value.String("RECORD")
		o.setSource("signup", def.SignUp)
		o.setSource("signin", def.SignIn)
		o.setFlag("refresh", def.Refresh)
	case syntax.AccessBearer:
		o["kind"], o["subject"] = value.String("BEARER"), value.String("USER")
		if def.ForRecord {
			o["subject"] = value.String("RECORD")
		}
	}
	return o
}

func showAnalyzer(analyzer *catalog.Analyzer) shown {
	def := analyzer.Def
	return show(analyzer.Name, def, func() object {
		o := object{"name": value.String(analyzer.Name)}
		o.setText("function", def.Function)
		o.setTexts("tokenizers", def.Tokenizers)
		o.setTexts("filters", each(def.Filters, func(filter syntax.AnalyzerFilter) string {
			return textAfter(" FILTERS ", &syntax.DefineAnalyzer{Name: catalog.Literal("a"), Filters: []syntax.AnalyzerFilter{filter}})
		}))
		return o.withComment(def.Comment)
	})
}

func showFunction(function *catalog.Function) shown {
	def := function.Def
	return show(def.Name, def, func() object {
		o := object{
			"name": value.String(def.Name), "block": source(def.Body), "permissions": permission(def.Permission),
			"args": array(def.Params, func(param syntax.TypedParam) value.Value {
				kind := "any"
				if param.Type != nil {
					kind = param.Type.String()
				}
				return array([]string{param.Name, kind}, value.String)
			}),
		}
		o.setType("returns", def.Returns)
		return o.withComment(def.Comment)
	})
}

func showParam(param *catalog.Param) shown {
	def := param.Def
	return show(def.Name, def, func() object {
		return object{
			"name": value.String(def.Name), "value": value.String(param.Value.String()), "permissions": permission(def.Permission),
		}.withComment(def.Comment)
	})
}

func showSequence(sequence *catalog.Sequence) shown {
	def := sequence.Def
	return show(sequence.Name, def, func() object {
		return object{
			"name": value.String(sequence.Name), "batch": source(def.Batch), "start": source(def.Start),
			"timeout": catalog.Constant(def.Timeout),
		}
	})
}

func showBucket(bucket *catalog.Bucket) shown {
	def := bucket.Def
	return show(bucket.Name, def, func() object {
		o := object{"name": value.String(bucket.Name), "readonly": value.Bool(def.ReadOnly), "permissions": permission(def.Permission)}
		o.setText("backend", bucket.Backend)
		return o.withComment(def.Comment)
	})
}

func showAPI(api *catalog.API) shown {
	def := api.Def
	return show(api.Path, def, func() object {
		o := object{
			"path": value.String(api.Path), "config": apiConfig(def.Config),
			"actions": array(def.Actions, func(action syntax.APIAction) value.Value {
				o := object{"methods": array(action.Methods, value.String), "config": apiConfig(action.Config)}
				o.setSource("action", action.Then)
				return o.value()
			}),
		}
		o.setSource("fallback", def.Fallback)
		return o.withComment(def.Comment)
	})
}

func apiConfig(config syntax.APIConfig) value.Value {
	o := object{"permissions": permission(config.Permission)}
	if len(config.Middleware) > 0 {
		middleware := object{}
		for _, call := range config.Middleware {
			middleware[call.Name] = array(call.Args, source)
		}
		o["middleware"] = middleware.value()
	}
	return o.value()
}

func showConfig(def *syntax.DefineConfig) shown {
	text := func() string { return textAfter("DEFINE CONFIG ", def) }
	if def.API != nil {
		return shown{"API", text, func() object { return object{"api": apiConfig(*def.API)} }}
	}
	return shown{"GraphQL", text, func() object {
		config := def.GraphQL
		o := object{"tables": exposure(config.Tables, value.Table), "functions": exposure(config.Functions, value.String)}
		o.setInt("depth_limit", config.Depth)
		o.setInt("complexity_limit", config.Complexity)
		if config.NoIntrospection {
			o["introspection"] = value.None
		}
		return object{"graphql": o.value()}
	}}
}

func exposure(e syntax.Exposure, name func(string) value.Value) value.Value {
	switch e.Kind {
	case syntax.ExposeAuto:
		return value.String("AUTO")
	case syntax.ExposeInclude:
		return object{"include": array(e.Names, name)}.value()
	case syntax.ExposeExclude:
		return object{"exclude": array(e.Names, name)}.value()
	}
	return value.None
}

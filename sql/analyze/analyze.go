// Package analyze answers questions about a statement's tree before it runs: what
// it reads, whether it writes or varies, and what its columns are called.
//
// Where it cannot tell, it gives the answer that allows the fewest short cuts.
package analyze

import (
	"slices"
	"strings"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/syntax"
)

// AnyNode reports whether test holds for some node of e, which may be nil.
func AnyNode(e syntax.Expr, test func(syntax.Expr) bool) (found bool) {
	if e != nil {
		syntax.Walk(e, func(node syntax.Expr) bool {
			found = found || test(node)
			return !found
		})
	}
	return found
}

// Contains reports whether e has a node of one type.
func Contains[Node syntax.Expr](e syntax.Expr) bool {
	return AnyNode(e, func(node syntax.Expr) bool {
		_, ok := node.(Node)
		return ok
	})
}

// Mentions reports whether e names one of params.
func Mentions(e syntax.Expr, params ...string) bool {
	return AnyNode(e, func(node syntax.Expr) bool {
		param, ok := node.(*syntax.Param)
		return ok && slices.Contains(params, param.Name)
	})
}

// MayWrite reports whether running e can change the store or the world.
func MayWrite(e syntax.Expr) bool {
	return AnyNode(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Info:
			return false
		case *syntax.Mutation, *syntax.Insert, *syntax.Relate, *syntax.Script, *syntax.Use, *syntax.AccessStatement, syntax.SchemaStatement:
			return true
		case *syntax.Call:
			f := builtin.Lookup(node.Name)
			return f == nil || f.Writes
		}
		return false
	})
}

// Varies reports whether two runs of e over the same data can differ. The clock
// does not count: any one reading during a statement is as right as another.
func Varies(e syntax.Expr) bool {
	return MayWrite(e) || AnyNode(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Call:
			return builtin.Lookup(node.Name).VolatileWith(len(node.Args)) && node.Name != "time::now" && !strings.HasPrefix(node.Name, "session::")
		case *syntax.Select:
			return node.Order != nil && node.Order.Random
		case *syntax.Path:
			return slices.ContainsFunc(node.Parts, func(part syntax.Part) bool {
				method, ok := part.(*syntax.MethodPart)
				_, invokes := part.(*syntax.InvokePart)
				return invokes || ok && method.Name == "shuffle"
			})
		case *syntax.KeyGenerator, *syntax.Mock:
			return true
		}
		return false
	})
}

// UsesRow reports whether e reads the current row.
func UsesRow(e syntax.Expr) (uses bool) {
	syntax.Walk(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Select:
			uses = uses || Mentions(node, "parent") || slices.ContainsFunc(outerClauses(node), UsesRow)
			return false
		case *syntax.Path:
			uses = uses || node.Start == nil
		case *syntax.Param:
			uses = uses || node.Name == "this" || node.Name == "self"
		case *syntax.Match, *syntax.Nearest:
			uses = true
		}
		return !uses
	})
	return uses
}

// outerClauses returns the parts of a SELECT that are evaluated before it has rows of its own.
func outerClauses(s *syntax.Select) []syntax.Expr {
	clauses := append([]syntax.Expr{s.Limit, s.Start, s.Timeout}, s.From...)
	return slices.DeleteFunc(clauses, func(e syntax.Expr) bool { return e == nil })
}

// Fixed reports whether e is the same for every row of a statement.
func Fixed(e syntax.Expr) bool { return !UsesRow(e) && !Varies(e) }

// DependsOnMoment reports whether e may read the clock, chance or the session.
func DependsOnMoment(e syntax.Expr) bool {
	// Varies comes first, as it covers the calls that are not built in.
	return Varies(e) || Mentions(e, "auth", "token", "access", "session") || AnyNode(e, func(node syntax.Expr) bool {
		call, ok := node.(*syntax.Call)
		return ok && builtin.Lookup(call.Name).VolatileWith(len(call.Args))
	})
}

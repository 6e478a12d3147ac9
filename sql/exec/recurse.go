package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// MaxRecursion is the deepest that a path may recurse.
const MaxRecursion = 256

var (
	errRecursionLimit = fmt.Errorf("a path recursed more than %d times", MaxRecursion)
	errStrayRepeat    = errors.New("@ can only repeat a recursive path")
	// errDeadEnd unwinds a branch of a tree that ends above the minimum depth.
	errDeadEnd = errors.New("the branch ends too early")
)

// recursion is a compiled .{min..max+instruction}.
type recursion struct {
	min, max  int
	open      bool // No maximum was given.
	inclusive bool
	body      stepFunc
	target    evalFunc
}

// recursionState is where .@ goes on from.
type recursionState struct {
	*recursion
	depth   int
	visited *int
}

func isRepeat(part syntax.Part) bool {
	_, ok := part.(*syntax.RepeatPart)
	return ok
}

func (c *compiler) recurse(part *syntax.RecursePart, rest []syntax.Part) stepFunc {
	body := part.Body
	if body == nil {
		body, rest = rest, nil
	}
	if at := slices.IndexFunc(body, isRepeat); at >= 0 {
		body, rest = body[:at], slices.Concat(body[at+1:], rest)
	}
	r := &recursion{min: 1, max: MaxRecursion, open: part.Max == nil, inclusive: part.Inclusive, body: c.steps(body), target: c.value(part.Target)}
	if part.Min != nil {
		r.min = *part.Min
	}
	if part.Max != nil {
		r.max = *part.Max
	}
	walk := map[syntax.RecurseInstruction]stepFunc{
		syntax.RecurseLast: r.last, syntax.RecursePaths: r.paths, syntax.RecurseCollect: r.collect, syntax.RecurseShortest: r.shortest,
	}[part.Instruction]
	var err error
	if repeatsInside(body) {
		if walk = r.tree; part.Instruction != syntax.RecurseLast {
			err = errors.New("a recursion cannot both build a tree with @ and follow an instruction")
		}
	}
	if r.min < 1 || r.max > MaxRecursion {
		err = fmt.Errorf("the depth of a recursion must be from 1 to %d", MaxRecursion)
	}
	next := c.steps(rest)
	return func(t *Tx, start value.Value) (value.Value, error) {
		if err != nil {
			return value.None, err
		}
		v, err := walk(t, start)
		if err != nil {
			return value.None, err
		}
		return next(t, v)
	}
}

func repeatsInside(body []syntax.Part) bool {
	return analyze.AnyNode(&syntax.Path{Parts: body}, func(node syntax.Expr) bool {
		path, ok := node.(*syntax.Path)
		return ok && slices.ContainsFunc(path.Parts, isRepeat)
	})
}

func isDeadEnd(v value.Value) bool { return v.IsNullish() || v.IsList() && len(v.Items()) == 0 }

// leadsOn refuses what a recursion cannot go on from.
func leadsOn(reached ...value.Value) error {
	for _, v := range reached {
		if v.IsList() {
			if err := leadsOn(v.Items()...); err != nil {
				return err
			}
		} else if v.Kind() != value.KindRecord && !v.IsNullish() {
			return fmt.Errorf("a recursive path must lead to record ids, but found %s", v)
		}
	}
	return nil
}

// advance takes one step from v, and drops the dead ends.
func (r *recursion) advance(t *Tx, v value.Value) (value.Value, error) {
	next, err := r.body(t, v)
	if err != nil || !next.IsList() {
		return next, cmp.Or(err, leadsOn(next))
	}
	items := slices.DeleteFunc(flattened(value.Array(next.Items())).Items(), isDeadEnd)
	if err := leadsOn(items...); err != nil {
		return value.None, err
	}
	return value.Array(items), t.checkWidth(items, len(items))
}

// successors is advance as a list.
func (r *recursion) successors(t *Tx, v value.Value) ([]value.Value, error) {
	next, err := r.advance(t, v)
	if err != nil || isDeadEnd(next) {
		return nil, err
	}
	return asItems(next), nil
}

// exhausted is the error, if any, for reaching the maximum depth with more to visit.
func (r *recursion) exhausted() error {
	if r.open {
		return errRecursionLimit
	}
	return nil
}

// last returns the deepest level.
func (r *recursion) last(t *Tx, current value.Value) (value.Value, error) {
	mark := t.work.Mark()
	for depth := 1; depth <= r.max; depth++ {
		next, err := r.advance(t, current)
		t.work.Rewind(mark)
		next, err = t.made(next, err)
		switch {
		case err != nil || isDeadEnd(next) && depth <= r.min:
			return next, err
		case isDeadEnd(next) || value.Identical(next, current):
			return current, nil
		}
		current = next
	}
	return current, r.exhausted()
}

// visitedSet notes the values that a search has reached.
type visitedSet map[string]struct{}

func (s visitedSet) add(v value.Value) (isNew bool) {
	before := len(s)
	s[string(keys.AppendValue(nil, v))] = struct{}{}
	return len(s) > before
}

// collect returns each value reached, once, nearest first.
func (r *recursion) collect(t *Tx, start value.Value) (value.Value, error) {
	var found []value.Value
	collected := visitedSet{}
	if r.inclusive {
		collected.add(start)
		found = append(found, start)
	}
	level := []value.Value{start}
	for depth := 1; depth <= r.max && len(level) > 0; depth++ {
		seen := collected
		if depth < r.min {
			seen = visitedSet{} // Reached too early, a value may still count when reached again.
		}
		reached, err := r.successors(t, value.Array(level))
		if err != nil {
			return value.None, err
		}
		if level = slices.DeleteFunc(reached, func(v value.Value) bool { return !seen.add(v) }); depth >= r.min {
			found = append(found, level...)
		}
	}
	if len(level) > 0 {
		return value.Array(found), r.exhausted()
	}
	return value.Array(found), nil
}

// trail is a path, from its end backwards, so that paths share their beginnings.
type trail struct {
	end    value.Value
	before *trail
}

func (r *recursion) spell(path *trail) value.Value {
	var steps []value.Value
	for ; path != nil && (path.before != nil || r.inclusive); path = path.before {
		steps = append(steps, path.end)
	}
	slices.Reverse(steps)
	return value.Array(steps)
}

func (r *recursion) spellAll(dst []value.Value, paths []*trail) value.Value {
	for _, path := range paths {
		dst = append(dst, r.spell(path))
	}
	return value.Array(dst)
}

// paths returns every path that ends, shortest first.
func (r *recursion) paths(t *Tx, start value.Value) (value.Value, error) {
	var ended []value.Value
	level, steps := []*trail{{end: start}}, 0
	for depth := 1; depth <= r.max && len(level) > 0; depth++ {
		var deeper []*trail
		for _, path := range level {
			reached, err := r.successors(t, path.end)
			if err != nil {
				return value.None, err
			}
			if len(reached) == 0 && depth > r.min {
				ended = append(ended, r.spell(path))
			}
			if steps += depth * len(reached); steps > MaxTraversed {
				return value.None, errTooWide
			}
			for _, v := range reached {
				deeper = append(deeper, &trail{v, path})
			}
		}
		level = deeper
	}
	if len(level) > 0 {
		return r.spellAll(ended, level), r.exhausted()
	}
	return value.Array(ended), nil
}

// shortest returns the shortest path to the target. If the depth runs out
// first, it returns the paths that were still open.
func (r *recursion) shortest(t *Tx, start value.Value) (value.Value, error) {
	target, err := r.target(t)
	if err != nil {
		return value.None, err
	}
	if target.Kind() != value.KindRecord {
		return value.None, fmt.Errorf("+shortest needs a record id, but found %s", target)
	}
	level, seen := []*trail{{end: start}}, visitedSet{}
	for depth := 1; depth <= r.max && len(level) > 0; depth++ {
		if depth <= r.min {
			clear(seen)
		}
		var deeper []*trail
		for _, path := range level {
			reached, err := r.successors(t, path.end)
			if err != nil {
				return value.None, err
			}
			for _, v := range reached {
				if depth >= r.min && value.Same(v, target) {
					return r.spell(&trail{v, path}), nil
				}
				if seen.add(v) {
					deeper = append(deeper, &trail{v, path})
				}
			}
		}
		level = deeper
	}
	if len(level) > 0 {
		return r.spellAll(nil, level), r.exhausted()
	}
	return value.None, nil
}

// tree builds nested objects, going on wherever the body has .@.
func (r *recursion) tree(t *Tx, start value.Value) (value.Value, error) {
	v, err := t.descend(&recursionState{r, 0, new(int)}, start)
	if err == errDeadEnd {
		return value.None, nil
	}
	return v, err
}

func (t *Tx) descend(from *recursionState, v value.Value) (value.Value, error) {
	if *from.visited++; *from.visited > MaxTraversed {
		return value.None, errTooWide
	}
	if err := t.tick(); err != nil {
		return value.None, err
	}
	outer := t.recursion
	t.recursion = &recursionState{from.recursion, from.depth + 1, from.visited}
	defer func() { t.recursion = outer }()
	if !v.IsList() {
		return from.body(t, v)
	}
	var branches []value.Value
	for _, item := range slices.DeleteFunc(flattened(value.Array(v.Items())).Items(), isDeadEnd) {
		branch, err := t.descend(from, item)
		if err == nil {
			branches = append(branches, branch)
		} else if err != errDeadEnd {
			return value.None, err
		}
	}
	if len(branches) == 0 && from.depth < from.min {
		return value.None, errDeadEnd
	}
	return value.Array(branches), nil
}

func repeatStep(t *Tx, v value.Value) (value.Value, error) {
	switch at := t.recursion; {
	case at == nil:
		return value.None, errStrayRepeat
	case isDeadEnd(v) && at.depth < at.min:
		return value.None, errDeadEnd
	case isDeadEnd(v):
		return v, nil
	case leadsOn(v) != nil:
		return value.None, leadsOn(v)
	case at.depth == at.max:
		return v, at.exhausted()
	}
	return t.descend(t.recursion, v)
}

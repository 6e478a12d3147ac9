package auth

import (
	"fmt"
	"strings"
	"sync"

	"github.com/casbin/casbin/v3"
	"github.com/casbin/casbin/v3/model"
	stringadapter "github.com/casbin/casbin/v3/persist/string-adapter"
)

// Action is what a caller wants to do to a resource.
type Action uint8

// The actions.
const (
	View Action = iota
	Edit
	actionCount
)

func (a Action) String() string { return nameOf([]string{"view", "edit"}, uint8(a)) }

// Resource is a kind of thing that roles protect.
type Resource uint8

// The resources. Any stands for a level's data as a whole, and Actor for users.
const (
	Any Resource = iota
	Namespace
	Database
	Table
	Record
	Field
	Index
	Event
	Function
	Param
	Analyzer
	Actor
	Access
	Config
	API
	Bucket
	Sequence
	Option
	resourceCount
)

var resourceNames = []string{
	"any", "namespace", "database", "table", "record", "field", "index", "event", "function",
	"parameter", "analyzer", "actor", "access", "config", "api", "bucket", "sequence", "option",
}

func (r Resource) String() string { return nameOf(resourceNames, uint8(r)) }

// Level is where a user or a resource is defined.
type Level uint8

// The levels, widest first, numbered as in package syntax.
const (
	LevelRoot Level = iota
	LevelNamespace
	LevelDatabase
)

func (l Level) String() string { return nameOf([]string{"root", "namespace", "database"}, uint8(l)) }

// Role is a set of rights that a system user holds on their level and below.
type Role uint8

// The roles, weakest first.
const (
	Viewer Role = iota
	Editor
	Owner
)

var roleNames = []string{"VIEWER", "EDITOR", "OWNER"}

func (r Role) String() string { return nameOf(roleNames, uint8(r)) }

// ParseRole returns the role that name spells, in any case.
func ParseRole(name string) (Role, bool) {
	for role, known := range roleNames {
		if strings.EqualFold(name, known) {
			return Role(role), true
		}
	}
	return 0, false
}

const roleModel = `
[request_definition]
r = role, resource, action
[policy_definition]
p = role, resource, action
[role_definition]
g = _, _
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = r.action == p.action && (p.resource == "*" || r.resource == p.resource) && g(r.role, p.role)
`

// An editor's resources are listed one by one, so that a new kind of resource
// starts out as the owner's alone.
const rolePolicy = `
g, OWNER, EDITOR
g, EDITOR, VIEWER
p, VIEWER, *, view
p, OWNER, *, edit
p, EDITOR, any, edit
p, EDITOR, namespace, edit
p, EDITOR, database, edit
p, EDITOR, table, edit
p, EDITOR, record, edit
p, EDITOR, field, edit
p, EDITOR, index, edit
p, EDITOR, event, edit
p, EDITOR, function, edit
p, EDITOR, parameter, edit
p, EDITOR, analyzer, edit
p, EDITOR, config, edit
p, EDITOR, api, edit
p, EDITOR, bucket, edit
p, EDITOR, sequence, edit
p, EDITOR, option, edit
`

// grants holds one bit for each resource, for each action.
type grants [actionCount]uint32

var allGrants = grants{1<<resourceCount - 1, 1<<resourceCount - 1}

func (g *grants) has(action Action, resource Resource) bool { return g[action]>>resource&1 != 0 }

func (g grants) union(other grants) grants {
	return grants{g[View] | other[View], g[Edit] | other[Edit]}
}

func grantsOf(role Role) grants { return roleGrants()[role] }

// roleGrants asks casbin every question once, at the first sign-in.
var roleGrants = sync.OnceValue(func() map[Role]grants {
	decided, err := decideGrants()
	if err != nil {
		panic(fmt.Errorf("auth: the built-in role policy is broken: %w", err))
	}
	return decided
})

func decideGrants() (map[Role]grants, error) {
	parsed, err := model.NewModelFromString(roleModel)
	if err != nil {
		return nil, err
	}
	enforcer, err := casbin.NewEnforcer(parsed, stringadapter.NewAdapter(rolePolicy))
	if err != nil {
		return nil, err
	}
	decided := make(map[Role]grants)
	for role := range Owner + 1 {
		var g grants
		for action := range actionCount {
			for resource := range resourceCount {
				allowed, err := enforcer.Enforce(role.String(), resource.String(), action.String())
				if err != nil {
					return nil, err
				}
				if allowed {
					g[action] |= 1 << resource
				}
			}
		}
		decided[role] = g
	}
	return decided, nil
}

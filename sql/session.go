package sql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/api"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

type (
	// Result is the answer to one statement.
	Result = exec.Result
	// Results are the answers to one call.
	Results = exec.Results
)

// SessionOptions describes the other end of a session.
type SessionOptions struct {
	// ID, IP and Origin appear in $session.
	ID, IP, Origin value.Value
	// Sink takes the notifications of live queries, which are refused without one.
	Sink live.Sink
	// StreamsResults lets a result be larger than memory: a long array comes as
	// Result.Rows. The caller must close all Results.
	StreamsResults bool
}

// Session is one caller's identity, selection and variables. It is safe for
// concurrent use; a call sees the state in which it began.
type Session struct {
	engine *Engine
	mu     sync.Mutex // Orders the changes of state.
	state  atomic.Pointer[exec.Session]
	// varBytes is the size of the variables, and varMemory pays for them. Both need mu.
	varBytes  int64
	varMemory budget.Account
}

// NewSession starts a session that has not signed in.
func (e *Engine) NewSession(options SessionOptions) *Session {
	state := &exec.Session{Identity: e.stranger, ID: options.ID, IP: options.IP, Origin: options.Origin, StreamsResults: options.StreamsResults}
	if options.Sink != nil {
		state.Live = e.exec.Hub().NewSubscriber(options.Sink, options.ID)
	}
	s := &Session{engine: e, varMemory: e.memory.Requests.Account()}
	s.state.Store(state)
	return s
}

// RootSession starts a session that may do everything.
func (e *Engine) RootSession() *Session {
	s := e.NewSession(SessionOptions{})
	s.change(func(state *exec.Session) { state.Identity = auth.Unrestricted() })
	return s
}

func (s *Session) change(edit func(*exec.Session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.state.Load()
	edit(&next)
	s.state.Store(&next)
}

// Identity returns who the session is.
func (s *Session) Identity() *auth.Identity { return s.state.Load().Identity }

// Selection returns the selected namespace and database; either may be empty.
func (s *Session) Selection() (ns, db string) {
	state := s.state.Load()
	return state.Namespace, state.Database
}

// Select selects a namespace and a database without defining them. An empty
// name keeps the present one.
func (s *Session) Select(ns, db string) {
	s.change(func(state *exec.Session) {
		state.Namespace, state.Database = cmp.Or(ns, state.Namespace), cmp.Or(db, state.Database)
	})
}

// Use selects a namespace and a database, and defines them if the caller may. A
// string sets, NULL clears and NONE keeps. With both NONE and nothing selected,
// it picks the defaults.
func (s *Session) Use(ctx context.Context, ns, db value.Value) error {
	state := *s.state.Load()
	var names [2]string
	for i, given := range []value.Value{ns, db} {
		if given.Kind() == value.KindString {
			names[i] = given.Str()
		} else if !given.IsNullish() {
			return fault.InvalidParams("use needs strings, null or none")
		}
	}
	if ns.Kind() == value.KindNull {
		state.Namespace, state.Database = "", ""
	} else if db.Kind() == value.KindNull {
		state.Database = ""
	}
	if state.Identity.Expired() {
		state.Identity = auth.Anonymous()
	}
	err := s.engine.exec.Write(ctx, state, func(t *exec.Tx) (err error) {
		if ns.IsNone() && db.IsNone() && t.Session().Namespace == "" {
			err = t.UseDefaults()
		} else {
			err = t.Use(names[0], names[1])
		}
		state = *t.Session()
		return err
	})
	if err == nil {
		s.change(func(next *exec.Session) { next.Namespace, next.Database = state.Namespace, state.Database })
	}
	return err
}

// Set gives the session a variable. NONE removes it.
func (s *Session) Set(name string, v value.Value) (err error) {
	if err := exec.CheckVariableName(name); err != nil {
		return err
	}
	s.change(func(state *exec.Session) {
		if err = s.resizeVars(s.varBytes + s.bytesOfVar(name, v) - s.bytesOfVar(name, state.Vars[name])); err != nil {
			return
		}
		vars := make(map[string]value.Value, len(state.Vars)+1)
		maps.Copy(vars, state.Vars)
		if vars[name] = v; v.IsNone() {
			delete(vars, name)
		}
		state.Vars = vars
	})
	return err
}

// What a variable takes beside its name and value, and what a session's may take uncounted.
const varOverheadBytes, freeVarBytes = 256, 8 << 10

func (s *Session) bytesOfVar(name string, v value.Value) int64 {
	if v.IsNone() {
		return 0
	}
	return varOverheadBytes + int64(len(name)) + v.Footprint(s.engine.memory.Requests.Size())
}

// resizeVars lets variables, which last, have only half the memory for requests.
func (s *Session) resizeVars(bytes int64) error {
	pool, counted := s.engine.memory.Requests, max(bytes-freeVarBytes, 0)
	if more := counted - s.varMemory.Held(); more > 0 && !s.varMemory.TakeBelow(more, pool.Size()/2) {
		return pool.Refusal(2 * counted)
	}
	s.varMemory.ShrinkTo(counted)
	s.varBytes = bytes
	return nil
}

// Unset removes a variable.
func (s *Session) Unset(name string) error { return s.Set(name, value.None) }

// Reset signs out, and drops the selection, the variables and the live queries.
func (s *Session) Reset() {
	s.become(s.engine.stranger, "the session was reset")
	s.change(func(state *exec.Session) {
		state.Namespace, state.Database, state.Vars, s.varBytes = "", "", nil, 0
		s.varMemory.Close()
	})
}

// Kill ends a live query once it has heard of the changes that are already
// durable. Unlike KILL, it sends no KILLED notification: a client that closes its
// channel on the reply has nowhere to put one.
func (s *Session) Kill(ctx context.Context, id uuid.UUID) error {
	if subscriber := s.state.Load().Live; subscriber != nil {
		if stopped, found := subscriber.Stop(id); found {
			select {
			case <-stopped:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return fmt.Errorf("this session has no live query %s", id)
}

// Close ends the session's live queries, and stops counting its variables.
func (s *Session) Close() {
	s.mu.Lock() // A sign-in must not replace the subscriber meanwhile.
	defer s.mu.Unlock()
	s.varMemory.Close()
	if subscriber := s.state.Load().Live; subscriber != nil {
		subscriber.Close()
	}
}

// admitted returns the session's state, if it may run statements at all.
func (s *Session) admitted() (*exec.Session, error) {
	state := s.state.Load()
	switch id := state.Identity; {
	case id.Expired():
		return nil, fault.Auth("SessionExpired", "The session has expired")
	case id.IsAnonymous() && !s.engine.exec.Capabilities().Guests():
		return nil, fault.Forbidden(id.String(), "process", "query")
	}
	return state, nil
}

// Execute runs SurrealQL. The error is for the call as a whole, such as a
// syntax error; each statement's own is in its Result. The engine may keep text
// and vars, so their memory must not be reused.
func (s *Session) Execute(ctx context.Context, text string, vars value.Fields) (Results, error) {
	return s.execute(ctx, text, vars, nil)
}

func (s *Session) execute(ctx context.Context, text string, vars value.Fields, held *exec.Held) (Results, error) {
	state, err := s.admitted()
	if err != nil {
		return nil, err
	}
	for _, field := range vars {
		if err := exec.CheckVariableName(field.Name); err != nil {
			return nil, err
		}
	}
	program, args, err := s.engine.statements.Get(text)
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	request := s.engine.exec.NewRequest(ctx, *state, vars)
	defer request.Close()
	if held != nil {
		results := request.RunIn(held, program, args)
		s.engine.slowLog.note(state, text, results)
		return results, nil
	}
	results := request.Run(program, args)
	if state.Live != nil && program.Writes() {
		state.Live.CatchUp()
	}
	s.engine.slowLog.note(state, text, results)
	// USE lasts for its call, unless the session would be left with no database.
	if used := request.Session(); state.Database == "" && used.Namespace != "" {
		s.Select(used.Namespace, used.Database)
	}
	return results, nil
}

// InvokeAPI runs an endpoint of DEFINE API.
func (s *Session) InvokeAPI(ctx context.Context, path string, request value.Value) (response value.Value, err error) {
	state, err := s.admitted()
	if err != nil {
		return value.None, err
	}
	err = s.engine.exec.Write(ctx, *state, func(t *exec.Tx) (err error) {
		response, err = api.Serve(t, path, request)
		return err
	})
	return response, err
}

// Transaction is a transaction that its caller holds open across calls.
type Transaction struct {
	mu   sync.Mutex
	held *exec.Held // Nil once it has ended.
}

// Begin starts a transaction. Unlike a statement, it is not retried: its Commit
// reports a conflict.
func (s *Session) Begin() (*Transaction, error) {
	if _, err := s.admitted(); err != nil {
		return nil, err
	}
	held, err := s.engine.exec.Hold()
	if err != nil {
		return nil, err
	}
	return &Transaction{held: held}, nil
}

var errEnded = fault.NotFound("transaction", "")

// Execute is Session.Execute inside the transaction.
func (t *Transaction) Execute(ctx context.Context, s *Session, text string, vars value.Fields) (Results, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == nil {
		return nil, errEnded
	}
	return s.execute(ctx, text, vars, t.held)
}

func (t *Transaction) end() *exec.Held {
	t.mu.Lock()
	defer t.mu.Unlock()
	held := t.held
	t.held = nil
	return held
}

// Commit makes the transaction's writes durable.
func (t *Transaction) Commit() error {
	if held := t.end(); held != nil {
		return held.Commit()
	}
	return errEnded
}

// Cancel discards the transaction's writes. It may follow Commit, to no effect.
func (t *Transaction) Cancel() {
	if held := t.end(); held != nil {
		held.Cancel()
	}
}

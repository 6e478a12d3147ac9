// Package sdk is the Go client of Varo. It needs neither cgo nor the engine.
//
// A [Client] is one WebSocket that any number of goroutines share. When the
// connection breaks, the client makes another and restores its sign-in,
// selection, variables and subscriptions. It hides nothing that this costs:
//
//   - A call that the server may have received is never sent again. It fails
//     with [ErrOutcomeUnknown].
//   - A [Subscription] delivers every change once and in order, or yields
//     [ErrMissedChanges] at the place where it could not.
//   - A sign-in that cannot be restored fails later calls with [ErrSignedOut],
//     instead of running them as a guest.
//
// Values travel as CBOR, and are never written into a query's text. Structs are
// mapped by their cbor or json tags. A time.Time is a datetime, a time.Duration
// a duration and a uuid.UUID a UUID; the other types are declared here.
package sdk

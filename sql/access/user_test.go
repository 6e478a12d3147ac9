package access_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

const sam = "{user: 'sam', pass: 'first'}"

func defineSam(pass, rest string) string {
	return "DEFINE TABLE IF NOT EXISTS post; DEFINE USER OVERWRITE sam ON ROOT" + password(pass) + rest
}

func TestAUserSignsInOnlyOnTheirOwnLevel(t *testing.T) {
	places := map[string]string{"ROOT": "", "NAMESPACE": "ns: 'test', ", "DATABASE": "NS: 'test', DB: 'test', "}
	w := newWorld(t, "")
	for level := range places {
		w.root.run("DEFINE USER sam ON " + level + " PASSWORD '" + level + "' ROLES EDITOR")
	}
	for level, place := range places {
		for other := range places {
			c := w.stranger()
			err := c.signIn("{" + place + "user: 'sam', pass: '" + other + "'}")
			if other != level {
				w.fails(err, refused)
				c.isRefused("1", forbidden)
				continue
			}
			w.succeeds(err)
			for _, c := range []*caller{c, w.holderOf(c.token.Str())} {
				if got := c.Identity().Level.String(); !strings.EqualFold(got, level) {
					t.Errorf("a user of %s is on the level %s", level, got)
				}
				c.gets("[$token.ID, $token.iss, $token.exp - $token.iat, $auth]", "['sam', 'SurrealDB', 3600, NONE]")
			}
		}
	}
}

func TestAFailedSignInLeavesTheSessionAsItWas(t *testing.T) {
	w := newWorld(t, defineSam("first", "ROLES OWNER; DEFINE USER locked ON ROOT ROLES OWNER"))
	c := w.signedIn(sam)
	for credentials, want := range map[string]string{
		"{user: 'sam', pass: ''}":                          refused,
		"{user: 'nobody', pass: 'first'}":                  refused,
		"{user: 'locked', pass: ''}":                       refused,
		"{ns: 'absent', user: 'sam', pass: 'first'}":       refused,
		"{db: 'test', user: 'sam', pass: 'first'}":         "needs its namespace",
		"{user: 'sam'}":                                    "a password are needed",
		"{user: 'sam', pass: ['first']}":                   "a password are needed",
		"{ns: 'test', db: 'test', ac: 'absent', key: 'k'}": "does not exist",
		"'sam'": "must be an object",
	} {
		w.fails(c.signIn(credentials), want)
	}
	w.fails(c.authenticate("not a token"), "not a JWT")
	c.gets("$token.ID", "'sam'")
	c.Invalidate()
	c.isRefused("1", forbidden)
	w.succeeds(c.Basic(t.Context(), "sam", "first", "", ""))
	c.run("INFO FOR ROOT")
}

func TestAUsersTokenCannotBeMadeFromWhatOthersCanSee(t *testing.T) {
	w := newWorld(t, defineSam("first", "ROLES OWNER; DEFINE USER sam ON DATABASE"+password("first")+"ROLES VIEWER"))
	asRoot := jwt.MapClaims{"ns": nil, "db": nil, "ID": "sam"}
	hash := w.root.run("(INFO FOR USER sam ON ROOT STRUCTURE).hash").Str()
	for _, key := range []string{"", "first", "[REDACTED]", hash} {
		w.fails(w.stranger().authenticate(w.mint(jwt.SigningMethodHS512, []byte(key), asRoot)), refused)
	}
	unsigned := w.mint(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, asRoot)
	w.fails(w.stranger().authenticate(unsigned), refused)

	viewer := strings.Split(w.signedIn("{ns: 'test', db: 'test', user: 'sam', pass: 'first'}").token.Str(), ".")
	viewer[1] = strings.Split(unsigned, ".")[1]
	w.fails(w.stranger().authenticate(strings.Join(viewer, ".")), refused)
}

func TestTokensAndSessionsExpireApart(t *testing.T) {
	const durations = " DURATION FOR TOKEN 1m, FOR SESSION 5m"
	for credentials, schema := range map[string]string{
		sam: defineSam("first", "ROLES OWNER"+durations),
		ada: accounts + durations + "; CREATE user:ada SET pass = 'analytical'",
	} {
		onFakeClock(t, schema, func(w *world) {
			first := w.signedIn(credentials)
			first.run("LIVE SELECT * FROM post")
			time.Sleep(59 * time.Second)
			second := w.holderOf(first.token.Str())
			time.Sleep(2 * time.Second)
			w.fails(w.stranger().authenticate(first.token.Str()), "token has expired")
			first.gets("$session.exp - time::unix()", "239")
			w.root.run("CREATE post")
			first.hasHeard("CREATE")

			time.Sleep(4 * time.Minute)
			first.isRefused("1", "session has expired")
			second.gets("1", "1")
			w.root.run("CREATE post")
			first.hasHeard("CREATE KILLED")
			w.succeeds(first.signIn(credentials))
			first.gets("1", "1")
		})
	}
}

func TestAnExpiredSessionCommitsNothing(t *testing.T) {
	onFakeClock(t, defineSam("first", "ROLES OWNER DURATION FOR SESSION 1m"), func(w *world) {
		c := w.signedIn(sam)
		held, err := c.Begin()
		w.succeeds(err)
		defer held.Cancel()
		time.Sleep(2 * time.Minute)
		_, err = held.Execute(w.Context(), c.Session, "CREATE post", nil)
		w.fails(err, "session has expired")
		w.succeeds(c.Use(w.Context(), value.String("fresh"), value.None))
		w.root.gets("(INFO FOR ROOT).namespaces.keys()", "['test']")
	})
}

func TestAVeryLongDurationDoesNotWrapAround(t *testing.T) {
	w := newWorld(t, defineSam("first", "ROLES OWNER DURATION FOR TOKEN 1000y, FOR SESSION 1000y"))
	w.holderOf(w.signedIn(sam).token.Str()).gets("$token.exp > time::unix(time::now() + 200y)", "true")
}

func TestOpenSessionsFollowTheirUsersDefinition(t *testing.T) {
	for name, test := range map[string]struct {
		change       string
		passwordLast bool
	}{
		"removed":      {change: "REMOVE USER sam ON ROOT"},
		"new password": {change: defineSam("second", "ROLES OWNER")},
		"new role":     {change: defineSam("first", "ROLES VIEWER"), passwordLast: true},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, defineSam("first", "ROLES OWNER"), func(w *world) {
				byPassword := w.signedIn(sam)
				byToken := w.holderOf(byPassword.token.Str())
				byPassword.run("LIVE SELECT * FROM post")
				byToken.run("LIVE SELECT * FROM post")
				w.root.run("CREATE post; " + test.change + "; CREATE post")

				byToken.hasHeard("CREATE KILLED")
				byToken.isRefused("SELECT * FROM post", withdrawn)
				w.fails(w.stranger().authenticate(byPassword.token.Str()), refused)
				if test.passwordLast {
					byPassword.hasHeard("CREATE CREATE")
					byPassword.gets("count(SELECT * FROM post)", "2")
					byPassword.isRefused("REMOVE TABLE post", forbidden)
				} else {
					byPassword.hasHeard("CREATE KILLED")
					byPassword.isRefused("1", withdrawn)
				}
			})
		})
	}
}

func TestAStaleLiveQueryTakesNoOtherWithIt(t *testing.T) {
	onFakeClock(t, defineSam("first", "ROLES OWNER"), func(w *world) {
		stale := w.signedIn(sam)
		stale.run("LIVE SELECT * FROM post")
		w.root.run(defineSam("second", "ROLES OWNER"))
		fresh := w.signedIn("{user: 'sam', pass: 'second'}")
		fresh.run("LIVE SELECT * FROM post")
		w.root.run("CREATE post")
		stale.hasHeard("KILLED")
		fresh.hasHeard("CREATE")
	})
}

func TestACancelledChangeOfAUserEndsNoSession(t *testing.T) {
	w := newWorld(t, defineSam("first", "ROLES OWNER"))
	c := w.holderOf(w.signedIn(sam).token.Str())
	held, err := c.Begin()
	w.succeeds(err)
	for _, text := range []string{defineSam("second", "ROLES OWNER"), "1"} {
		_, err = held.Execute(t.Context(), c.Session, text, nil)
		w.succeeds(err)
	}
	held.Cancel()
	c.gets("1", "1")
}

func TestARemovedUserCannotCommit(t *testing.T) {
	w := newWorld(t, defineSam("first", "ROLES OWNER"))
	c := w.signedIn(sam)
	held, err := c.Begin()
	w.succeeds(err)
	results, err := held.Execute(t.Context(), c.Session, "CREATE post", nil)
	w.succeeds(err)
	w.succeeds(results.Cause())
	w.root.run("REMOVE USER sam ON ROOT")
	w.fails(held.Commit(), "conflict")
	w.root.gets("SELECT * FROM post", "[]")
}

func TestAUserGoesWithTheirDatabase(t *testing.T) {
	w := newWorld(t, "DEFINE USER sam ON DATABASE"+password("first")+"ROLES OWNER")
	c := w.signedIn("{ns: 'test', db: 'test', user: 'sam', pass: 'first'}")
	w.root.run("REMOVE DATABASE test")
	c.isRefused("CREATE post", withdrawn)
	w.root.run("DEFINE DATABASE test")
	c.isRefused("CREATE post", withdrawn)
}

func TestLiveQueriesOutlastARenewalButNotAChangeOfCaller(t *testing.T) {
	onFakeClock(t, accounts+";"+defineSam("first", "ROLES OWNER"), func(w *world) {
		c := w.signedIn(sam)
		c.run("LIVE SELECT * FROM post")
		w.succeeds(c.signIn(sam))
		w.root.run("CREATE post")
		c.hasHeard("CREATE")
		w.succeeds(c.signUp(ada))
		w.root.run("CREATE post")
		c.hasHeard("CREATE KILLED")
	})
}

func TestAnAnonymousCallerCreatesNothing(t *testing.T) {
	for _, w := range []*world{newWorld(t, ""), newWorld(t, "", allowGuests)} {
		const everything = "[(INFO FOR ROOT).namespaces, INFO FOR NAMESPACE, INFO FOR DATABASE]"
		before := w.root.run(everything)
		for _, place := range [][2]string{{"test", "test"}, {"test", "fresh"}, {"fresh", "fresh"}} {
			c := w.stranger()
			w.succeeds(c.Use(t.Context(), value.String(place[0]), value.String(place[1])))
			for _, text := range []string{
				"USE NS other DB other", "USE DB other", "CREATE t", "UPSERT t:1", "INSERT INTO t {}", "RELATE a:1->e->b:1",
				"LIVE SELECT * FROM t", "DEFINE TABLE t", "DEFINE NAMESPACE n", "DEFINE DATABASE d", "sequence::nextval('s')",
			} {
				_, _ = sqltest.Try(c.Session, text) // Whether it is refused or has no effect, only the state counts.
			}
			credentials := "{ns: '" + place[0] + "', db: '" + place[1] + "', ac: 'account'}"
			w.fails(c.signUp(credentials), "does not exist")
			w.fails(c.signIn(credentials), "does not exist")
		}
		w.root.gets(everything, before.String())
	}
}

package access_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

const noRecord = "No record was returned"

func TestARecordUserSignsUpAndIn(t *testing.T) {
	w := newWorld(t, accounts+"; CREATE user:bo SET pass = 'other'")
	w.fails(w.stranger().signIn(ada), noRecord)
	first := w.signedUp(ada)
	for _, c := range []*caller{first, w.signedIn(ada), w.holderOf(first.token.Str())} {
		c.gets("[$auth, $access, $session.rd, $token.ID, $token.AC, $token.NS]", "[user:ada, 'account', user:ada, 'user:ada', 'account', 'test']")
		c.gets("SELECT VALUE id FROM user", "[user:ada]")
		c.gets("$pass", "NONE")
		c.isRefused("INFO FOR DATABASE", forbidden)
	}
	w.fails(w.stranger().signIn(strings.Replace(ada, "analytical", "wrong", 1)), noRecord)
	w.fails(w.stranger().signUp("{ns: 'test', ac: 'account'}"), "needs a namespace, a database")
}

func TestAnyRecordIDSurvivesItsToken(t *testing.T) {
	w := newWorld(t, accounts)
	for _, key := range []string{"7", "'7'", "-1", "'a b:c`⟩\\\\'", "'ulid()'", "[1, 'x']", "{a: 1dec}", "u'0190d9df-ac1b-7000-8000-000000000000'"} {
		c := w.signedUp(strings.Replace(ada, "'ada'", key, 1))
		w.holderOf(c.token.Str()).gets("$auth.id", c.run("$auth").String())
	}
}

func TestAFailedSignUpLeavesNothingAndTellsOnlyWhatWasThrown(t *testing.T) {
	w := newWorld(t, `DEFINE TABLE user; DEFINE FIELD age ON user TYPE int; DEFINE TABLE audit;
		DEFINE ACCESS account ON DATABASE TYPE RECORD
		SIGNUP { CREATE audit; IF $age = 1 { THROW 'too young' }; IF $age = 2 { RETURN 'no record' }; CREATE user SET age = $age }
		AUTHENTICATE { IF $auth.age = 3 { THROW 'banned' }; IF $auth.age != 4 { $auth } }`)
	for age, want := range map[string]string{
		"1": "An error occurred: too young", "2": noRecord, "3": "An error occurred: banned", "4": refused,
		"'ten'": "the SIGNUP clause of the access method failed",
	} {
		if err := w.stranger().signUp("{ns: 'test', db: 'test', ac: 'account', age: " + age + "}"); err == nil || err.Error() != want {
			t.Errorf("age %s: got %v, want %s", age, err, want)
		}
	}
	w.root.gets("SELECT * FROM user, audit", "[]")
	w.fails(w.stranger().signIn(ada), "no SIGNIN clause")
}

func TestCredentialsStandInForNothingThatTheSchemaTrusts(t *testing.T) {
	w := newWorld(t, `DEFINE PARAM $invitation VALUE 'right' PERMISSIONS NONE;
		DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN {
			IF $code = $invitation OR $auth OR $token.admin OR $session.ip = 'office' OR $access = 'staff' { user:ada }
		}`)
	for _, extra := range []string{"invitation: 'mine'", "auth: user:ada", "token: {admin: true}", "session: {ip: 'office'}", "access: 'staff'"} {
		if w.stranger().signIn("{ns: 'test', db: 'test', ac: 'account', code: 'mine', "+extra+"}") == nil {
			t.Errorf("signed in with %s", extra)
		}
	}
	w.signedIn("{ns: 'test', db: 'test', ac: 'account', code: 'right'}")
	w.succeeds(w.callerAt("office").signIn(ada))
}

func TestAClauseHasAnEditorsRightsInItsOwnDatabase(t *testing.T) {
	w := newWorld(t, "")
	for _, statement := range []string{"DEFINE USER u ON DATABASE ROLES OWNER", "DEFINE DATABASE other", "INFO FOR ROOT"} {
		w.root.run("DEFINE ACCESS OVERWRITE account ON DATABASE TYPE RECORD SIGNIN { " + statement + "; user:ada }")
		_, err := w.engine.RootSession().SignIn(t.Context(), sqltest.Literal(t, ada))
		w.fails(err, "SIGNIN clause")
	}
}

func TestConcurrentSignUpsAllSucceed(t *testing.T) {
	w := newWorld(t, "DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNUP { UPSERT tally:1 SET n += 1; CREATE user }")
	failures := make([]error, 32)
	var all sync.WaitGroup
	for i := range failures {
		all.Go(func() { failures[i] = w.stranger().signUp(ada) })
	}
	all.Wait()
	w.succeeds(errors.Join(failures...))
	w.root.gets("[tally:1.n, count(SELECT * FROM user)]", "[32, 32]")
}

func TestAuthenticateChecksEachAdmissionAndMayNameTheRecord(t *testing.T) {
	w := newWorld(t, accounts+` WITH JWT ALGORITHM HS256 KEY 'shared' AUTHENTICATE {
		LET $user = $auth ?? (SELECT VALUE id FROM ONLY user WHERE mail = $token.mail LIMIT 1);
		IF $user.banned { THROW 'banned' };
		$user
	}`)
	issued := w.signedUp(ada).token.Str()
	w.root.run("UPDATE user:ada SET mail = 'ada@example.com'")
	byMail := func(mail string) string {
		return w.mint(jwt.SigningMethodHS256, []byte("shared"), jwt.MapClaims{"ac": "account", "mail": mail})
	}
	w.holderOf(byMail("ada@example.com")).gets("$auth", "user:ada")
	w.fails(w.stranger().authenticate(byMail("bo@example.com")), refused)

	w.root.run("UPDATE user:ada SET banned = true")
	w.fails(w.stranger().signIn(ada), "banned")
	w.fails(w.stranger().authenticate(issued), "banned")
}

func TestARecordsTokenGivesNoRole(t *testing.T) {
	w := newWorld(t, accounts+" WITH JWT ALGORITHM HS256 KEY 'shared'")
	claims := jwt.MapClaims{"ac": "account", "id": "user:ada", "rl": []string{"Owner"}}
	w.holderOf(w.mint(jwt.SigningMethodHS256, []byte("shared"), claims)).isRefused("INFO FOR DATABASE", forbidden)
	for _, id := range []any{nil, "ada", "(CREATE user:eve)", 7} {
		claims["id"] = id
		w.fails(w.stranger().authenticate(w.mint(jwt.SigningMethodHS256, []byte("shared"), claims)), refused)
	}
}

func TestOpenSessionsFollowTheirAccessMethod(t *testing.T) {
	const define = "DEFINE ACCESS OVERWRITE account ON DATABASE TYPE RECORD SIGNIN (user:ada) WITH JWT ALGORITHM HS256 KEY "
	for change, ends := range map[string]bool{
		"REMOVE ACCESS account ON DATABASE":                          true,
		"REMOVE ACCESS account ON DATABASE; " + define + "'second'":  true,
		"DEFINE ACCESS OVERWRITE account ON DB TYPE BEARER FOR USER": true,
		define + "'second'":                    true,
		define + "'first' COMMENT 'new words'": false,
	} {
		onFakeClock(t, "DEFINE TABLE post PERMISSIONS FULL; "+define+"'first'", func(w *world) {
			bySignIn := w.signedIn(ada)
			c := w.holderOf(bySignIn.token.Str())
			c.run("LIVE SELECT * FROM post")
			w.root.run("CREATE post; " + change + "; CREATE post")
			if !ends {
				c.hasHeard("CREATE CREATE")
				return
			}
			c.hasHeard("CREATE KILLED")
			c.isRefused("SELECT * FROM post", withdrawn)
			w.fails(w.stranger().authenticate(bySignIn.token.Str()), refused)
			if change == define+"'second'" { // Its credentials are as good as they were.
				bySignIn.gets("$auth", "user:ada")
			} else {
				bySignIn.isRefused("1", withdrawn)
			}
		})
	}
}

func withRefreshKey(pair value.Value) string {
	return fmt.Sprintf("{ns: 'test', db: 'test', ac: 'account', refresh: %s}", pair.Get("refresh"))
}

func (c *caller) refresh(pair value.Value) (err error) {
	c.token, err = c.Refresh(c.Context(), pair)
	return err
}

func TestARefreshKeyWorksOnce(t *testing.T) {
	onFakeClock(t, accounts+" WITH REFRESH DURATION FOR GRANT 10m, FOR TOKEN 1m", func(w *world) {
		first := w.signedUp(ada).token
		time.Sleep(2 * time.Minute)
		c := w.stranger()
		w.succeeds(c.refresh(first))
		c.gets("$auth", "user:ada")
		second := c.token
		w.holderOf(second.Get("access").Str()).gets("$auth", "user:ada")
		w.fails(w.stranger().refresh(first), refused)
		w.fails(w.stranger().signIn(withRefreshKey(first)), refused)

		third := w.signedIn(withRefreshKey(second)).token
		w.fails(w.stranger().refresh(second), refused)
		w.succeeds(c.Revoke(w.Context(), third))
		w.fails(w.stranger().refresh(third), refused)

		unused := w.signedIn(ada).token
		time.Sleep(11 * time.Minute)
		w.fails(w.stranger().refresh(unused), refused)
		w.fails(w.stranger().refresh(unused.Without("refresh")), "refresh key is needed")
	})
}

func TestOfConcurrentRefreshesOneWins(t *testing.T) {
	w := newWorld(t, accounts+" WITH REFRESH")
	pair := w.signedUp(ada).token
	var wins atomic.Int32
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if w.stranger().refresh(pair) == nil {
				wins.Add(1)
			}
		})
	}
	all.Wait()
	if wins.Load() != 1 {
		t.Errorf("the key worked %d times", wins.Load())
	}
}

func TestARefreshKeyAloneSaysWhoItsHolderIs(t *testing.T) {
	w := newWorld(t, accounts+` WITH REFRESH AUTHENTICATE { IF !$auth.banned { $auth } };
		DEFINE ACCESS other ON DATABASE TYPE RECORD SIGNIN (user:root) WITH REFRESH`)
	mine, theirs := w.signedUp(ada).token, w.signedUp(strings.Replace(ada, "'ada'", "'bo'", 1)).token
	elsewhere := w.signedIn("{ns: 'test', db: 'test', ac: 'other'}").token
	c := w.stranger()
	w.fails(c.refresh(mine.With("access", elsewhere.Get("access"))), refused)
	w.succeeds(c.refresh(mine.With("access", theirs.Get("access"))))
	c.gets("$auth", "user:ada")

	w.root.run("UPDATE user:bo SET banned = true")
	w.fails(c.refresh(theirs), refused)
}

package access_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/sql/value"
)

func keyOf(grant value.Value) string { return grant.Get("grant").Get("key").Str() }

func bearing(key string) string {
	return fmt.Sprintf("{ns: 'test', db: 'test', ac: 'robot', key: %q}", key)
}

const robots = `DEFINE TABLE post; DEFINE USER bot ON DATABASE ROLES EDITOR;
	DEFINE ACCESS robot ON DATABASE TYPE BEARER FOR USER DURATION FOR GRANT 10m`

func TestABearerKeyAdmitsItsUserOnEachLevel(t *testing.T) {
	w := newWorld(t, "")
	for level, place := range map[string]string{"ROOT": "", "NAMESPACE": "ns: 'test', ", "DATABASE": "ns: 'test', db: 'test', "} {
		grant := w.root.run(fmt.Sprintf(`DEFINE USER bot ON %[1]s ROLES VIEWER; DEFINE ACCESS robot ON %[1]s TYPE BEARER FOR USER;
			ACCESS robot ON %[1]s GRANT FOR USER bot`, level))
		if !regexp.MustCompile(`^surreal-bearer-\w{12}-\w{24}$`).MatchString(keyOf(grant)) {
			t.Errorf("got the key %s", keyOf(grant))
		}
		if lasts := grant.Get("expiration").Time().Sub(grant.Get("creation").Time()); lasts != 30*24*time.Hour {
			t.Errorf("the grant lasts %s, want 30 days", lasts)
		}
		credentials := fmt.Sprintf("{%sac: 'robot', key: %q}", place, keyOf(grant))
		for _, c := range []*caller{w.signedIn(credentials), w.holderOf(w.signedIn(credentials).token.Str())} {
			c.run("INFO FOR " + level)
			c.isRefused("DEFINE TABLE t", forbidden)
		}
	}
}

func TestABearerKeyAdmitsItsRecord(t *testing.T) {
	w := newWorld(t, "DEFINE ACCESS robot ON DATABASE TYPE BEARER FOR RECORD; DEFINE USER bot ON DATABASE")
	c := w.signedIn(bearing(keyOf(w.root.run("ACCESS robot GRANT FOR RECORD user:ada"))))
	c.gets("$auth", "user:ada")
	w.holderOf(c.token.Str()).gets("$auth", "user:ada")
	c.isRefused("ACCESS robot GRANT FOR RECORD user:bo", forbidden)
	w.root.isRefused("ACCESS robot GRANT FOR USER bot", "that kind of subject")
}

func TestOnlyTheWholeKeyOfAGrantInForceAdmits(t *testing.T) {
	onFakeClock(t, robots, func(w *world) {
		grant, revoked := w.root.run("ACCESS robot GRANT FOR USER bot"), w.root.run("ACCESS robot GRANT FOR USER bot")
		w.root.run("ACCESS robot REVOKE GRANT " + revoked.Get("id").Str())
		key := keyOf(grant)
		for _, wrong := range []string{"", key[:len(key)-1], key + "A", strings.Replace(key, "bearer", "refresh", 1), "[REDACTED]", keyOf(revoked)} {
			w.fails(w.stranger().signIn(bearing(wrong)), refused)
		}
		w.signedIn(bearing(key))
		time.Sleep(11 * time.Minute)
		w.fails(w.stranger().signIn(bearing(key)), refused)
	})
}

func TestTheHolderOfAGrantFollowsItsUser(t *testing.T) {
	w := newWorld(t, robots)
	credentials := bearing(keyOf(w.root.run("ACCESS robot GRANT FOR USER bot")))
	c := w.signedIn(credentials)
	c.run("DEFINE TABLE t")
	w.root.run("DEFINE USER OVERWRITE bot ON DATABASE ROLES VIEWER")
	c.isRefused("REMOVE TABLE t", forbidden)
	w.root.run("REMOVE USER bot ON DATABASE")
	c.isRefused("1", withdrawn)
	w.fails(w.stranger().authenticate(c.token.Str()), refused)
	w.fails(w.stranger().signIn(credentials), refused)
}

func TestGrantsGoWithTheirMethod(t *testing.T) {
	w := newWorld(t, robots)
	credentials := bearing(keyOf(w.root.run("ACCESS robot GRANT FOR USER bot")))
	w.root.run("DEFINE ACCESS OVERWRITE robot ON DATABASE TYPE BEARER FOR USER COMMENT 'the same kind'")
	w.signedIn(credentials)
	w.root.run("REMOVE ACCESS robot ON DATABASE; DEFINE ACCESS robot ON DATABASE TYPE BEARER FOR USER")
	w.fails(w.stranger().signIn(credentials), refused)
}

func TestShowRevokeAndPurge(t *testing.T) {
	onFakeClock(t, robots+"; DEFINE USER old ON DATABASE; DEFINE ACCESS sso ON DATABASE TYPE JWT ALGORITHM HS256 KEY 'k'", func(w *world) {
		subjects := func(statement, want string) {
			w.Helper()
			w.succeeds(w.root.Set("grants", w.root.run("ACCESS robot "+statement)))
			w.root.gets("array::flatten([$grants]).flatten().map(|$g| $g.subject.user + $g.grant.key).sort().join(' ').replace('[REDACTED]', '')", want)
		}
		old := w.root.run("ACCESS robot GRANT FOR USER old").Get("id").Str()
		time.Sleep(11 * time.Minute)
		bot := w.root.run("ACCESS robot GRANT FOR USER bot").Get("id").Str()
		subjects("SHOW ALL", "'bot old'")
		subjects("SHOW GRANT "+old, "'old'")
		subjects("SHOW WHERE expiration > time::now()", "'bot'")
		subjects("SHOW WHERE grant.key != '[REDACTED]'", "''")

		subjects("REVOKE WHERE subject.user = 'bot'", "'bot'")
		w.root.isRefused("ACCESS robot REVOKE GRANT "+bot, "revoked already")
		time.Sleep(time.Second)
		subjects("PURGE EXPIRED, REVOKED FOR 5m", "''")
		subjects("PURGE REVOKED", "'bot'")
		subjects("REVOKE ALL", "'old'")
		subjects("PURGE EXPIRED", "'old'")
		subjects("SHOW ALL", "''")

		for text, want := range map[string]string{
			"robot SHOW GRANT " + old: "does not exist", "absent SHOW ALL": "does not exist", "robot ON ROOT SHOW ALL": "does not exist",
			"robot GRANT FOR USER nobody": "does not exist", "robot GRANT FOR RECORD a:1": "kind of subject", "sso GRANT FOR USER bot": "has grants",
		} {
			w.root.isRefused("ACCESS "+text, want)
		}
	})
}

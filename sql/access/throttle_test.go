package access_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func TestGuessesAtOneAccountAreThrottled(t *testing.T) {
	schema := accounts + " WITH REFRESH; CREATE user:ada SET pass = 'analytical'; " + defineSam("first", "ROLES OWNER")
	for guess, right := range map[string]string{
		"{user: 'sam', pass: 'guess %[1]d'}":                                                               sam,
		"{ns: 'test', db: 'test', ac: 'account', name: 'ada', pass: '%[1]d', unread: %[1]d}":               ada,
		"{ns: 'test', db: 'test', ac: 'account', name: 'ada', pass: '%[1]d', key: 'a-b-%012[1]d-ignored'}": ada,
	} {
		onFakeClock(t, schema, func(w *world) {
			for i := range 10 {
				if err := w.callerAt(fmt.Sprintf("[2001:db8::%d]:%[1]d", i+1)).signIn(fmt.Sprintf(guess, i)); err == nil || strings.Contains(err.Error(), throttled) {
					w.Fatalf("guess %d: got %v, want a plain refusal", i, err)
				}
			}
			guesser := w.callerAt("2001:db8::99")
			w.fails(guesser.signIn(right), throttled)
			w.succeeds(guesser.signIn(map[string]string{sam: ada, ada: sam}[right]))
			w.succeeds(w.callerAt("2001:db8:1::1").signIn(right))
			time.Sleep(7 * time.Second)
			w.succeeds(guesser.signIn(right))
		})
	}
}

func TestGuessesAcrossAccountsSlowAnAddressDownButLockNobodyOut(t *testing.T) {
	onFakeClock(t, accounts, func(w *world) {
		w.signedUp(ada)
		start := time.Now()
		for i := range 100 {
			w.fails(w.stranger().signIn(strings.Replace(ada, "'ada'", fmt.Sprint(i), 1)), noRecord)
		}
		w.succeeds(w.callerAt("192.0.2.1").signIn(ada))
		if waited := time.Since(start); waited != 0 {
			w.Errorf("waited %s before the address was out of tries", waited)
		}
		if w.signedIn(ada); time.Since(start) != time.Second {
			w.Errorf("waited %s, want a second", time.Since(start))
		}
	})
}

func TestNoSecretReachesTheLog(t *testing.T) {
	w := newWorld(t, accounts+` WITH REFRESH; DEFINE USER sam ON ROOT PASSWORD 'secret' ROLES OWNER;
		DEFINE ACCESS sso ON DATABASE TYPE JWT ALGORITHM HS256 KEY 'secret';
		DEFINE API '/join' FOR post THEN { CREATE user SET pass = [$request.body] }`)
	pair := w.signedUp(ada).token
	forged := w.mint(jwt.SigningMethodHS256, []byte("guess"), jwt.MapClaims{"ac": "sso", "note": "secret"})
	c := w.signedIn("{user: 'sam', pass: 'secret'}")
	w.fails(c.signIn("{user: 'sam', pass: 'secret2'}"), refused)
	w.fails(c.signUp("{ns: 'test', db: 'test', ac: 'account', name: 'bo', pass: ['secret']}"), "SIGNUP clause")
	w.fails(c.authenticate(forged), refused)
	c.gets("api::invoke('/join', {method: 'post', body: 'secret'}).status", "500")
	w.succeeds(c.refresh(pair))
	w.fails(c.refresh(pair), refused)

	log := w.log.text.String()
	for _, event := range []string{"clause=SIGNUP", "a token was refused", "an API handler failed"} {
		if !strings.Contains(log, event) {
			t.Errorf("the log lacks %q:\n%s", event, log)
		}
	}
	for _, secret := range []string{"secret", "analytical", forged, pair.Get("access").Str(), pair.Get("refresh").Str()} {
		if strings.Contains(log, secret) {
			t.Errorf("the log holds %q:\n%s", secret, log)
		}
	}
}

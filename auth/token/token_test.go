package token_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/auth/token"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func keyFromSeed(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed([]byte(strings.Repeat(seed, ed25519.SeedSize))[:ed25519.SeedSize])
}

var secret = token.Key{Algorithm: "HS512", Material: "secret"}

func TestClaimsComeBackAsTheyWereSigned(t *testing.T) {
	claims := must(syntax.ParseValue(`{big: 9007199254740993, half: 0.5f, id: 'user:ada', list: [true, NULL, {a: 'é"'}], when: '2020-01-01T00:00:00Z'}`))
	text := must(secret.Sign(claims.Fields()))
	if got := must(token.Claims(text)); !value.Identical(got, claims) || secret.Verify(text) != nil {
		t.Errorf("got %s and %v, want %s", got, secret.Verify(text), claims)
	}
}

func TestVerifySaysExpiredOnlyOfATokenThatItSigned(t *testing.T) {
	at := func(claim string, from time.Duration) string {
		return must(secret.Sign(value.Fields{{Name: claim, Value: value.Int(time.Now().Add(from).Unix())}}))
	}
	for name, test := range map[string]struct {
		key  token.Key
		text string
		want error
	}{
		"in force":              {secret, at("exp", time.Hour), nil},
		"expired":               {secret, at("exp", -time.Hour), token.ErrExpired},
		"not yet valid":         {secret, at("nbf", time.Hour), token.ErrInvalid},
		"expired, another key":  {token.Key{Algorithm: "HS512", Material: "other"}, at("exp", -time.Hour), token.ErrInvalid},
		"another algorithm":     {token.Key{Algorithm: "HS256", Material: "secret"}, at("exp", time.Hour), token.ErrInvalid},
		"expiry is not numeric": {secret, must(secret.Sign(value.Fields{{Name: "exp", Value: value.String("never")}})), token.ErrInvalid},
	} {
		if err := test.key.Verify(test.text); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestAKeyMayBeIndented(t *testing.T) {
	indented := func(kind string, der []byte) token.Key {
		text := "\n" + string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		return token.Key{Algorithm: "EDDSA", Material: strings.ReplaceAll(text, "\n", "\r\n\t  ")}
	}
	key := keyFromSeed("a")
	text := must(indented("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))).Sign(nil))
	if err := indented("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public()))).Verify(text); err != nil {
		t.Error(err)
	}
}

func TestAnUnusableKeySignsAndVerifiesNothing(t *testing.T) {
	for _, algorithm := range []string{"", "none", "XX256", "RS256", "PS256", "ES256", "EDDSA"} {
		key := token.Key{Algorithm: algorithm, Material: "secret"}
		if _, err := key.Sign(nil); err == nil || key.Verify(must(secret.Sign(nil))) == nil {
			t.Errorf("the algorithm %q works with a plain secret", algorithm)
		}
	}
}

func TestClaimsRefusesWhatIsNotAToken(t *testing.T) {
	tooLong := must(secret.Sign(value.Fields{{Name: "pad", Value: value.String(strings.Repeat("x", token.MaxBytes))}}))
	for _, text := range []string{"", "..", "a.b", "a.b.c.d", "e30.W10.", tooLong} {
		if _, err := token.Claims(text); !errors.Is(err, token.ErrMalformed) {
			t.Errorf("%.20q: got %v", text, err)
		}
	}
}

package token_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/varodb/varo/auth/token"
)

// issuer publishes keys without a socket, so that it works on a fake clock.
type issuer struct {
	*testing.T
	sets    token.KeySets
	status  int
	body    string
	fetches int
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{T: t}
	i.sets.Client = &http.Client{Transport: i}
	return i
}

func (i *issuer) RoundTrip(r *http.Request) (*http.Response, error) {
	i.fetches++
	response := httptest.NewRecorder()
	response.WriteHeader(i.status)
	response.Body.WriteString(i.body)
	return response.Result(), r.Context().Err()
}

// publish also lists a key of an unknown type, which must be passed over.
func (i *issuer) publish(keys ...any) {
	i.status, i.body = http.StatusOK, string(must(json.Marshal(map[string]any{"keys": append(keys, map[string]string{"kty": "future"})})))
}

func published(id string) jose.JSONWebKey {
	return jose.JSONWebKey{KeyID: id, Key: keyFromSeed(id).Public()}
}

func signed(id string, method jwt.SigningMethod, key any) string {
	t := jwt.New(method)
	t.Header["kid"] = id
	return must(t.SignedString(key))
}

func signedBy(id string) string { return signed(id, jwt.SigningMethodEdDSA, keyFromSeed(id)) }

func (i *issuer) expect(text string, accepted bool, fetches int) {
	i.Helper()
	// A caller who has given up must not spoil the fetch for the others.
	ctx, cancel := context.WithCancel(i.Context())
	cancel()
	if err := i.sets.Verify(ctx, "http://issuer.invalid/keys", text); (err == nil) != accepted || i.fetches != fetches {
		i.Errorf("got %v after %d fetches, want accepted = %t after %d", err, i.fetches, accepted, fetches)
	}
}

func TestKeysRotateWithFewFetches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := newIssuer(t)
		i.publish(published("old"))
		i.expect(signedBy("old"), true, 1)
		i.publish(published("new"))
		i.expect(signedBy("old"), true, 1)
		i.expect(signedBy("new"), false, 1)
		time.Sleep(time.Minute)
		i.expect(signedBy("new"), true, 2)
		i.expect(signedBy("old"), false, 2)

		i.publish()
		time.Sleep(13 * time.Hour)
		i.expect(signedBy("new"), false, 3)
	})
}

func TestAFailedFetchKeepsTheKnownKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i := newIssuer(t)
		i.publish(published("a"))
		i.expect(signedBy("a"), true, 1)
		i.publish(published("b"))
		for n, answer := range []struct {
			status int
			body   string
		}{{500, i.body}, {200, "<html>"}, {200, strings.Repeat(" ", 1<<20) + i.body}} {
			i.status, i.body = answer.status, answer.body
			time.Sleep(time.Minute)
			i.expect(signedBy("b"), false, n+2)
			i.expect(signedBy("a"), true, n+2)
		}
	})
}

func TestOnlyAPublicKeyMeantForTheAlgorithmVerifies(t *testing.T) {
	forEncryption, forRSA := published("encryption"), published("rsa")
	forEncryption.Use, forRSA.Algorithm = "enc", "RS256"
	i := newIssuer(t)
	i.publish(published("a"), forEncryption, forRSA, jose.JSONWebKey{KeyID: "shared", Key: []byte("secret")})
	i.expect(signedBy("a"), true, 1)
	for _, text := range []string{
		signedBy("encryption"), signedBy("rsa"), signedBy("shared"),
		signed("a", jwt.SigningMethodEdDSA, keyFromSeed("b")),
		signed("shared", jwt.SigningMethodHS256, []byte("secret")),
		signed("a", jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
	} {
		i.expect(text, false, 1)
	}
}

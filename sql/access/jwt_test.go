package access_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/varodb/varo/auth"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// signingKeys returns a new key for each algorithm: a secret or a crypto.Signer.
func signingKeys() map[string]any {
	secret, rsaKey := []byte(rand.Text()), must(rsa.GenerateKey(rand.Reader, 2048))
	return map[string]any{
		"HS256": secret, "HS384": secret, "HS512": secret,
		"RS256": rsaKey, "RS384": rsaKey, "RS512": rsaKey, "PS256": rsaKey, "PS384": rsaKey, "PS512": rsaKey,
		"ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"ES384": must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"ES512": must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
		"EdDSA": ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize]),
	}
}

// keyTexts returns the texts that KEY and ISSUER KEY take.
func keyTexts(key any) (public, private string) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return string(key.([]byte)), string(key.([]byte))
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(signer.Public()))})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
}

func TestATokenNeedsTheKeyAndTheAlgorithmOfItsMethod(t *testing.T) {
	w, keys, otherKeys, claims := newWorld(t, ""), signingKeys(), signingKeys(), jwt.MapClaims{"ac": "sso"}
	for algorithm, key := range keys {
		public, private := keyTexts(key)
		w.root.run(fmt.Sprintf(`DEFINE ACCESS OVERWRITE sso ON DATABASE TYPE JWT ALGORITHM %[1]s KEY %[2]q;
			DEFINE ACCESS OVERWRITE account ON DATABASE TYPE RECORD SIGNIN (user:ada) WITH JWT ALGORITHM %[1]s KEY %[2]q WITH ISSUER KEY %[3]q`,
			algorithm, public, private))
		method := jwt.GetSigningMethod(algorithm)
		w.holderOf(w.mint(method, key, claims)).run("INFO FOR DATABASE")
		w.holderOf(w.signedIn(ada).token.Str()).gets("$auth", "user:ada")

		wrong := []string{w.mint(method, otherKeys[algorithm], claims), w.mint(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, claims)}
		for other, key := range keys {
			if other == algorithm {
				continue
			}
			if strings.HasPrefix(other, "HS") {
				key = []byte(public)
			}
			wrong = append(wrong, w.mint(jwt.GetSigningMethod(other), key, claims))
		}
		for _, token := range wrong {
			w.fails(w.stranger().authenticate(token), refused)
		}
		if shown := w.root.run("[INFO FOR DATABASE, INFO FOR DATABASE STRUCTURE]").String(); strings.Contains(shown, strings.Split(private, "\n")[0]) {
			t.Errorf("INFO shows the private key of %s", algorithm)
		}
	}
}

func TestClaimsDecideTheLevelAndTheRoles(t *testing.T) {
	w := newWorld(t, `DEFINE ACCESS sso ON DATABASE TYPE JWT ALGORITHM HS256 KEY 'database' AUTHENTICATE { IF $token.aud = 'other' { THROW 'not for us' }; $token.verdict };
		DEFINE ACCESS sso ON NAMESPACE TYPE JWT ALGORITHM HS256 KEY 'namespace';
		DEFINE ACCESS sso ON ROOT TYPE JWT ALGORITHM HS256 KEY 'root'`)
	now := time.Now()
	for _, test := range []struct {
		key    string
		claims jwt.MapClaims
		want   string
	}{
		{"database", jwt.MapClaims{}, "database [VIEWER]"},
		{"database", jwt.MapClaims{"RL": []string{"Editor", "owner"}}, "database [EDITOR OWNER]"},
		{"database", jwt.MapClaims{"rl": []string{}}, "database []"},
		{"database", jwt.MapClaims{"db": nil, "https://surrealdb.com/database": "test", "https://surrealdb.com/rl": []string{"Owner"}}, "database [OWNER]"},
		{"namespace", jwt.MapClaims{"db": nil}, "namespace [VIEWER]"},
		{"root", jwt.MapClaims{"ns": nil, "db": nil}, "root [VIEWER]"},
		{"database", jwt.MapClaims{"db": nil}, refused},
		{"database", jwt.MapClaims{"ns": nil, "db": nil}, refused},
		{"database", jwt.MapClaims{"db": "other"}, refused},
		{"database", jwt.MapClaims{"ac": "other"}, refused},
		{"database", jwt.MapClaims{"id": "user:ada"}, refused},
		{"database", jwt.MapClaims{"rl": "Owner"}, refused},
		{"database", jwt.MapClaims{"rl": []string{"Admin"}}, "Admin"},
		{"database", jwt.MapClaims{"aud": "other"}, "not for us"},
		{"database", jwt.MapClaims{"verdict": false}, refused},
		{"database", jwt.MapClaims{"nbf": now.Add(time.Hour).Unix()}, refused},
		{"database", jwt.MapClaims{"exp": now.Add(-time.Minute).Unix()}, "token has expired"},
		{"wrong", jwt.MapClaims{"exp": now.Add(-time.Minute).Unix()}, refused},
	} {
		if test.claims["ac"] == nil {
			test.claims["ac"] = "sso"
		}
		c := w.stranger()
		err := c.authenticate(w.mint(jwt.SigningMethodHS256, []byte(test.key), test.claims))
		if got := fmt.Sprintf("%v %v %v", c.Identity().Level, c.Identity().Roles, err); !strings.Contains(got, test.want) || (err == nil) == c.Identity().IsAnonymous() {
			t.Errorf("%v with the key %s: got %s, want %s", test.claims, test.key, got, test.want)
		}
	}
}

func TestAKeySetIsFetchedOnlyFromAnAllowedAddress(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	var fetches atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		_, _ = w.Write(must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: "first"}}})))
	}))
	defer issuer.Close()
	schema := fmt.Sprintf("DEFINE ACCESS sso ON DATABASE TYPE JWT URL %[1]q; DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (user:ada) WITH JWT URL %[1]q", issuer.URL)

	w := newWorld(t, schema)
	token := w.mint(jwt.SigningMethodES256, key, jwt.MapClaims{"ac": "sso"})
	if w.fails(w.stranger().authenticate(token), refused); fetches.Load() != 0 {
		t.Error("the key set was fetched although the network is denied")
	}

	w = newWorld(t, schema, func(c *auth.Capabilities) { c.Network.Allow = []string{issuer.Listener.Addr().String()} })
	w.holderOf(token).run("INFO FOR DATABASE")
	w.holderOf(w.mint(jwt.SigningMethodES256, key, jwt.MapClaims{"ac": "account", "id": "user:bo"})).gets("$auth", "user:bo")
	w.fails(w.stranger().signIn(ada), "no ISSUER key")
	if fetches.Load() != 1 {
		t.Errorf("the key set was fetched %d times, want once", fetches.Load())
	}
}

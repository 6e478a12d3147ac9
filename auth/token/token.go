// Package token signs and verifies JSON Web Tokens. The verifier's own
// definition, never the token, decides which kind of key checks a signature.
package token

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/varodb/varo/sql/value"
)

// MaxBytes is the length of the longest token that is read.
const MaxBytes = 64 << 10

// The ways in which a token is refused.
var (
	ErrMalformed = errors.New("the token is not a JWT")
	ErrExpired   = errors.New("the token has expired")
	ErrInvalid   = errors.New("the token is not valid")
)

// Key is an algorithm, such as HS512 or EDDSA, with a secret or a key in PEM form.
type Key struct{ Algorithm, Material string }

func (k Key) method() (jwt.SigningMethod, error) {
	if k.Algorithm == "EDDSA" {
		return jwt.SigningMethodEdDSA, nil
	}
	if method := jwt.GetSigningMethod(k.Algorithm); method != nil && method != jwt.SigningMethodNone {
		return method, nil
	}
	return nil, fmt.Errorf("%s is not a signing algorithm", k.Algorithm)
}

// pem returns the key without the indentation that it has inside a statement.
func (k Key) pem() (text []byte) {
	for line := range strings.Lines(k.Material) {
		text = append(append(text, strings.TrimSpace(line)...), '\n')
	}
	return text
}

func (k Key) private() (any, error) {
	switch k.Algorithm[:2] {
	case "HS":
		return []byte(k.Material), nil
	case "ES":
		return jwt.ParseECPrivateKeyFromPEM(k.pem())
	case "ED":
		return jwt.ParseEdPrivateKeyFromPEM(k.pem())
	}
	return jwt.ParseRSAPrivateKeyFromPEM(k.pem())
}

func (k Key) public() (any, error) {
	switch k.Algorithm[:2] {
	case "HS":
		return []byte(k.Material), nil
	case "ES":
		return jwt.ParseECPublicKeyFromPEM(k.pem())
	case "ED":
		return jwt.ParseEdPublicKeyFromPEM(k.pem())
	}
	return jwt.ParseRSAPublicKeyFromPEM(k.pem())
}

// Sign returns a token that holds claims.
func (k Key) Sign(claims value.Fields) (string, error) {
	method, err := k.method()
	if err != nil {
		return "", err
	}
	key, err := k.private()
	if err != nil {
		return "", fmt.Errorf("read the issuer's key: %w", err)
	}
	payload := jwt.MapClaims{}
	for _, claim := range claims {
		payload[claim.Name] = json.RawMessage(value.AppendJSON(nil, claim.Value))
	}
	return jwt.NewWithClaims(method, payload).SignedString(key)
}

// Verify checks a token's signature and its time of validity.
func (k Key) Verify(text string) error {
	method, err := k.method()
	if err != nil {
		return err
	}
	return verify(text, func(*jwt.Token) (any, error) { return k.public() }, method.Alg())
}

func verify(text string, key jwt.Keyfunc, algorithms ...string) error {
	_, err := jwt.Parse(text, key, jwt.WithValidMethods(algorithms))
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jwt.ErrTokenExpired):
		return ErrExpired
	}
	return fmt.Errorf("%w: %w", ErrInvalid, err)
}

// MayHaveExpired reports whether a token that was valid needs verifying again.
func MayHaveExpired(claims value.Value) bool {
	expiry, limited := claims.Lookup("exp")
	return limited && (!expiry.IsNumber() || float64(time.Now().Unix()+1) >= expiry.AsFloat())
}

// Claims returns what a token says, unverified, to find the key that verifies it.
func Claims(text string) (value.Value, error) {
	if len(text) > MaxBytes {
		return value.None, ErrMalformed
	}
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser(jwt.WithJSONNumber()).ParseUnverified(text, claims); err != nil {
		return value.None, ErrMalformed
	}
	return fromJSON(map[string]any(claims)), nil
}

func fromJSON(decoded any) value.Value {
	switch v := decoded.(type) {
	case bool:
		return value.Bool(v)
	case string:
		return value.String(v)
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return value.Int(n)
		}
		f, _ := v.Float64() // Out of range, it is an infinity.
		return value.Float(f)
	case []any:
		items := make([]value.Value, len(v))
		for i, item := range v {
			items[i] = fromJSON(item)
		}
		return value.Array(items)
	case map[string]any:
		fields := make([]value.Field, 0, len(v))
		for name, field := range v {
			fields = append(fields, value.Field{Name: name, Value: fromJSON(field)})
		}
		return value.ObjectOf(fields...)
	}
	return value.Null
}

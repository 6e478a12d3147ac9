package builtin

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/varodb/varo/sql/builtin/password"
	"github.com/varodb/varo/sql/value"
)

// Digests.
func init() {
	for _, d := range []struct {
		name, title, start string
		create             func() hash.Hash
	}{
		{"md5", "MD5", "90015098", md5.New},
		{"sha1", "SHA-1", "a9993e36", sha1.New},
		{"sha256", "SHA-256", "ba7816bf", sha256.New},
		{"sha512", "SHA-512", "ddaf35a1", sha512.New},
		{"blake3", "BLAKE3", "6437b3ac", func() hash.Hash { return blake3.New() }},
	} {
		declare("crypto::"+d.name+"(text string) string", "The "+d.title+" digest in hexadecimal.",
			"('abc').slice(0, 8) => '"+d.start+"'", func(_ Env, a []value.Value) (value.Value, error) {
				digest := d.create()
				_, err := io.WriteString(digest, a[0].Str())
				return value.String(hex.EncodeToString(digest.Sum(nil))), err
			})
	}
	declare("crypto::joaat(text string) int", "Jenkins's one-at-a-time hash, of 32 bits.",
		"('a') => 3392050242", func(_ Env, a []value.Value) (value.Value, error) {
			var h uint32
			for _, b := range []byte(a[0].Str()) {
				h += uint32(b)
				h += h << 10
				h ^= h >> 6
			}
			h += h << 3
			h ^= h >> 11
			return value.Int(int64(h + h<<15)), nil
		})
}

// Password hashes.
func init() {
	for _, s := range []struct {
		name, doc, prefix string
		scheme            password.Scheme
	}{
		{"argon2", "Argon2id", "$argon2id$", password.Argon2},
		{"bcrypt", "bcrypt, which reads only the first 72 bytes", "$2b$12$", password.Bcrypt},
		{"pbkdf2", "PBKDF2 and SHA-256", "$pbkdf2-sha256$", password.PBKDF2},
		{"scrypt", "scrypt", "$scrypt$", password.Scrypt},
	} {
		generate := "crypto::" + s.name + "::generate"
		declare(generate+"(password string) string", "A salted hash made with "+s.doc+".",
			"('secret').starts_with('"+s.prefix+"') => true", func(env Env, a []value.Value) (value.Value, error) {
				hash, err := s.scheme.Hash(env.Context(), a[0].Str())
				return value.String(hash), err
			}).volatile()
		declare("crypto::"+s.name+"::compare(hash string, password string) bool", "Whether the hash was made from the password. A malformed or too costly hash matches nothing.",
			"("+generate+"('secret'), 'secret') => true", func(env Env, a []value.Value) (value.Value, error) {
				matches, err := s.scheme.Verify(env.Context(), a[0].Str(), a[1].Str())
				return value.Bool(matches), err
			})
	}
}

// Encodings.
func init() {
	declare("encoding::base64::encode(bytes bytes, padded? bool) string", "The bytes in Base64, without padding unless asked.",
		"(<bytes> 'hi', true) => 'aGk='", func(_ Env, a []value.Value) (value.Value, error) {
			encoding := base64.RawStdEncoding
			if len(a) > 1 && a[1].Bool() {
				encoding = base64.StdEncoding
			}
			return value.String(encoding.EncodeToString(a[0].Bytes())), nil
		})
	declare("encoding::base64::decode(text string) bytes", "The bytes of Base64 text, padded or not.",
		`('aGk') => b"6869"`, func(_ Env, a []value.Value) (value.Value, error) {
			text := strings.TrimSuffix(strings.TrimSuffix(a[0].Str(), "="), "=")
			decoded, err := base64.RawStdEncoding.Strict().DecodeString(text)
			if err != nil {
				return value.None, invalid("%v", err)
			}
			return value.Bytes(decoded), nil
		})
	declare("encoding::cbor::encode(value any) bytes", "The value in the protocol's CBOR.",
		`([1, 'a']) => b"82016161"`, func(_ Env, a []value.Value) (value.Value, error) { return encodeCBOR(a[0]) })
	declare("encoding::cbor::decode(bytes bytes) any", "The value that CBOR bytes hold.",
		`(b"82016161") => [1, 'a']`, func(_ Env, a []value.Value) (value.Value, error) {
			v, err := value.DecodeCBOR(a[0].Bytes())
			if err != nil {
				return value.None, invalid("%v", err)
			}
			return v, nil
		})
}

func encodeCBOR(v value.Value) (value.Value, error) {
	encoded, err := value.AppendCBOR(nil, v)
	return value.Bytes(encoded), err
}

// Package password makes and checks the password hashes of crypto::, in the
// text forms that SurrealDB stores.
//
// A hash can come from a user, so what it may cost to check is limited, and
// only a few hashes are computed at once.
package password

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/scrypt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/budget"
)

// Scheme is a way to hash passwords.
type Scheme struct {
	hash   func(password string) (string, error)
	verify func(hash, password string) error
}

// The schemes.
var (
	Argon2 = Scheme{auth.HashPassword, auth.VerifyPassword}
	Bcrypt = Scheme{hashBcrypt, verifyBcrypt}
	PBKDF2 = phc("$pbkdf2-sha256$i=600000,l=32", derivePBKDF2)
	Scrypt = phc("$scrypt$ln=17,r=8,p=1", deriveScrypt)
)

const (
	bcryptCost, maxBcryptCost = 12, 16
	bcryptBytes               = 72

	maxRounds      = 5_000_000 // Of PBKDF2.
	maxScryptBytes = 256 << 20
	maxScryptLanes = 16

	saltBytes, digestBytes         = 16, 32
	minDigestBytes, maxDigestBytes = 10, 64
)

var (
	turns = make(chan struct{}, min(4, max(1, runtime.GOMAXPROCS(0)/2)))

	errSettings = errors.New("the hash's settings are not supported")
)

func inTurn(ctx context.Context, work func() error) error {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Hash returns a salted hash of the password.
func (s Scheme) Hash(ctx context.Context, password string) (hash string, err error) {
	err = inTurn(ctx, func() error {
		hash, err = s.hash(password)
		return err
	})
	return hash, err
}

// Verify reports whether the hash was made from the password. It fails only
// when the context ends, or the hash does not fit in memory.
func (s Scheme) Verify(ctx context.Context, hash, password string) (matches bool, err error) {
	err = inTurn(ctx, func() error {
		err := s.verify(hash, password)
		if matches = err == nil; errors.Is(err, budget.ErrTooLarge) || errors.Is(err, budget.ErrBusy) {
			return err
		}
		return nil
	})
	return matches, err
}

func bcryptInput(password string) []byte { return []byte(password[:min(len(password), bcryptBytes)]) }

func hashBcrypt(password string) (string, error) {
	hash, err := bcrypt.GenerateFromPassword(bcryptInput(password), bcryptCost)
	// The two versions differ only for inputs past 255 bytes.
	return strings.Replace(string(hash), "$2a$", "$2b$", 1), err
}

func verifyBcrypt(hash, password string) error {
	if cost, err := bcrypt.Cost([]byte(hash)); err != nil || cost > maxBcryptCost {
		return errSettings
	}
	return bcrypt.CompareHashAndPassword([]byte(hash), bcryptInput(password))
}

// phc returns a scheme whose hashes read $name$parameters$salt$digest, of
// which the first two are the settings.
func phc(settings string, derive func(settings, password string, salt []byte, size int) ([]byte, error)) Scheme {
	encoding := base64.RawStdEncoding
	return Scheme{
		hash: func(password string) (string, error) {
			salt := make([]byte, saltBytes)
			if _, err := rand.Read(salt); err != nil {
				return "", err
			}
			digest, err := derive(settings, password, salt, digestBytes)
			return settings + "$" + encoding.EncodeToString(salt) + "$" + encoding.EncodeToString(digest), err
		},
		verify: func(hash, password string) error {
			parts := strings.SplitN(hash, "$", 5)
			if len(parts) != 5 {
				return errSettings
			}
			salt, saltErr := encoding.DecodeString(parts[3])
			want, digestErr := encoding.DecodeString(parts[4])
			if saltErr != nil || digestErr != nil || len(want) < minDigestBytes || len(want) > maxDigestBytes {
				return errSettings
			}
			digest, err := derive(strings.Join(parts[:3], "$"), password, salt, len(want))
			if err == nil && subtle.ConstantTimeCompare(digest, want) != 1 {
				return auth.ErrWrongPassword
			}
			return err
		},
	}
}

func derivePBKDF2(settings, password string, salt []byte, size int) ([]byte, error) {
	var bits, rounds int
	if _, err := fmt.Sscanf(settings, "$pbkdf2-sha%d$i=%d", &bits, &rounds); err != nil || rounds < 1 || rounds > maxRounds {
		return nil, errSettings
	}
	switch bits {
	case 256:
		return pbkdf2.Key(sha256.New, password, salt, rounds, size)
	case 512:
		return pbkdf2.Key(sha512.New, password, salt, rounds, size)
	}
	return nil, errSettings
}

func deriveScrypt(settings, password string, salt []byte, size int) ([]byte, error) {
	const blockBytes = 128
	var logBlocks, width, lanes uint8
	_, err := fmt.Sscanf(settings, "$scrypt$ln=%d,r=%d,p=%d", &logBlocks, &width, &lanes)
	if err != nil || width == 0 || int(width) > maxScryptBytes/blockBytes>>logBlocks || lanes == 0 || lanes > maxScryptLanes {
		return nil, errSettings
	}
	var digest []byte
	refusal := auth.WithHashMemory(blockBytes*int64(width)<<logBlocks, func() {
		digest, err = scrypt.Key([]byte(password), salt, 1<<logBlocks, int(width), int(lanes), size)
	})
	return digest, errors.Join(refusal, err)
}

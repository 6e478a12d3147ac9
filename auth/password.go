package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/argon2"

	"github.com/varodb/varo/kv/budget"
)

// VerifyPassword's errors.
var (
	ErrWrongPassword = errors.New("the password does not match")
	ErrBadHash       = errors.New("the password hash is not an Argon2 hash within the supported limits")
)

// A hash can come from a user, so what it may cost to check is limited.
const (
	maxHashKiB    = 256 << 10
	maxHashPasses = 16
	saltBytes     = 16
	digestBytes   = 32
)

// hashing admits a few hashes at a time: each takes 19 MiB and a core, and a
// flood of sign-ins must leave both for queries.
var hashing = make(chan struct{}, min(4, max(1, runtime.GOMAXPROCS(0)/2)))

var hashMemory atomic.Pointer[budget.Pool]

// LimitHashing makes all the password hashes of the process fit in pool together.
func LimitHashing(pool *budget.Pool) { hashMemory.Store(pool) }

// WithHashMemory runs work, a hash that needs bytes, once there is room for it.
func WithHashMemory(bytes int64, work func()) error {
	if pool := hashMemory.Load(); pool != nil {
		account := pool.Account()
		defer account.Close()
		if err := account.Await(context.Background(), bytes); err != nil {
			return err
		}
	}
	work()
	return nil
}

var hashEncoding = base64.RawStdEncoding

// passwordHash is a parsed PHC string.
type passwordHash struct {
	variant           string
	memoryKiB, passes uint32
	threads           uint8
	salt, digest      []byte
}

// HashPassword returns a salted Argon2id hash in PHC form.
func HashPassword(password string) (string, error) {
	h := passwordHash{variant: "argon2id", memoryKiB: 19456, passes: 2, threads: 1, salt: make([]byte, saltBytes)}
	if _, err := rand.Read(h.salt); err != nil {
		return "", fmt.Errorf("make a salt: %w", err)
	}
	digest, err := h.derive(password, digestBytes)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("$%s$v=%d$m=%d,t=%d,p=%d$%s$%s", h.variant, argon2.Version, h.memoryKiB, h.passes, h.threads,
		hashEncoding.EncodeToString(h.salt), hashEncoding.EncodeToString(digest)), nil
}

// VerifyPassword returns nil if hash was made from password.
func VerifyPassword(hash, password string) error {
	h, err := parseHash(hash)
	if err != nil {
		return err
	}
	receipt := verified.receipt(hash, password)
	if verified.has(receipt) {
		return nil
	}
	digest, err := h.derive(password, len(h.digest))
	if err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(digest, h.digest) != 1 {
		return ErrWrongPassword
	}
	verified.add(receipt)
	return nil
}

func (h *passwordHash) derive(password string, size int) (digest []byte, err error) {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	derive := argon2.IDKey
	if h.variant == "argon2i" {
		derive = argon2.Key
	}
	err = WithHashMemory(int64(h.memoryKiB)<<10, func() {
		digest = derive([]byte(password), h.salt, h.passes, h.memoryKiB, h.threads, uint32(size))
	})
	return digest, err
}

func parseHash(text string) (*passwordHash, error) {
	parts := strings.Split(text, "$")
	if len(parts) != 6 || parts[0] != "" || (parts[1] != "argon2id" && parts[1] != "argon2i") || parts[2] != "v=19" {
		return nil, ErrBadHash
	}
	h := &passwordHash{variant: parts[1]}
	_, costErr := fmt.Sscanf(parts[3], "m=%d,t=%d,p=%d", &h.memoryKiB, &h.passes, &h.threads)
	var saltErr, digestErr error
	h.salt, saltErr = hashEncoding.DecodeString(parts[4])
	h.digest, digestErr = hashEncoding.DecodeString(parts[5])
	if errors.Join(costErr, saltErr, digestErr) != nil || h.memoryKiB > maxHashKiB ||
		h.passes < 1 || h.passes > maxHashPasses || h.threads < 1 || len(h.digest) < 4 || len(h.digest) > 1024 {
		return nil, ErrBadHash
	}
	return h, nil
}

// verified remembers passwords that matched their hash, because HTTP Basic sends
// one with every request and a pool sends one for every connection. Guessing
// gains nothing, since a wrong password always pays for a full hash, and a new
// password has a new hash.
var verified receipts

const maxReceipts = 1024

// receipts is a bounded set of digests under a key that lives only in memory.
type receipts struct {
	mu  sync.Mutex // Guards set.
	set map[[sha256.Size]byte]struct{}
}

var receiptKey = sync.OnceValue(func() []byte { return []byte(rand.Text()) })

func (*receipts) receipt(hash, password string) [sha256.Size]byte {
	mac := hmac.New(sha256.New, receiptKey())
	mac.Write(fmt.Appendf(nil, "%d:%s%s", len(hash), hash, password))
	return [sha256.Size]byte(mac.Sum(nil))
}

func (r *receipts) has(receipt [sha256.Size]byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, found := r.set[receipt]
	return found
}

func (r *receipts) add(receipt [sha256.Size]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.set == nil || len(r.set) >= maxReceipts {
		r.set = make(map[[sha256.Size]byte]struct{})
	}
	r.set[receipt] = struct{}{}
}

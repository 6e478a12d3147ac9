package token

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

const (
	keySetLifetime = 12 * time.Hour
	// keySetCooldown spaces the fetches that tokens with unknown key ids can cause.
	keySetCooldown = 30 * time.Second
	keySetTimeout  = 5 * time.Second
	maxKeySetBytes = 1 << 20
)

// A published key is public, so it must never serve as an HMAC secret.
var publicKeyAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// KeySets verifies tokens against keys published as JWKS, which it caches.
type KeySets struct {
	Client *http.Client
	byURL  sync.Map // URL to *keySet.
}

type keySet struct {
	mu             sync.Mutex // Guards the rest, and lets one fetch run at a time.
	keys           jose.JSONWebKeySet
	fetched, tried time.Time
}

// Verify checks a token against the key with its key id at url.
func (s *KeySets) Verify(ctx context.Context, url, text string) error {
	cached, _ := s.byURL.LoadOrStore(url, &keySet{})
	return verify(text, func(token *jwt.Token) (any, error) {
		id, _ := token.Header["kid"].(string)
		keys, err := cached.(*keySet).find(ctx, s.Client, url, id)
		for _, key := range keys {
			if (key.Use == "" || key.Use == "sig") && (key.Algorithm == "" || key.Algorithm == token.Method.Alg()) {
				return key.Public().Key, nil
			}
		}
		return nil, errors.Join(fmt.Errorf("no signing key has the id %q", id), err)
	}, publicKeyAlgorithms...)
}

func (s *keySet) find(ctx context.Context, client *http.Client, url, id string) (keys []jose.JSONWebKey, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.fetched) > keySetLifetime {
		s.keys.Keys = nil
	}
	if len(s.keys.Key(id)) == 0 && time.Since(s.tried) > keySetCooldown {
		s.tried = time.Now()
		// One caller who gives up must not start the cooldown for all the others.
		err = s.fetch(context.WithoutCancel(ctx), client, url)
	}
	return s.keys.Key(id), err
}

func (s *keySet) fetch(ctx context.Context, client *http.Client, url string) error {
	ctx, cancel := context.WithTimeout(ctx, keySetTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("fetch the key set: %s", response.Status)
	}
	var published struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxKeySetBytes)).Decode(&published); err != nil {
		return fmt.Errorf("read the key set: %w", err)
	}
	s.keys.Keys, s.fetched = nil, time.Now()
	for _, text := range published.Keys {
		// RFC 7517 asks that keys of an unknown type be passed over.
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(text) == nil {
			s.keys.Keys = append(s.keys.Keys, key)
		}
	}
	return nil
}

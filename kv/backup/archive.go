// Package backup copies every durable commit of a store to an archive, and
// rebuilds the store as it was at any archived moment.
//
// A running server reads its commits back from the log's files and uploads them
// as segments, so writers never wait for the archive and the backlog is on disk.
// Now and then it uploads the backend's new files as a base. A restore is a base
// and the segments after it. No object is ever overwritten, which is what keeps
// two servers apart. docs/backup.md gives the objects and their bytes.
package backup

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/varodb/varo/kv/backup/objects"
)

// Callers branch on these with errors.Is.
var (
	ErrDamaged  = errors.New("the archive is damaged")
	ErrGap      = errors.New("the archive has a gap")
	ErrKey      = errors.New("the key does not fit the archive")
	ErrConflict = errors.New("the archive belongs to another server")
	ErrNotEmpty = errors.New("the store is not empty")
	ErrNoBackup = errors.New("the archive holds no backup")
)

const (
	magic         = "VARO"
	formatVersion = 1
	// An object's header is the magic, the version, and 1 if it is encrypted.
	headerBytes = len(magic) + 2
	saltBytes   = 24
	minKeyBytes = 32
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Archive is the backups of one store. It is safe for concurrent use.
type Archive struct {
	url      string
	objects  objects.Store
	key      []byte // Nil without encryption.
	encoder  *zstd.Encoder
	decoder  *zstd.Decoder
	uploaded atomic.Int64
}

// OpenArchive returns the archive at file://DIR or s3://BUCKET/PREFIX, without
// reaching it. keyFile is empty for an archive that is not encrypted.
func OpenArchive(url, keyFile string) (a *Archive, err error) {
	a = &Archive{url: url}
	if a.objects, err = objects.Open(url); err != nil {
		return nil, err
	}
	if keyFile != "" {
		if a.key, err = os.ReadFile(keyFile); err != nil {
			return nil, fmt.Errorf("read the archive's key: %w", err)
		}
		if a.key = bytes.TrimRight(a.key, "\r\n"); len(a.key) < minKeyBytes {
			return nil, fmt.Errorf("%s must hold at least %d bytes, such as those of openssl rand -hex 32", keyFile, minKeyBytes)
		}
	}
	a.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2),
		zstd.WithWindowSize(512<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	if err != nil {
		return nil, err
	}
	a.decoder, err = zstd.NewReader(nil)
	return a, err
}

// buffer is the memory of one worker: an object's contents and its stored form.
type buffer struct{ plain, sealed []byte }

// create stores b.plain under a name that must be free.
func (a *Archive) create(ctx context.Context, name string, b *buffer) error {
	if err := a.seal(name, b); err != nil {
		return err
	}
	if err := a.objects.Create(ctx, name, b.sealed); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	a.uploaded.Add(int64(len(b.sealed)))
	return nil
}

// read puts an object's contents in b.plain.
func (a *Archive) read(ctx context.Context, name string, b *buffer) (err error) {
	if b.sealed, err = a.objects.Read(ctx, name, b.sealed[:0]); err == nil {
		err = a.unseal(name, b)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

func (a *Archive) createJSON(ctx context.Context, name string, value any) error {
	plain, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return a.create(ctx, name, &buffer{plain: plain})
}

func (a *Archive) readJSON(ctx context.Context, name string, into any) error {
	var b buffer
	if err := a.read(ctx, name, &b); err != nil {
		return err
	}
	return json.Unmarshal(b.plain, into)
}

func (a *Archive) seal(name string, b *buffer) error {
	data := append(append(b.sealed[:0], magic...), formatVersion, 0)
	if a.key == nil {
		data = a.encoder.EncodeAll(b.plain, data)
	} else {
		const bodyAt = headerBytes + saltBytes
		data[headerBytes-1] = 1
		data = append(data, make([]byte, saltBytes)...)
		_, _ = rand.Read(data[headerBytes:]) // Documented never to fail.
		aead, nonce, err := a.cipher(name, data[headerBytes:])
		if err != nil {
			return err
		}
		data = a.encoder.EncodeAll(b.plain, data)
		data = aead.Seal(data[:bodyAt], nonce, data[bodyAt:], nil)
	}
	b.sealed = binary.LittleEndian.AppendUint32(data, checksum(name, data))
	return nil
}

func (a *Archive) unseal(name string, b *buffer) (err error) {
	end := len(b.sealed) - crc32.Size
	if end < headerBytes || checksum(name, b.sealed[:end]) != binary.LittleEndian.Uint32(b.sealed[end:]) {
		return fmt.Errorf("%w: checksum mismatch", ErrDamaged)
	}
	body := b.sealed[headerBytes:end]
	switch version, encrypted := b.sealed[len(magic)], b.sealed[headerBytes-1] == 1; {
	case version > formatVersion:
		return fmt.Errorf("it has format version %d, and this release reads up to version %d: upgrade Varo", version, formatVersion)
	case encrypted && a.key == nil:
		return fmt.Errorf("%w: it is encrypted, and no key file is given", ErrKey)
	case !encrypted && a.key != nil:
		return fmt.Errorf("%w: it is not encrypted", ErrKey)
	case encrypted && len(body) < saltBytes:
		return fmt.Errorf("%w: the object is cut short", ErrDamaged)
	case encrypted:
		aead, nonce, err := a.cipher(name, body[:saltBytes])
		if err != nil {
			return err
		}
		if body, err = aead.Open(body[saltBytes:saltBytes], nonce, body[saltBytes:], nil); err != nil {
			return fmt.Errorf("%w: it was encrypted with another key, or altered", ErrKey)
		}
	}
	if b.plain, err = a.decoder.DecodeAll(body, b.plain[:0]); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

// cipher derives a key for one object, so its nonce can be zero. The name is
// part of that key and of the checksum: no object passes for another.
func (a *Archive) cipher(name string, salt []byte) (aead cipher.AEAD, nonce []byte, err error) {
	key, err := hkdf.Key(sha256.New, a.key, salt, name, 32)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, nil, err
	}
	if aead, err = cipher.NewGCM(block); err != nil {
		return nil, nil, err
	}
	return aead, make([]byte, aead.NonceSize()), nil
}

func checksum(name string, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(name), castagnoli), castagnoli, data)
}

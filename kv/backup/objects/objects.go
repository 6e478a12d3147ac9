// Package objects keeps named blobs in a folder or an S3 bucket. An object
// appears whole or not at all, and is never overwritten.
package objects

import (
	"context"
	"errors"
	"strings"
)

// Store holds objects, whose names have the form folder/file. It is safe for
// concurrent use.
type Store interface {
	// Prepare makes a place that has never been used ready for objects.
	Prepare() error
	// Create returns once the object is durable, or fs.ErrExist if the name is taken.
	Create(ctx context.Context, name string, data []byte) error
	// Read appends an object to dst, or returns fs.ErrNotExist.
	Read(ctx context.Context, name string, dst []byte) ([]byte, error)
	// List returns, in order, the objects whose names begin with prefix and sort
	// after the given name. The prefix includes the folder.
	List(ctx context.Context, prefix, after string) ([]Object, error)
	// Delete succeeds also if there is no such object.
	Delete(ctx context.Context, name string) error
}

// Object is an entry of a listing.
type Object struct {
	Name string
	Size int64
}

// Open returns the store at file://DIR or s3://BUCKET/PREFIX, without reaching it.
func Open(url string) (Store, error) {
	switch scheme, rest, _ := strings.Cut(url, "://"); {
	case strings.Contains(rest, "?"):
		return nil, errors.New("an archive's URL takes no parameters")
	case scheme == "file" && rest != "":
		return folder(rest), nil
	case scheme == "s3" && rest != "":
		return openBucket(rest)
	}
	return nil, errors.New("an archive is file://DIR or s3://BUCKET/PREFIX")
}

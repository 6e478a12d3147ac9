package objects

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// requestTimeout ends a transfer that has stalled.
const requestTimeout = 2 * time.Minute

// bucket is a Store under a prefix of an S3 bucket.
type bucket struct {
	client       *minio.Core
	name, prefix string
}

func openBucket(location string) (Store, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if strings.ContainsAny(name, "@:") {
		return nil, errors.New("an archive's URL holds no keys or address: set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be http://HOST or https://HOST")
	}
	keys := credentials.NewChainCredentials(providers())
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", MaxRetries: 3,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, err
	}
	return &bucket{client, name, prefix}, nil
}

// providers asks for a role's keys only where the environment names their
// source, so the instance metadata address is never tried unasked.
func providers() []credentials.Provider {
	chain := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	source := cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"), os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
	if source != "" || strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false") {
		chain = append(chain, &credentials.IAM{})
	}
	return chain
}

// Prepare leaves it to the operator to create the bucket.
func (b *bucket) Prepare() error { return nil }

func (b *bucket) Create(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// With the sum given, the server checks the body and the client does not copy it.
	sum, options := sha256.Sum256(data), minio.PutObjectOptions{DisableContentSha256: true}
	options.SetMatchETagExcept("*")
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), "", hex.EncodeToString(sum[:]), options)
	return classify(err)
}

func (b *bucket) Read(ctx context.Context, name string, dst []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, _, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return dst, classify(err)
	}
	data := bytes.NewBuffer(dst)
	_, err = data.ReadFrom(body)
	return data.Bytes(), errors.Join(err, body.Close())
}

func (b *bucket) List(ctx context.Context, prefix, after string) (found []Object, err error) {
	options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true}
	if after != "" {
		options.StartAfter = b.prefix + after
	}
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return nil, classify(object.Err)
		}
		found = append(found, Object{strings.TrimPrefix(object.Key, b.prefix), object.Size})
	}
	return found, ctx.Err() // A cancelled listing just stops.
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return classify(b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{}))
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	switch minio.ToErrorResponse(err).Code {
	case minio.NoSuchKey:
		return fs.ErrNotExist
	case minio.PreconditionFailed:
		return fs.ErrExist
	}
	return fmt.Errorf("s3: %w", err)
}

package memory

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/varodb/varo/kv/local"
)

// PinFiles holds the checkpoint open, since the next one takes only its name.
func (b *backend) PinFiles() ([]local.File, func(), error) {
	file, err := os.Open(filepath.Join(b.dir, checkpointName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, func() {}, nil
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(file), nil }
	return []local.File{{Name: checkpointName, Size: info.Size(), Open: open}}, func() { _ = file.Close() }, nil
}

package bucket

import (
	"bytes"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/varodb/varo/kv/budget"
)

type memory struct {
	mu      sync.RWMutex          // Guards the fields below. A file's data never changes.
	files   map[string]memoryFile // Nil once the bucket is gone.
	account budget.Account
}

// fileOverheadBytes is what a file takes beside its key and data.
const fileOverheadBytes = 128

type memoryFile struct {
	data    []byte
	updated time.Time
}

func (f memoryFile) info(key string) Info { return Info{key, int64(len(f.data)), f.updated} }

func (m *memory) find(key string) (memoryFile, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	f, ok := m.files[key]
	if !ok {
		return f, fs.ErrNotExist
	}
	return f, nil
}

func (m *memory) read(key string) ([]byte, error) {
	f, err := m.find(key)
	return f.data, err
}

func (m *memory) stat(key string) (Info, error) {
	f, err := m.find(key)
	return f.info(key), err
}

func (m *memory) write(key string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files == nil {
		return fs.ErrNotExist
	}
	if err := m.resize(int64(len(key)+len(data)+fileOverheadBytes) - m.bytesOf(key)); err != nil {
		return err
	}
	m.files[strings.Clone(key)] = memoryFile{bytes.Clone(data), time.Now()}
	return nil
}

func (m *memory) move(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, ok := m.files[from]
	if !ok {
		return fs.ErrNotExist
	}
	if from == to {
		return nil
	}
	if err := m.resize(int64(len(to)-len(from)) - m.bytesOf(to)); err != nil {
		return err
	}
	delete(m.files, from)
	m.files[strings.Clone(to)] = f
	return nil
}

func (m *memory) remove(key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.resize(-m.bytesOf(key))
	delete(m.files, key)
	return err
}

func (m *memory) discard() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files = nil
	m.account.Close()
}

func (m *memory) bytesOf(key string) int64 {
	if f, ok := m.files[key]; ok {
		return int64(len(key) + len(f.data) + fileOverheadBytes)
	}
	return 0
}

func (m *memory) resize(growth int64) error {
	if growth > 0 {
		return m.account.Take(growth)
	}
	m.account.ShrinkTo(m.account.Held() + growth)
	return nil
}

func (m *memory) list() ([]Info, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	files := make([]Info, 0, len(m.files))
	for key, f := range m.files {
		files = append(files, f.info(key))
	}
	return files, nil
}

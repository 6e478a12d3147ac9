package bucket

import (
	"bytes"
	"io/fs"
	"sync"
	"time"
)

type memory struct {
	mu    sync.RWMutex // Guards files. A file's data never changes.
	files map[string]memoryFile
}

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
	f := memoryFile{bytes.Clone(data), time.Now()}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[key] = f
	return nil
}

func (m *memory) move(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	f, ok := m.files[from]
	if !ok {
		return fs.ErrNotExist
	}
	delete(m.files, from)
	m.files[to] = f
	return nil
}

func (m *memory) remove(key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.files, key)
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

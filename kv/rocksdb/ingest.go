//go:build rocksdb

package rocksdb

import (
	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv/local"
)

type tableWriter struct{ sst *grocksdb.SSTFileWriter }

func (b *backend) CreateTable(path string) (local.TableWriter, error) {
	env := grocksdb.NewDefaultEnvOptions()
	defer env.Destroy()
	w := tableWriter{grocksdb.NewSSTFileWriter(env, b.options)}
	if err := w.sst.Open(path); err != nil {
		w.Close()
		return nil, classify(err)
	}
	return w, nil
}

func (w tableWriter) Clear(span local.Span) error {
	return classify(w.sst.DeleteRange(span.Start, span.End))
}

func (w tableWriter) Set(key, value []byte) error {
	if value == nil {
		return classify(w.sst.Delete(key))
	}
	return classify(w.sst.Put(key, value))
}

func (w tableWriter) Finish() error { return classify(w.sst.Finish()) }

func (w tableWriter) Close() { w.sst.Destroy() }

// Ingest is one edit of RocksDB's manifest, so a crash keeps all files or none.
func (b *backend) Ingest(paths []string) error {
	options := grocksdb.NewDefaultIngestExternalFileOptions()
	defer options.Destroy()
	options.SetMoveFiles(true)
	defer b.demoteSoon()
	return classify(b.db.IngestExternalFile(paths, options))
}

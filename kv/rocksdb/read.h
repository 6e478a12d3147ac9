// Reads that take one cgo call where grocksdb takes several for each row.

#include <stdbool.h>
#include <stddef.h>

#include "rocksdb/c.h"

// varo_reader reads one snapshot.
typedef struct {
  rocksdb_t* db;
  rocksdb_column_family_handle_t* family;
  const rocksdb_snapshot_t* snapshot;
  rocksdb_readoptions_t* options;
} varo_reader;

// varo_result describes what a read put in the caller's buffer. If needed is
// not 0, the buffer was too small and the read must be repeated with that size.
typedef struct {
  size_t count;
  size_t needed;
  bool more;
  char* error;
} varo_result;

#define VARO_ABSENT ((size_t)-1)

// varo_get reads count keys, which lie end to end in keys. sizes holds their
// lengths and receives those of the values, or VARO_ABSENT. The values go end to
// end in buffer.
varo_result varo_get(varo_reader reader, const char* keys, size_t* sizes, size_t count, char* buffer, size_t capacity);

// varo_scan copies up to limit entries, stopping once they reach full bytes.
// bounds is the start key followed by the end key. sizes receives the length of
// each key and each value.
varo_result varo_scan(varo_reader reader, const char* bounds, size_t start_size, size_t end_size, bool reverse,
                      size_t limit, size_t full, size_t* sizes, char* buffer, size_t capacity);

// A file system for RocksDB that reads the cold tier's tables through Go.

#include <stddef.h>
#include <stdint.h>

#include "rocksdb/c.h"

#ifdef __cplusplus
extern "C" {
#endif

// varo_cold_install gives options an environment that passes the files in dir to
// the Go handle cache. It is destroyed after all that was made from options.
void* varo_cold_install(rocksdb_options_t* options, const char* dir, uintptr_t cache);
void varo_cold_destroy(void* env);

// varo_cold_read reads the cold volume itself. It returns the number of bytes,
// which is short only at the end of the file, or -1.
int64_t varo_cold_read(void* file, char* buffer, size_t size, uint64_t offset);

#ifdef __cplusplus
}
#endif

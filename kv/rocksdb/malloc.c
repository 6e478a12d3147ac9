//go:build rocksdb

#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>

// glibc gives threads arenas of their own, and each keeps the most it ever held.
// Goroutines move between threads, so the block cache would cost its size once
// for each arena. This has to run before the first thread starts.
__attribute__((constructor)) static void varo_tune_malloc(void) {
  if (getenv("MALLOC_ARENA_MAX") == NULL) {
    mallopt(M_ARENA_MAX, 1);
  }
  // Memtables and large buffers go back to the system when they are freed.
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
}
#endif

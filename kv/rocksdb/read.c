//go:build rocksdb

#include "read.h"

#include <stdlib.h>
#include <string.h>

varo_result varo_get(varo_reader reader, const char* keys, size_t* sizes, size_t count, char* buffer, size_t capacity) {
  varo_result result = {.count = count};
  rocksdb_pinnableslice_t* values[count];
  char* errors[count];
  memset(errors, 0, sizeof errors);
  if (count == 1) {
    values[0] = rocksdb_get_pinned(reader.db, reader.options, keys, sizes[0], errors);
  } else {
    rocksdb_slice_t slices[count];
    for (size_t i = 0; i < count; keys += sizes[i++]) {
      slices[i] = (rocksdb_slice_t){keys, sizes[i]};
    }
    rocksdb_batched_multi_get_cf_slice(reader.db, reader.options, reader.family, count, slices, values, errors, false);
  }
  size_t used = 0;
  for (size_t i = 0; i < count; i++) {
    if (errors[i] != NULL) {
      rocksdb_free(result.error);
      result.error = errors[i];
    }
    sizes[i] = VARO_ABSENT;
    if (values[i] != NULL) {
      const char* value = rocksdb_pinnableslice_value(values[i], &sizes[i]);
      if (used + sizes[i] <= capacity) {
        memcpy(buffer + used, value, sizes[i]);
      }
      used += sizes[i];
      rocksdb_pinnableslice_destroy(values[i]);
    }
  }
  result.needed = used > capacity ? used : 0;
  return result;
}

varo_result varo_scan(varo_reader reader, const char* bounds, size_t start_size, size_t end_size, bool reverse,
                      size_t limit, size_t full, size_t* sizes, char* buffer, size_t capacity) {
  rocksdb_readoptions_t* options = rocksdb_readoptions_create();
  rocksdb_readoptions_set_snapshot(options, reader.snapshot);
  rocksdb_readoptions_set_iterate_lower_bound(options, bounds, start_size);
  rocksdb_readoptions_set_iterate_upper_bound(options, bounds + start_size, end_size);
  rocksdb_iterator_t* it = rocksdb_create_iterator(reader.db, options);
  reverse ? rocksdb_iter_seek_to_last(it) : rocksdb_iter_seek_to_first(it);

  varo_result result = {0};
  for (size_t used = 0; rocksdb_iter_valid(it); result.count++) {
    size_t key_size, value_size;
    const char* key = rocksdb_iter_key(it, &key_size);
    const char* value = rocksdb_iter_value(it, &value_size);
    if (result.count == limit || used >= full || used + key_size + value_size > capacity) {
      result.more = true;
      result.needed = result.count == 0 ? key_size + value_size : 0;
      break;
    }
    memcpy(buffer + used, key, key_size);
    memcpy(buffer + used + key_size, value, value_size);
    used += key_size + value_size;
    *sizes++ = key_size;
    *sizes++ = value_size;
    reverse ? rocksdb_iter_prev(it) : rocksdb_iter_next(it);
  }
  rocksdb_iter_get_error(it, &result.error);
  rocksdb_iter_destroy(it);
  rocksdb_readoptions_destroy(options);
  return result;
}

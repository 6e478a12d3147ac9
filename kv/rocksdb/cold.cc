//go:build rocksdb

#include <cstring>

#include "_cgo_export.h"
#include "rocksdb/env.h"
#include "rocksdb/file_system.h"
#include "rocksdb/options.h"

using namespace rocksdb;

namespace {

// The defaults of MultiRead and ReadAsync call Read. That of Prefetch declines,
// so RocksDB reads ahead, and reads a table's tail, with one large Read.
class ColdFile : public FSRandomAccessFile {
 public:
  ColdFile(std::unique_ptr<FSRandomAccessFile> file, uint64_t size, uintptr_t cache)
      : file_(std::move(file)), cached_(varoColdOpen(cache, file_.get(), size)) {}
  ~ColdFile() override { varoColdClose(cached_); }

  IOStatus Read(uint64_t offset, size_t size, const IOOptions& options, Slice* result, char* scratch,
                IODebugContext* debug) const override {
    int64_t count = varoColdRead(cached_, scratch, size, offset, options.io_activity == Env::IOActivity::kCompaction);
    if (count < 0) {  // An error is then the file's own, with its kind and its text.
      return file_->Read(offset, size, options, result, scratch, debug);
    }
    *result = Slice(scratch, count);
    return IOStatus::OK();
  }

  void Hint(AccessPattern pattern) override { file_->Hint(pattern); }
  bool use_direct_io() const override { return file_->use_direct_io(); }
  size_t GetRequiredBufferAlignment() const override { return file_->GetRequiredBufferAlignment(); }
  IOStatus GetFileSize(uint64_t* size) override { return file_->GetFileSize(size); }

 private:
  std::unique_ptr<FSRandomAccessFile> file_;
  uintptr_t cached_;
};

class ColdFileSystem : public FileSystemWrapper {
 public:
  ColdFileSystem(std::string dir, uintptr_t cache)
      : FileSystemWrapper(FileSystem::Default()), prefix_(dir + "/"), cache_(cache) {}

  const char* Name() const override { return "VaroCold"; }

  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions& options,
                               std::unique_ptr<FSRandomAccessFile>* file, IODebugContext* debug) override {
    IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    uint64_t size;
    if (status.ok() && path.starts_with(prefix_) && (*file)->GetFileSize(&size).ok()) {
      *file = std::make_unique<ColdFile>(std::move(*file), size, cache_);
    }
    return status;
  }

 private:
  std::string prefix_;
  uintptr_t cache_;
};

}  // namespace

void* varo_cold_install(rocksdb_options_t* options, const char* dir, uintptr_t cache) {
  // The C API cannot take a custom Env. Its options are a struct whose one member is Options.
  return reinterpret_cast<Options*>(options)->env = NewCompositeEnv(std::make_shared<ColdFileSystem>(dir, cache)).release();
}

void varo_cold_destroy(void* env) { delete static_cast<Env*>(env); }

int64_t varo_cold_read(void* file, char* buffer, size_t size, uint64_t offset) {
  Slice result;
  if (!static_cast<FSRandomAccessFile*>(file)->Read(offset, size, IOOptions(), &result, buffer, nullptr).ok()) {
    return -1;
  }
  if (result.data() != buffer) {
    std::memcpy(buffer, result.data(), result.size());
  }
  return result.size();
}

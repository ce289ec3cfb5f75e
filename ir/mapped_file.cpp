#include "ir/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <mutex>
#include <system_error>

#include "ir/error.hpp"
#include "ir/text.hpp"

namespace onnx2ir {
namespace {

class FileView final : public Storage {
 public:
  FileView(std::shared_ptr<const MappedFile> file, std::size_t offset, std::size_t size, bool transient)
      : Storage(size), file_(std::move(file)), offset_(offset), transient_(transient) {}
  FileView(const FileView&) = delete;
  FileView& operator=(const FileView&) = delete;
  ~FileView() override {
    if (transient_) file_->release(offset_, size());
  }

  const std::byte* data() const override { return is_better_copied() ? copied() : mapped(); }

  const std::byte* aligned_data() const override { return offset_ % alignof(std::int64_t) == 0 ? data() : copied(); }

  std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const override {
    require(offset <= this->size() && size <= this->size() - offset, "a window lies outside its tensor");
    return std::make_shared<FileView>(file_, offset_ + offset, size, true);
  }

 private:
  const std::byte* mapped() const { return file_->bytes().data() + offset_; }

  /// Reading a small tensor in place would keep far more than itself in memory.
  bool is_better_copied() const { return !transient_ && size() <= 256U << 10U; }

  const std::byte* copied() const {
    std::call_once(copied_, [this] {
      copy_ = std::make_unique<Buffer>(Bytes(mapped(), size()));
      if (!transient_) file_->release(offset_, size());
    });
    return copy_->data();
  }

  std::shared_ptr<const MappedFile> file_;
  std::size_t offset_;
  bool transient_;
  mutable std::once_flag copied_;
  mutable std::unique_ptr<Buffer> copy_;
};

[[noreturn]] void fail_to_read(const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  fail("cannot open {}: {}", quote(path), cause);
}

Bytes map_whole(int descriptor, const std::string& path) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_to_read(path);
  require(!S_ISDIR(status.st_mode), "{} is a folder, not a file", quote(path));
  require(S_ISREG(status.st_mode), "{} is not a regular file", quote(path));
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  const void* const address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) fail_to_read(path);
  return {static_cast<const std::byte*>(address), size};
}

void* address_of(Bytes bytes) { return const_cast<std::byte*>(bytes.data()); }

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_to_read(path);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor, [](const int* open) { close(*open); });
  return std::shared_ptr<const MappedFile>(new MappedFile(map_whole(descriptor, path)));
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(address_of(bytes_), bytes_.size());
}

std::shared_ptr<const Storage> MappedFile::view(std::size_t offset, std::size_t size) const {
  require(offset <= bytes_.size() && size <= bytes_.size() - offset,
          "{} bytes at offset {} reach past the end of the file, which has only {} bytes", size, offset, bytes_.size());
  return std::make_shared<FileView>(shared_from_this(), offset, size, false);
}

void MappedFile::release(std::size_t offset, std::size_t size) const {
  // One page fault may map a whole huge page, so whole blocks are released.
  constexpr std::size_t kBlock = 2U << 20U;
  constexpr std::size_t kNotWorthReleasing = 4U << 20U;
  if (bytes_.size() <= kNotWorthReleasing) return;
  const std::size_t first = offset / kBlock * kBlock;
  const std::size_t last = std::min((offset + size + kBlock - 1) / kBlock * kBlock, bytes_.size());
  madvise(address_of(bytes_.subspan(first)), last - first, MADV_DONTNEED);
}

}  // namespace onnx2ir

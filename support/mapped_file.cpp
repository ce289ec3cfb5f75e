#include "support/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

constexpr std::size_t kNotWorthReleasing = 4U << 20U;
/// A model may keep each tensor in a file of its own, so only the first few stay open.
constexpr int kHighestKeptDescriptor = 127;

class FileView final : public Storage {
 public:
  FileView(std::shared_ptr<const MappedFile> file, std::size_t offset, std::size_t size, bool transient)
      : Storage(size), file_(std::move(file)), offset_(offset), transient_(transient) {}
  FileView(const FileView&) = delete;
  FileView& operator=(const FileView&) = delete;
  ~FileView() override {
    if (is_touched_) file_->release(offset_, size());
  }

  const std::byte* data() const override {
    if (is_better_copied()) return copied();
    is_touched_ = transient_;
    return file_->bytes().data() + offset_;
  }

  const std::byte* aligned_data() const override { return offset_ % alignof(std::int64_t) == 0 ? data() : copied(); }

  std::shared_ptr<const Storage> window(std::size_t offset, std::size_t size) const override {
    require(offset <= this->size() && size <= this->size() - offset, "a window lies outside its tensor");
    return std::make_shared<FileView>(file_, offset_ + offset, size, true);
  }

 private:
  /// Reading a small part in place maps far more than itself, which takes time, and memory while the view lives.
  bool is_better_copied() const { return size() <= (transient_ ? 32U << 10U : 256U << 10U); }

  const std::byte* copied() const {
    std::call_once(copied_, [this] { copy_ = file_->copy(offset_, size()); });
    return copy_->data();
  }

  std::shared_ptr<const MappedFile> file_;
  std::size_t offset_;
  bool transient_;
  mutable std::atomic<bool> is_touched_ = false;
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
  std::shared_ptr<MappedFile> file(new MappedFile());
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor_ < 0) fail_to_read(path);
  file->bytes_ = map_whole(file->descriptor_, path);
  if (file->bytes_.size() <= kNotWorthReleasing || file->descriptor_ > kHighestKeptDescriptor) {
    close(std::exchange(file->descriptor_, -1));
  }
  return file;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(address_of(bytes_), bytes_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

std::shared_ptr<const Storage> MappedFile::view(std::size_t offset, std::size_t size) const {
  require(offset <= bytes_.size() && size <= bytes_.size() - offset,
          "{} bytes at offset {} reach past the end of the file, which has only {} bytes", size, offset, bytes_.size());
  return std::make_shared<FileView>(shared_from_this(), offset, size, false);
}

void MappedFile::release(std::size_t offset, std::size_t size) const {
  // One page fault may map a whole huge page, so whole blocks are released.
  constexpr std::size_t kBlock = 2U << 20U;
  if (bytes_.size() <= kNotWorthReleasing) return;
  const std::size_t first = offset / kBlock * kBlock;
  const std::size_t last = std::min((offset + size + kBlock - 1) / kBlock * kBlock, bytes_.size());
  madvise(address_of(bytes_.subspan(first)), last - first, MADV_DONTNEED);
}

std::unique_ptr<Buffer> MappedFile::copy(std::size_t offset, std::size_t size) const {
  auto buffer = std::make_unique<Buffer>(size);
  void* const target = address_of({buffer->data(), size});
  if (descriptor_ < 0 || std::cmp_not_equal(pread(descriptor_, target, size, static_cast<off_t>(offset)), size)) {
    std::ranges::copy(bytes_.subspan(offset, size), static_cast<std::byte*>(target));
    release(offset, size);
  }
  return buffer;
}

}  // namespace onnx2ir

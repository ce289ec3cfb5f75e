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

#include <poll.h>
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

std::vector<std::byte> read_whole(int descriptor, std::size_t expected_size, const std::string& path) {
  constexpr std::size_t kStep = 1U << 20U;
  // The writer of a named pipe gets a moment to arrive. Without one, the pipe is empty.
  constexpr int kPatienceInMilliseconds = 2000;
  pollfd wanted{descriptor, POLLIN, 0};
  poll(&wanted, 1, kPatienceInMilliseconds);
  fcntl(descriptor, F_SETFL, O_RDONLY);

  std::vector<std::byte> contents;
  contents.reserve(expected_size + kStep);
  for (std::size_t size = 0;;) {
    if (size == contents.size()) contents.resize(size + kStep);
    const ssize_t count = read(descriptor, contents.data() + size, contents.size() - size);
    if (count < 0 && errno != EINTR) fail_to_read(path);
    size += std::max<ssize_t>(count, 0);
    if (count != 0) continue;
    contents.resize(size);
    return contents;
  }
}

void* address_of(Bytes bytes) { return const_cast<std::byte*>(bytes.data()); }

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path, Pipes pipes) {
  std::shared_ptr<MappedFile> file(new MappedFile());
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor_ < 0) fail_to_read(path);
  struct stat status{};
  if (fstat(file->descriptor_, &status) != 0) fail_to_read(path);
  require(!S_ISDIR(status.st_mode), "{} is a folder, not a file", quote(path));
  require(S_ISREG(status.st_mode) || (S_ISFIFO(status.st_mode) && pipes == Pipes::read), "{} is not a regular file",
          quote(path));

  const auto size = static_cast<std::size_t>(status.st_size);
  if (const void* const address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->descriptor_, 0);
      address != MAP_FAILED) {
    file->bytes_ = {static_cast<const std::byte*>(address), size};
  } else {
    file->bytes_ = file->memory_ = read_whole(file->descriptor_, size, path);
  }
  if (!file->memory_.empty() || file->bytes_.size() <= kNotWorthReleasing ||
      file->descriptor_ > kHighestKeptDescriptor) {
    close(std::exchange(file->descriptor_, -1));
  }
  return file;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty() && memory_.empty()) munmap(address_of(bytes_), bytes_.size());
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
  if (bytes_.size() <= kNotWorthReleasing || !memory_.empty()) return;
  const std::size_t first = offset / kBlock * kBlock;
  const std::size_t last = std::min((offset + size + kBlock - 1) / kBlock * kBlock, bytes_.size());
  madvise(address_of(bytes_.subspan(first)), last - first, MADV_DONTNEED);
}

std::unique_ptr<Buffer> MappedFile::copy(std::size_t offset, std::size_t size) const {
  auto buffer = std::make_unique<Buffer>(size);
  void* const target = address_of({buffer->data(), size});
  const ssize_t count = descriptor_ < 0 ? -1 : pread(descriptor_, target, size, static_cast<off_t>(offset));
  if (count >= 0 && std::cmp_less(count, std::min<std::size_t>(size, kNotWorthReleasing))) throw Error(kInputCutShort);
  if (std::cmp_not_equal(count, size)) {
    std::ranges::copy(bytes_.subspan(offset, size), static_cast<std::byte*>(target));
    release(offset, size);
  }
  return buffer;
}

}  // namespace onnx2ir

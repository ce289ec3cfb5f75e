#include "support/mapped_file.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

constexpr std::size_t kNotWorthReleasing = 4U << 20U;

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
  /// Mapping and releasing a part that fits the processor's cache costs more than copying it.
  bool is_better_copied() const { return size() <= kCachedSize; }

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

std::vector<std::byte> read_whole(const File& file) {
  constexpr std::size_t kStep = 1U << 20U;
  std::vector<std::byte> contents;
  contents.reserve(file.size() + kStep);
  for (std::size_t size = 0;;) {
    if (size == contents.size()) contents.resize(size + kStep);
    const std::size_t count = file.read(std::span(contents).subspan(size));
    size += count;
    if (count != 0) continue;
    contents.resize(size);
    return contents;
  }
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path, Pipes pipes) try {
  File file = File::open_to_read(path);
  const File::Kind kind = file.kind();
  require(kind != File::Kind::folder, "{} is a folder, not a file", quote(path));
  require(kind == File::Kind::regular || (kind == File::Kind::pipe && pipes == Pipes::read), "{} is not a regular file",
          quote(path));
  std::shared_ptr<MappedFile> mapped(new MappedFile());
  mapped->bytes_ = file.map();
  if (mapped->bytes_.empty()) mapped->bytes_ = mapped->memory_ = read_whole(file);
  // A model may keep each tensor in a file of its own.
  if (mapped->memory_.empty() && mapped->bytes_.size() > kNotWorthReleasing && !file.is_one_too_many())
    mapped->file_ = std::move(file);
  return mapped;
} catch (const std::system_error& error) {
  fail("cannot open {}: {}", quote(path), error.code().message());
}

MappedFile::~MappedFile() {
  if (!bytes_.empty() && memory_.empty()) File::unmap(bytes_);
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
  File::drop_pages(bytes_.subspan(first, last - first));
}

std::unique_ptr<Buffer> MappedFile::copy(std::size_t offset, std::size_t size) const {
  auto buffer = std::make_unique<Buffer>(size);
  const std::span<std::byte> target(const_cast<std::byte*>(buffer->data()), size);
  if (!file_.is_open()) {
    std::ranges::copy(bytes_.subspan(offset, size), target.begin());
    release(offset, size);
    return buffer;
  }
  for (std::size_t done = 0; done < size;) {
    const std::size_t count = file_.read_at(offset + done, target.subspan(done));
    if (count == 0) throw Error(kInputCutShort);
    done += count;
  }
  return buffer;
}

}  // namespace onnx2ir

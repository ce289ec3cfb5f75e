#include "frontends/onnx/source.hpp"

#include <algorithm>
#include <filesystem>

#include "support/error.hpp"
#include "support/path.hpp"
#include "support/text.hpp"

namespace onnx2ir::frontend {
namespace {

namespace fs = std::filesystem;

/// Shapes, axes and small biases are read again and again, and a view of one would keep whole pages resident.
constexpr std::size_t kTinySize = 512;
constexpr std::size_t kReleaseInterval = 4U << 20U;

bool is_inside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// Empty if there is no such file.
fs::path resolved(const fs::path& path) { return to_path(real_path(path.empty() ? "." : to_text(path))); }

/// Whether `data`, a path free of links, belongs to the model. The Hugging Face cache links every file of
/// REPOSITORY/snapshots/ to REPOSITORY/blobs/, and other stores link a model and its data into one folder likewise.
bool belongs_to_model(const fs::path& data, const fs::path& model) {
  const fs::path folder = resolved(model.parent_path());
  if (is_inside(data, folder) || data.parent_path() == resolved(model).parent_path()) return true;
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    if (above.filename() == "snapshots" && data.parent_path() == above.parent_path() / "blobs") return true;
  }
  return false;
}

[[noreturn]] void refuse_location(const std::string& location, std::string_view how) {
  throw Error(fmt::format("the external data file {} {} outside the model's folder", quote(location), how),
              "keep the data in the model's folder, under a relative path");
}

bool is_lfs_pointer(Bytes bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return text.size() < 1024 && text.starts_with("version https://git-lfs");
}

}  // namespace

Source::Source(const std::string& path, std::shared_ptr<const MappedFile> file)
    : file_(std::move(file)), storage_(file_->view(0, file_->bytes().size())), files_{path} {}

Source::Source(std::shared_ptr<const Storage> bytes) : storage_(std::move(bytes)) {}

std::shared_ptr<const Storage> Source::cut(Bytes part) const {
  // Only a view of a file can mend a misaligned address later.
  const bool misaligned = reinterpret_cast<std::uintptr_t>(part.data()) % alignof(std::int64_t) != 0;
  if (part.size() <= kTinySize || (!file_ && misaligned)) return std::make_shared<Buffer>(part);
  const auto offset = static_cast<std::size_t>(part.data() - storage_->data());
  return file_ ? file_->view(offset, part.size()) : storage_->window(offset, part.size());
}

std::shared_ptr<const MappedFile> Source::open_external(const std::string& location) {
  if (!file_) {
    throw Error(fmt::format("a model in memory cannot use the external data file {}", quote(location)),
                "pass the model's path instead");
  }
  require(!location.empty() && location.find('\0') == std::string::npos, "the external data has no valid location");
  const fs::path relative = to_path(location).lexically_normal();
  if (relative.has_root_path()) refuse_location(location, "has an absolute path, which may lead");
  if (*relative.begin() == "..") refuse_location(location, "lies");
  const fs::path model = to_path(files_.front());
  fs::path path = model.parent_path() / relative;
  // A link to a model need not have the data beside it as well.
  if (resolved(path).empty()) path = resolved(model).parent_path() / relative;
  const fs::path real = resolved(path);
  if (real.empty()) {
    throw Error(fmt::format("the external data file {} is missing", quote(location)),
                "it holds the model's weights: put it in the model's folder, under that name");
  }
  if (!belongs_to_model(real, model) && real != resolved(model).parent_path() / relative) {
    refuse_location(location, "is a link that leads");
  }
  auto file = MappedFile::open(to_text(real));
  if (is_lfs_pointer(file->bytes())) {
    throw Error(fmt::format("the external data file {} is a Git LFS pointer", quote(location)), "run `git lfs pull`");
  }
  files_.push_back(to_text(path));
  return file;
}

std::shared_ptr<const Storage> Source::external(const std::string& location, std::size_t offset,
                                                std::optional<std::size_t> length) {
  auto& file = external_files_[location];
  if (!file) file = open_external(location);
  const std::size_t size = file->bytes().size();
  if (offset > size || length.value_or(0) > size - offset) {
    throw Error(
        fmt::format("the external data file {} is too short: it has only {} bytes, and {} are needed at offset {}",
                    quote(location), size, length.value_or(0), offset),
        "it may be cut off or belong to another model: download or export both files again");
  }
  return file->view(offset, length.value_or(size - offset));
}

void Source::passed(Bytes part) {
  if (!file_) return;
  const auto first = static_cast<std::size_t>(part.data() - storage_->data());
  const std::size_t last = first + part.size();
  released_up_to_ = std::min(released_up_to_, first);
  if (last - released_up_to_ < kReleaseInterval) return;
  file_->release(released_up_to_, last - released_up_to_);
  released_up_to_ = last;
}

void Source::release() const {
  if (file_) file_->release(0, storage_->size());
}

}  // namespace onnx2ir::frontend

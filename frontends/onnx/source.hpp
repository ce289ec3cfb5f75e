#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/mapped_file.hpp"
#include "support/storage.hpp"

namespace onnx2ir::frontend {

/// The bytes of one ONNX file, and the way to its external data.
class Source {
 public:
  explicit Source(const std::string& path) : Source(path, MappedFile::open(path)) {}
  Source(const std::string& path, std::shared_ptr<const MappedFile> file);
  explicit Source(std::shared_ptr<const Storage> bytes);

  const std::shared_ptr<const Storage>& storage() const { return storage_; }
  Bytes bytes() const { return {storage_->data(), storage_->size()}; }
  /// The file itself and the external data files opened so far.
  const std::vector<std::string>& files() const { return files_; }

  /// Storage for a part of `bytes`: a copy if it is tiny, else a view.
  std::shared_ptr<const Storage> cut(Bytes part) const;

  /// Storage for a part of an external data file, up to its end if there is no length.
  std::shared_ptr<const Storage> external(const std::string& location, std::size_t offset,
                                          std::optional<std::size_t> length);

  /// Says that a walk is done with `part`. The pages that walks touch are given back every few megabytes.
  void passed(Bytes part);
  /// Gives back all pages.
  void release() const;

 private:
  std::shared_ptr<const MappedFile> open_external(const std::string& location);

  /// Null for a model in memory.
  std::shared_ptr<const MappedFile> file_;
  std::shared_ptr<const Storage> storage_;
  std::vector<std::string> files_;
  std::map<std::string, std::shared_ptr<const MappedFile>> external_files_;
  std::size_t released_up_to_ = 0;
};

}  // namespace onnx2ir::frontend

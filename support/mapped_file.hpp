#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <cstdint>
#include <vector>
#include "support/file.hpp"

namespace onnx2ir {

inline constexpr const char* kInputCutShort = "an input file was cut short while it was being read";

/// A file mapped read-only, from which tensors are cut as views. What cannot be mapped is read into memory.
class MappedFile : public std::enable_shared_from_this<MappedFile> {
 public:
  /// Only a file that the user has named may be a pipe: one that a model names could keep us waiting.
  enum class Pipes : std::uint8_t { refused, read };

  /// Throws, naming the path and the cause, unless it is a readable regular file, or a pipe that may be read.
  static std::shared_ptr<const MappedFile> open(const std::string& path, Pipes pipes = Pipes::refused);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

  /// Storage for a part of the file; throws if it reaches past the end. Nothing is read yet.
  std::shared_ptr<const Storage> view(std::size_t offset, std::size_t size) const;

  /// Takes the pages around a part out of this process's memory. They stay readable.
  void release(std::size_t offset, std::size_t size) const;

  /// Copies a part without leaving its pages in this process's memory.
  std::unique_ptr<Buffer> copy(std::size_t offset, std::size_t size) const;

 private:
  MappedFile() = default;

  Bytes bytes_;
  /// The contents, if they are not mapped.
  std::vector<std::byte> memory_;
  /// Stays open only if copying from it is worth that.
  File file_;
};

}  // namespace onnx2ir

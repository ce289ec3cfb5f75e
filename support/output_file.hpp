#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "support/file.hpp"

namespace onnx2ir {

/// A file that appears under its name only once it is complete. Until `commit`, what is there stays untouched.
class OutputFile {
 public:
  /// Creates the folder if it is missing. Like `cp`, it follows a symbolic link and refuses a read-only file.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  std::size_t size() const { return size_; }

  void append(Bytes bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  /// Claims `size` more bytes of disk, to be filled by `write_at`, and returns their offset.
  std::size_t extend(std::size_t size);
  /// May be called from several threads.
  void write_at(std::size_t offset, Bytes bytes) const;

  /// Puts files in place, all or none. The last is the one that refers to the others: it goes first and returns last,
  /// so that not even a kill leaves it beside files from another run.
  static void commit(std::initializer_list<OutputFile*> files);

 private:
  /// Calls `work`, and names this file in a failure of the system.
  template <class Work>
  void attempt(const Work& work) const;

  std::string path_;
  /// Where the path leads, if it is a symbolic link.
  std::string target_;
  /// Empty while the file has no name at all.
  std::string temporary_path_;
  File file_;
  std::size_t size_ = 0;
};

/// A new, empty folder beside a file. It goes again with all that is in it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& beside);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace onnx2ir

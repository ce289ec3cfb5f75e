#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include "support/storage.hpp"

namespace onnx2ir {

/// An open file, and the few things that each operating system does to one in its own way. Paths are UTF-8 on Windows.
/// A failure is thrown as std::system_error, to which the caller adds the path.
class File {
 public:
  enum class Kind : std::uint8_t { regular, folder, pipe, other };

  /// Does not wait for the writer of a pipe.
  static File open_to_read(const std::string& path);
  /// Fails if the file exists.
  static File create(const std::string& path);
  /// A file that leaves nothing behind, however the process ends. Nothing where the system has no such files.
  static std::optional<File> create_nameless(const std::string& folder);

  File() = default;
  File(File&& other) noexcept : handle_(std::exchange(other.handle_, kClosed)) {}
  File& operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~File();

  bool is_open() const { return handle_ != kClosed; }
  /// Whether so many files are open that no more should stay so.
  bool is_one_too_many() const;
  Kind kind() const;
  std::size_t size() const;

  /// All of it, read-only and until `unmap`; or nothing if it cannot be mapped.
  Bytes map() const;
  static void unmap(Bytes mapped);
  /// Takes mapped pages out of this process's memory. They stay readable.
  static void drop_pages(Bytes mapped);
  /// These two return how many bytes they have read, and 0 at the end.
  std::size_t read(std::span<std::byte> target) const;
  std::size_t read_at(std::size_t offset, std::span<std::byte> target) const;

  /// Makes the file end with these bytes, and claims the disk for them where that is possible.
  void reserve(std::size_t offset, std::size_t size) const;
  /// Returns how many bytes it has written. Several threads may write at once.
  std::size_t write_at(std::size_t offset, Bytes bytes) const;
  /// Takes the owner and the permissions of the file that it is to replace, and reaches the disk.
  void prepare_to_replace(const std::string& old_path) const;
  /// For a nameless file. It may go on as a copy.
  void give_name(const std::string& path);
  /// Network file systems report a failed write only now.
  void close();

 private:
  static constexpr std::intptr_t kClosed = -1;

  explicit File(std::intptr_t handle) : handle_(handle) {}

  std::intptr_t handle_ = kClosed;
};

/// Throws if a file cannot be written there, because a folder or a read-only file is in the way. Returns whether what
/// is there, if anything, is a regular file.
bool check_writable(const std::string& path);
bool path_exists(const std::string& path);
/// The absolute path without links, or "" if there is no such file.
std::string real_path(const std::string& path);
void create_folders(const std::string& path);
/// In one step, over any file of that name.
std::error_code rename_file(const std::string& from, const std::string& to);
void remove_file(const std::string& path);
/// Whether both paths lead to one file that exists.
bool is_same_file(const std::string& a, const std::string& b);
std::uint64_t process_id();

/// While it lives, Ctrl-C and its like are held back, and others who replace files in the folder wait their turn.
class ReplacementGuard {
 public:
  explicit ReplacementGuard(const std::string& folder);
  ReplacementGuard(const ReplacementGuard&) = delete;
  ReplacementGuard& operator=(const ReplacementGuard&) = delete;
  ~ReplacementGuard();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace onnx2ir

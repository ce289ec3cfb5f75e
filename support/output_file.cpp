#include "support/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <iterator>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kReadableAndWritable = 0666;

fs::path folder_of(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

std::string unused_name_beside(const std::string& path, std::string_view suffix) {
  static std::atomic<unsigned> counter;
  while (true) {
    const fs::path name = folder_of(path) / fmt::format(".onnx2ir-{}-{}.{}", getpid(), counter++, suffix);
    if (access(name.c_str(), F_OK) != 0) return name;
  }
}

/// Holds back Ctrl-C and its like while files change places.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Renames that are undone unless they are kept.
class Renames {
 public:
  Renames() = default;
  Renames(const Renames&) = delete;
  Renames& operator=(const Renames&) = delete;
  ~Renames() {
    for (; !done_.empty(); done_.pop_back()) {
      if (std::rename(done_.back().second.c_str(), done_.back().first.c_str()) != 0) return;
    }
  }

  /// Returns 0 or the error number.
  int rename(const std::string& from, const std::string& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) return errno;
    done_.emplace_back(from, to);
    return 0;
  }
  void keep() { done_.clear(); }

 private:
  std::vector<std::pair<std::string, std::string>> done_;
};

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status existing = fs::status(path_, error);
  if (fs::is_directory(existing)) fail_with(EISDIR);
  require(!fs::is_other(existing), "cannot write {}: it is not a regular file", quote(path_));
  const fs::path folder = folder_of(path_);
  if (!fs::is_directory(folder, error) && !fs::create_directories(folder, error) && error) fail_with(error.value());
#ifdef O_TMPFILE
  // A file without a name leaves nothing behind, however the process ends. Naming it later takes /proc.
  if (access("/proc/self/fd", F_OK) == 0) {
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kReadableAndWritable);
    if (descriptor_ >= 0) return;
  }
#endif
  temporary_path_ = unused_name_beside(path_, "new");
  descriptor_ = open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kReadableAndWritable);
  if (descriptor_ < 0) fail_with(errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void OutputFile::fail_with(int error_number) const {
  fail("cannot write {}: {}", quote(path_), std::generic_category().message(error_number));
}

void OutputFile::append(Bytes bytes) {
  write_at(size_, bytes);
  size_ += bytes.size();
}

std::size_t OutputFile::extend(std::size_t size) {
  const std::size_t offset = size_;
  size_ += size;
#ifdef __linux__
  // Finds a full disk before any work is done, and makes the writes faster.
  if (fallocate(descriptor_, 0, static_cast<off_t>(offset), static_cast<off_t>(size)) == 0) return offset;
  if (errno == ENOSPC || errno == EDQUOT) fail_with(errno);
#endif
  if (ftruncate(descriptor_, static_cast<off_t>(size_)) != 0) fail_with(errno);
  return offset;
}

void OutputFile::write_at(std::size_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail_with(written < 0 ? errno : ENOSPC);
    offset += static_cast<std::size_t>(written);
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void OutputFile::give_temporary_name() {
  if (temporary_path_.empty()) {
    const std::string name = unused_name_beside(path_, "new");
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail_with(errno);
    temporary_path_ = name;
  }
  // Network file systems report a failed write only now.
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
}

void OutputFile::commit(std::initializer_list<OutputFile*> files) {
  const SignalsHeld held;
  for (OutputFile* file : files) file->give_temporary_name();
  Renames renames;
  std::vector<std::string> replaced;
  // A lone file is replaced in one step; of several, the earlier ones are set aside first.
  for (auto file = std::rbegin(files); files.size() > 1 && file != std::rend(files); ++file) {
    replaced.push_back(unused_name_beside((*file)->path_, "old"));
    const int error = renames.rename((*file)->path_, replaced.back());
    if (error != 0 && error != ENOENT) (*file)->fail_with(error);
  }
  for (const OutputFile* file : files) {
    if (const int error = renames.rename(file->temporary_path_, file->path_)) file->fail_with(error);
  }
  renames.keep();
  for (OutputFile* file : files) file->temporary_path_.clear();
  for (const std::string& name : replaced) unlink(name.c_str());
}

ScratchFolder::ScratchFolder(const std::string& beside) : path_(folder_of(beside) / ".onnx2ir-XXXXXX") {
  if (mkdtemp(path_.data()) != nullptr) return;
  const std::string cause = std::generic_category().message(errno);
  fail("cannot write beside {}: {}", quote(beside), cause);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

}  // namespace onnx2ir

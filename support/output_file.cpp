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

#include <sys/file.h>
#include <sys/stat.h>
#include <tuple>
#include "support/error.hpp"
#include "support/mapped_file.hpp"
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

/// The file that writing to a path would reach, which need not exist.
fs::path link_target(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

/// Makes those who replace files in one folder take turns, where its file system has locks.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

 private:
  int descriptor_;
};

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)), target_(link_target(path_)) {
  std::error_code error;
  const fs::file_status existing = fs::status(path_, error);
  if (fs::is_directory(existing)) fail_with(EISDIR);
  if (error == std::errc::too_many_symbolic_link_levels) fail_with(ELOOP);
  if (fs::exists(existing) && access(path_.c_str(), W_OK) != 0) fail_with(errno);
  require(!fs::is_other(existing), "cannot write {}: it is not a regular file", quote(path_));
  const fs::path folder = folder_of(target_);
  if (!fs::is_directory(folder, error) && !fs::create_directories(folder, error) && error) fail_with(error.value());
#ifdef O_TMPFILE
  // A file without a name leaves nothing behind, however the process ends. Naming it later takes /proc.
  if (access("/proc/self/fd", F_OK) == 0) {
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kReadableAndWritable);
    if (descriptor_ >= 0) return;
  }
#endif
  open_temporary();
}

void OutputFile::open_temporary() {
  temporary_path_ = unused_name_beside(target_, "new");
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
    if (written < 0 && errno == EFAULT) throw Error(kInputCutShort);
    if (written <= 0) fail_with(written < 0 ? errno : ENOSPC);
    offset += static_cast<std::size_t>(written);
    bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void OutputFile::give_temporary_name() {
  if (!temporary_path_.empty()) return;
  const std::string name = unused_name_beside(target_, "new");
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    temporary_path_ = name;
    return;
  }
  // Some file systems and sandboxes have no hard links.
  const int nameless = descriptor_;
  open_temporary();
  std::error_code error;
  fs::copy_file(self, temporary_path_, fs::copy_options::overwrite_existing, error);
  close(nameless);
  if (error) fail_with(error.value());
  prepare_to_replace();
}

void OutputFile::prepare_to_replace() const {
  struct stat old{};
  if (stat(target_.c_str(), &old) != 0) return;
  // Only root may give a file away, and not every file system has modes. The group alone may still be kept.
  if (fchown(descriptor_, old.st_uid, old.st_gid) != 0) std::ignore = fchown(descriptor_, -1, old.st_gid);
  fchmod(descriptor_, old.st_mode & static_cast<mode_t>(fs::perms::all));
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_with(errno);
}

void OutputFile::commit(std::initializer_list<OutputFile*> files) {
  for (const OutputFile* file : files) file->prepare_to_replace();
  const FolderLock lock(folder_of((*std::rbegin(files))->target_));
  const SignalsHeld held;
  for (OutputFile* file : files) {
    file->give_temporary_name();
    // Network file systems report a failed write only now.
    if (close(std::exchange(file->descriptor_, -1)) != 0) file->fail_with(errno);
  }
  Renames renames;
  std::vector<std::string> replaced;
  // A lone file is replaced in one step; of several, the earlier ones are set aside first.
  for (auto file = std::rbegin(files); files.size() > 1 && file != std::rend(files); ++file) {
    replaced.push_back(unused_name_beside((*file)->target_, "old"));
    const int error = renames.rename((*file)->target_, replaced.back());
    if (error != 0 && error != ENOENT) (*file)->fail_with(error);
  }
  for (const OutputFile* file : files) {
    if (const int error = renames.rename(file->temporary_path_, file->target_)) file->fail_with(error);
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

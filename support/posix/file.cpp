#include "support/file.hpp"
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <tuple>

namespace onnx2ir {
namespace {

constexpr mode_t kReadableAndWritable = 0666;

[[noreturn]] void throw_errno(int number = errno) { throw std::system_error(number, std::generic_category()); }

int descriptor(std::intptr_t handle) { return static_cast<int>(handle); }

/// Repeats a call that a signal has interrupted.
template <class Call>
std::size_t checked(const Call& call) {
  while (true) {
    if (const auto result = call(); result >= 0) return static_cast<std::size_t>(result);
    if (errno != EINTR) throw_errno();
  }
}

struct stat status_of(std::intptr_t handle) {
  struct stat status{};
  checked([&] { return fstat(descriptor(handle), &status); });
  return status;
}

void* address_of(Bytes bytes) { return const_cast<std::byte*>(bytes.data()); }

}  // namespace

File File::open_to_read(const std::string& path) {
  return File(
      static_cast<std::intptr_t>(checked([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); })));
}

File File::create(const std::string& path) {
  return File(static_cast<std::intptr_t>(
      checked([&] { return open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kReadableAndWritable); })));
}

std::optional<File> File::create_nameless([[maybe_unused]] const std::string& folder) {
#ifdef O_TMPFILE
  // Naming it later takes /proc.
  if (access("/proc/self/fd", F_OK) == 0) {
    if (const int opened = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kReadableAndWritable); opened >= 0)
      return File(opened);
  }
#endif
  return std::nullopt;
}

File::~File() {
  if (is_open()) ::close(descriptor(handle_));
}

bool File::is_one_too_many() const { return handle_ >= 128; }

File::Kind File::kind() const {
  const mode_t mode = status_of(handle_).st_mode;
  if (S_ISREG(mode)) return Kind::regular;
  if (S_ISDIR(mode)) return Kind::folder;
  return S_ISFIFO(mode) ? Kind::pipe : Kind::other;
}

std::size_t File::size() const { return static_cast<std::size_t>(status_of(handle_).st_size); }

Bytes File::map() const {
  const std::size_t length = size();
  const void* const address = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor(handle_), 0);
  return address == MAP_FAILED ? Bytes() : Bytes(static_cast<const std::byte*>(address), length);
}

void File::unmap(Bytes mapped) { munmap(address_of(mapped), mapped.size()); }

void File::drop_pages(Bytes mapped) { madvise(address_of(mapped), mapped.size(), MADV_DONTNEED); }

std::size_t File::read(std::span<std::byte> target) const {
  const int file = descriptor(handle_);
  if ((fcntl(file, F_GETFL) & O_NONBLOCK) != 0) {
    // The writer of a named pipe gets a moment to arrive. Without one, the pipe is empty.
    constexpr int kPatienceInMilliseconds = 2000;
    pollfd wanted{file, POLLIN, 0};
    poll(&wanted, 1, kPatienceInMilliseconds);
    fcntl(file, F_SETFL, O_RDONLY);
  }
  return checked([&] { return ::read(file, target.data(), target.size()); });
}

std::size_t File::read_at(std::size_t offset, std::span<std::byte> target) const {
  return checked([&] { return pread(descriptor(handle_), target.data(), target.size(), static_cast<off_t>(offset)); });
}

void File::reserve(std::size_t offset, std::size_t size) const {
#ifdef __linux__
  // Finds a full disk before any work is done, and makes the writes faster.
  if (fallocate(descriptor(handle_), 0, static_cast<off_t>(offset), static_cast<off_t>(size)) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT) throw_errno();
#endif
  checked([&] { return ftruncate(descriptor(handle_), static_cast<off_t>(offset + size)); });
}

std::size_t File::write_at(std::size_t offset, Bytes bytes) const {
  return checked([&] { return pwrite(descriptor(handle_), bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

void File::prepare_to_replace(const std::string& old_path) const {
  const int file = descriptor(handle_);
  struct stat old{};
  if (stat(old_path.c_str(), &old) != 0) return;
  // Only root may give a file away, and not every file system has modes. The group alone may still be kept.
  if (fchown(file, old.st_uid, old.st_gid) != 0) std::ignore = fchown(file, -1, old.st_gid);
  fchmod(file, old.st_mode & static_cast<mode_t>(std::filesystem::perms::all));
  if (fsync(file) != 0 && errno != EINVAL) throw_errno();
}

void File::give_name(const std::string& path) {
  const std::string self = "/proc/self/fd/" + std::to_string(handle_);
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
  // Some file systems and sandboxes have no hard links.
  File copy = create(path);
  std::filesystem::copy_file(self, path, std::filesystem::copy_options::overwrite_existing);
  copy.prepare_to_replace(self);
  *this = std::move(copy);
}

void File::close() {
  if (::close(descriptor(std::exchange(handle_, kClosed))) != 0) throw_errno();
}

bool check_writable(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ELOOP) throw_errno();
    return true;
  }
  if (S_ISDIR(status.st_mode)) throw_errno(EISDIR);
  // Another conversion may just have set it aside.
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) throw_errno();
  return S_ISREG(status.st_mode);
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

void create_folders(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_directory(path, absent)) std::filesystem::create_directories(path);
}

std::error_code rename_file(const std::string& from, const std::string& to) {
  return {std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno, std::generic_category()};
}

std::string real_path(const std::string& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent).string();
}

void remove_file(const std::string& path) { unlink(path.c_str()); }

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return std::filesystem::equivalent(a, b, absent);
}

std::uint64_t process_id() { return static_cast<std::uint64_t>(getpid()); }

struct ReplacementGuard::State {
  int folder;
  sigset_t signals_before;
};

/// Not every file system has locks.
ReplacementGuard::ReplacementGuard(const std::string& folder) : state_(std::make_unique<State>()) {
  state_->folder = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (state_->folder >= 0) flock(state_->folder, LOCK_EX);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &state_->signals_before);
}

ReplacementGuard::~ReplacementGuard() {
  pthread_sigmask(SIG_SETMASK, &state_->signals_before, nullptr);
  if (state_->folder >= 0) close(state_->folder);
}

}  // namespace onnx2ir

#include "support/file.hpp"
#include <algorithm>
#include <bit>
#include <stdexcept>
#include <tuple>
#include "support/path.hpp"
#include "support/windows/win32.hpp"

namespace onnx2ir {
namespace {

using win32::check;

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t kLargestTransfer = 1U << 30U;
constexpr std::wstring_view kExtended = LR"(\\?\)";
constexpr std::wstring_view kExtendedShare = LR"(\\?\UNC)";

HANDLE native(std::intptr_t handle) { return std::bit_cast<HANDLE>(handle); }

/// The form of a path that may be longer than 260 characters, whatever the system's settings.
std::wstring extended(const std::string& path) {
  const std::wstring given = win32::wide(path);
  std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
  full.resize(GetFullPathNameW(given.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  if (full.starts_with(kExtended) || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? full.replace(0, 1, kExtendedShare) : full.insert(0, kExtended);
}

/// A folder opens too.
HANDLE open_handle(const std::string& path, DWORD access, DWORD disposition) {
  return CreateFileW(extended(path).c_str(), access, kShareAll, nullptr, disposition, FILE_FLAG_BACKUP_SEMANTICS,
                     nullptr);
}

std::intptr_t opened(HANDLE handle) {
  check(handle != INVALID_HANDLE_VALUE);
  return reinterpret_cast<std::intptr_t>(handle);
}

OVERLAPPED position(std::size_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return place;
}

std::size_t read_from(HANDLE file, std::span<std::byte> target, OVERLAPPED* place) {
  DWORD count = 0;
  check(ReadFile(file, target.data(), static_cast<DWORD>(std::min(target.size(), kLargestTransfer)), &count, place) !=
            0 ||
        GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE);
  return count;
}

std::optional<std::tuple<DWORD, DWORD, DWORD>> identity_of(const std::string& path) {
  HANDLE file = open_handle(path, 0, OPEN_EXISTING);
  if (file == INVALID_HANDLE_VALUE) return std::nullopt;
  BY_HANDLE_FILE_INFORMATION facts{};
  const bool is_known = GetFileInformationByHandle(file, &facts) != 0;
  CloseHandle(file);
  return is_known ? std::optional(std::tuple(facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow))
                  : std::nullopt;
}

std::error_code move_file(const std::string& from, const std::string& to) {
  return MoveFileExW(extended(from).c_str(), extended(to).c_str(), MOVEFILE_REPLACE_EXISTING) != 0
             ? std::error_code()
             : win32::last_error();
}

BOOL WINAPI ignore_interruption(DWORD /*event*/) { return TRUE; }

}  // namespace

File File::open_to_read(const std::string& path) {
  return File(opened(open_handle(path, GENERIC_READ, OPEN_EXISTING)));
}

File File::create(const std::string& path) { return File(opened(open_handle(path, GENERIC_WRITE, CREATE_NEW))); }

std::optional<File> File::create_nameless(const std::string& /*folder*/) { return std::nullopt; }

File::~File() {
  if (is_open()) CloseHandle(native(handle_));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): POSIX needs the file for it.
bool File::is_one_too_many() const { return false; }

File::Kind File::kind() const {
  const DWORD type = GetFileType(native(handle_));
  if (type != FILE_TYPE_DISK) return type == FILE_TYPE_PIPE ? Kind::pipe : Kind::other;
  BY_HANDLE_FILE_INFORMATION facts{};
  check(GetFileInformationByHandle(native(handle_), &facts) != 0);
  return (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? Kind::folder : Kind::regular;
}

std::size_t File::size() const {
  LARGE_INTEGER length{};
  return GetFileSizeEx(native(handle_), &length) != 0 ? static_cast<std::size_t>(length.QuadPart) : 0;
}

Bytes File::map() const {
  HANDLE mapping = CreateFileMappingW(native(handle_), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) return {};
  const void* const address = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  CloseHandle(mapping);
  return address == nullptr ? Bytes() : Bytes(static_cast<const std::byte*>(address), size());
}

void File::unmap(Bytes mapped) { UnmapViewOfFile(mapped.data()); }

/// Unlocking pages that are not locked takes them out of the working set.
void File::drop_pages(Bytes mapped) { VirtualUnlock(const_cast<std::byte*>(mapped.data()), mapped.size()); }

std::size_t File::read(std::span<std::byte> target) const { return read_from(native(handle_), target, nullptr); }

std::size_t File::read_at(std::size_t offset, std::span<std::byte> target) const {
  OVERLAPPED place = position(offset);
  return read_from(native(handle_), target, &place);
}

void File::reserve(std::size_t offset, std::size_t size) const {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(offset + size);
  check(SetFileInformationByHandle(native(handle_), FileEndOfFileInfo, &end, sizeof(end)) != 0);
}

std::size_t File::write_at(std::size_t offset, Bytes bytes) const {
  OVERLAPPED place = position(offset);
  DWORD count = 0;
  check(WriteFile(native(handle_), bytes.data(), static_cast<DWORD>(std::min(bytes.size(), kLargestTransfer)), &count,
                  &place) != 0);
  return count;
}

/// A new file has the permissions of its folder, as the old one usually had.
void File::prepare_to_replace(const std::string& old_path) const {
  if (path_exists(old_path)) check(FlushFileBuffers(native(handle_)) != 0);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): POSIX needs the file for it.
void File::give_name(const std::string& /*path*/) { throw std::logic_error("Windows has no nameless files"); }

void File::close() { check(CloseHandle(native(std::exchange(handle_, kClosed))) != 0); }

bool check_writable(const std::string& path) {
  const std::wstring name = extended(path);
  const DWORD attributes = GetFileAttributesW(name.c_str());
  const auto has = [attributes](DWORD bit) { return attributes != INVALID_FILE_ATTRIBUTES && (attributes & bit) != 0; };
  if (has(FILE_ATTRIBUTE_DIRECTORY)) throw std::system_error(std::make_error_code(std::errc::is_a_directory));
  if (has(FILE_ATTRIBUTE_READONLY)) throw std::system_error(std::make_error_code(std::errc::permission_denied));
  return !name.starts_with(LR"(\\.\)");
}

bool path_exists(const std::string& path) {
  return GetFileAttributesW(extended(path).c_str()) != INVALID_FILE_ATTRIBUTES;
}

void create_folders(const std::string& path) {
  if (path_exists(path)) return;
  const std::filesystem::path folder = to_path(path);
  if (folder.has_parent_path() && folder.parent_path() != folder) create_folders(to_text(folder.parent_path()));
  check(CreateDirectoryW(extended(path).c_str(), nullptr) != 0 || GetLastError() == ERROR_ALREADY_EXISTS);
}

/// A file that is mapped cannot be replaced, but it can be moved out of the way.
std::error_code rename_file(const std::string& from, const std::string& to) {
  const std::error_code error = move_file(from, to);
  const std::string aside = from + ".old";
  if (error.value() != ERROR_ACCESS_DENIED || move_file(to, aside)) return error;
  if (move_file(from, to)) {
    std::ignore = move_file(aside, to);
    return error;
  }
  remove_file(aside);
  return {};
}

std::string real_path(const std::string& path) {
  HANDLE file = open_handle(path, 0, OPEN_EXISTING);
  if (file == INVALID_HANDLE_VALUE) return {};
  std::wstring name(GetFinalPathNameByHandleW(file, nullptr, 0, 0), L'\0');
  name.resize(GetFinalPathNameByHandleW(file, name.data(), static_cast<DWORD>(name.size()), 0));
  CloseHandle(file);
  if (name.starts_with(kExtendedShare)) return win32::narrow(L'\\' + name.substr(kExtendedShare.size()));
  return win32::narrow(name.starts_with(kExtended) ? name.substr(kExtended.size()) : name);
}

void remove_file(const std::string& path) { DeleteFileW(extended(path).c_str()); }

bool is_same_file(const std::string& a, const std::string& b) {
  const auto identity = identity_of(a);
  return identity && identity == identity_of(b);
}

std::uint64_t process_id() { return GetCurrentProcessId(); }

struct ReplacementGuard::State {
  HANDLE turn;
};

/// A folder cannot be locked, and renaming takes no time, so all folders share one turn.
ReplacementGuard::ReplacementGuard(const std::string& /*folder*/) : state_(std::make_unique<State>()) {
  state_->turn = CreateMutexW(nullptr, FALSE, L"onnx2ir-replacing-files");
  if (state_->turn != nullptr) WaitForSingleObject(state_->turn, INFINITE);
  SetConsoleCtrlHandler(ignore_interruption, TRUE);
}

ReplacementGuard::~ReplacementGuard() {
  SetConsoleCtrlHandler(ignore_interruption, FALSE);
  if (state_->turn == nullptr) return;
  ReleaseMutex(state_->turn);
  CloseHandle(state_->turn);
}

}  // namespace onnx2ir

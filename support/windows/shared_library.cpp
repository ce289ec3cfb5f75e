#include "support/shared_library.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/text.hpp"
#include "support/windows/win32.hpp"

namespace onnx2ir {

std::string shared_library_file(std::string_view name) { return fmt::format("{}.dll", name); }

/// The libraries that it needs are looked for beside it, and never in the current folder.
SharedLibrary::SharedLibrary(const std::string& path) {
  std::filesystem::path file = to_path(path);
  const DWORD beside = file.has_parent_path() ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0;
  if (beside != 0) file = std::filesystem::absolute(file);
  handle_ = LoadLibraryExW(file.make_preferred().c_str(), nullptr, beside | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (handle_ == nullptr) fail("{}: {}", printable(path), win32::last_error().message());
}

void* SharedLibrary::address_of(const char* name) const {
  const FARPROC address = GetProcAddress(static_cast<HMODULE>(handle_), name);
  require(address != nullptr, "the library has no function {}", name);
  return reinterpret_cast<void*>(address);
}

}  // namespace onnx2ir

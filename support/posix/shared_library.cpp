#include "support/shared_library.hpp"

#include <dlfcn.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace onnx2ir {

std::string shared_library_file(std::string_view name) {
#ifdef __APPLE__
  return fmt::format("lib{}.dylib", name);
#else
  return fmt::format("lib{}.so", name);
#endif
}

SharedLibrary::SharedLibrary(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error(printable(dlerror()));  // NOLINT(concurrency-mt-unsafe): it is per thread
}

void* SharedLibrary::address_of(const char* name) const {
  void* const address = dlsym(handle_, name);
  require(address != nullptr, "the library has no function {}", name);
  return address;
}

}  // namespace onnx2ir

#pragma once

#include <string>

namespace onnx2ir {

/// What this system calls the file of a library: "libopenvino_c.so" or "openvino_c.dll".
std::string shared_library_file(std::string_view name);

/// A library that is loaded while the program runs. It stays loaded, since it may have started threads.
class SharedLibrary {
 public:
  /// A bare file name is looked for in the system's folders. Throws the system's reason if loading fails.
  explicit SharedLibrary(const std::string& path);

  /// Throws if the library lacks the function.
  template <class Signature>
  Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  void* handle_;
};

}  // namespace onnx2ir

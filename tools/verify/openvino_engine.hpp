#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ir/graph.hpp"
#include "support/shared_library.hpp"

namespace onnx2ir {

/// The user's own OpenVINO. It is loaded through its C API when it is needed, so no build depends on it.
class OpenVino {
 public:
  enum class Precision : std::uint8_t { accurate, device_default };

  struct Run {
    Tensors outputs;
    /// The type that floats were computed in, as OpenVINO names it. Empty if the device does not tell.
    std::string precision;
  };

  /// Looks in the Python package at `package` if one is given; else on the library path, in the package that
  /// `python3` would import, and among the system's libraries. Throws, saying how to get it, if it is nowhere.
  explicit OpenVino(const std::string& package = {});

  /// "2026.5.1".
  std::string version() const;

  /// Runs once for each set of inputs, and returns the last outputs.
  /// `graph` is what the file holds, and gives the types of the outputs. Throws OpenVINO's own message.
  Run run(const std::string& path, const Graph& graph, const std::vector<Tensors>& steps, const std::string& device,
          Precision precision) const;

 private:
  using Handle = std::shared_ptr<void>;

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const;
  /// For a function whose last argument receives an object, which the function `release` frees.
  template <class... Arguments>
  Handle create(const char* release, const char* function, Arguments... arguments) const;
  void check(int status) const;

  Handle compile(const std::string& path, const std::string& device, Precision precision) const;
  std::string precision_of(const Handle& model) const;
  std::span<std::byte> memory_of(const Handle& tensor) const;
  void set_input(const Handle& request, std::size_t index, const Tensor& input) const;
  Tensor output(const Handle& request, std::size_t index, ElementType element) const;

  SharedLibrary library_;
  Handle core_;
};

}  // namespace onnx2ir

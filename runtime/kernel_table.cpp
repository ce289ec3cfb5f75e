#include "runtime/kernel_table.hpp"

#include <array>

namespace onnx2ir::runtime {

// These references are strong: a static link would leave out every kernel that is only referred to weakly.
#define KERNEL(layer, name) extern const Kernel name##_kernel;
#include "runtime/kernels.def"
#undef KERNEL

namespace {

struct Entry {
  std::string_view layer_name;
  const Kernel* kernel;
};

constexpr auto kTable = std::to_array<Entry>({
#define KERNEL(layer, name) {#layer, &name##_kernel},
#include "runtime/kernels.def"  // NOLINT(readability-duplicate-include): the same list, expanded another way
#undef KERNEL
});

}  // namespace

const Kernel* find_kernel(std::string_view layer_name) {
  for (const Entry& entry : kTable) {
    if (entry.layer_name == layer_name) return entry.kernel;
  }
  return nullptr;
}

const Kernel& required_kernel(std::string_view layer_name) {
  const Kernel* const kernel = find_kernel(layer_name);
  require(kernel != nullptr, "the runtime has no kernel for {} layers", layer_name);
  if (kernel->compute == nullptr) {
    throw Error(fmt::format("the kernel for {} layers was cropped from this library", layer_name),
                "crop the full library again, with this model among the others");
  }
  return *kernel;
}

}  // namespace onnx2ir::runtime

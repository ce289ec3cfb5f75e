#include "cli/commands.hpp"
#include "cli/reference.hpp"
#include "support/process.hpp"

#if defined(ONNX2IR_MIMALLOC) && defined(__ELF__)
#include <mimalloc.h>

/// Page faults take up to a tenth of a conversion. This section runs before any library has allocated.
[[gnu::section(".preinit_array"), gnu::used]] static void (*const kAskForHugePages)() = [] {
  mi_option_enable(mi_option_large_os_pages);
};
#endif

int main(int argc, char** argv) {
  using namespace onnx2ir::cli;
  onnx2ir::share_allocator_with_plugins();
  // clang-format off
  std::vector<Command> commands{
      convert_command(),
      coverage_command(),
      inspect_command(),
      ops_command(),
      run_command(),
      verify_command(),
      simplify_command(),
      crop_command(),
  };
  // clang-format on
  commands.push_back(reference_command(commands));
  return run_command_line(commands, onnx2ir::program_arguments(argc, argv));
}

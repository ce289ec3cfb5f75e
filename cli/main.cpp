#include "cli/commands.hpp"
#include "cli/reference.hpp"
#include "support/process.hpp"

#ifdef ONNX2IR_MIMALLOC
#include <mimalloc.h>

/// Page faults take up to a tenth of a conversion. This runs before the first allocation.
[[gnu::constructor(101)]] static void ask_for_huge_pages() { mi_option_enable(mi_option_large_os_pages); }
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

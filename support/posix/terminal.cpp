#include "support/terminal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <initializer_list>
#include <tuple>
#include "support/mapped_file.hpp"

namespace onnx2ir {
namespace {

/// Only calls that are safe in a signal handler. Unfinished outputs have no name, and vanish.
extern "C" void report_lost_page(int /*signal*/) {
  for (const char* text : {"error: ", kInputCutShort, "\n"})
    std::ignore = write(STDERR_FILENO, text, std::strlen(text));
  _exit(1);
}

}  // namespace

void prepare_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, report_lost_page);
  // Otherwise an output file would get the number of a closed stream, and with it the messages.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

bool is_standard_error_a_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace onnx2ir

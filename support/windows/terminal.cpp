#include "support/terminal.hpp"
#include <fcntl.h>
#include <io.h>
#include <cstdio>
#include <cstdlib>
#include "support/mapped_file.hpp"
#include "support/windows/win32.hpp"

namespace onnx2ir {
namespace {

/// The code page is the console's, so it has to be given back.
class Utf8Console {
 public:
  Utf8Console() { SetConsoleOutputCP(CP_UTF8); }
  Utf8Console(const Utf8Console&) = delete;
  Utf8Console& operator=(const Utf8Console&) = delete;
  ~Utf8Console() { SetConsoleOutputCP(before_); }

 private:
  UINT before_ = GetConsoleOutputCP();
};

/// A mapped file cannot shrink on Windows, but its drive can go.
LONG WINAPI report_lost_page(EXCEPTION_POINTERS* failure) {
  if (failure->ExceptionRecord->ExceptionCode != EXCEPTION_IN_PAGE_ERROR) return EXCEPTION_CONTINUE_SEARCH;
  std::fprintf(stderr, "error: %s\n", kInputCutShort);
  std::_Exit(1);
}

}  // namespace

void prepare_standard_streams() {
  static const Utf8Console console;
  // Lines end as they do elsewhere.
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  AddVectoredExceptionHandler(0, report_lost_page);
}

bool is_standard_error_a_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

}  // namespace onnx2ir

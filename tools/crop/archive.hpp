#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnx2ir::crop {

/// One object in a static library. The views point into the library's bytes.
struct Member {
  std::string_view name;
  /// The header's time, owner, group and mode.
  std::string_view attributes;
  std::string_view contents;
  /// What the library's index says that it defines.
  std::vector<std::string_view> symbols;
};

/// Reads the archive format of GNU ar and llvm-ar on Linux. The objects may be for any processor.
std::vector<Member> read_archive(std::string_view bytes);

/// An archive of these members, in this order, with an index of their symbols.
std::string write_archive(const std::vector<Member>& members);

}  // namespace onnx2ir::crop

#include <gtest/gtest.h>

#include <filesystem>
#include <numeric>

#include "support/block_writer.hpp"
#include "support/mapped_file.hpp"
#include "support/output_file.hpp"
#include "support/weight_stream.hpp"
#include "tests/expect.hpp"

namespace onnx2ir {
namespace {

std::ptrdiff_t entry_count(const test::TemporaryFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

TEST(OutputFile, LeavesEarlierFilesUntilCommitted) {
  const test::TemporaryFolder folder;
  OutputFile(folder.write("m.xml", "earlier")).append("abandoned");
  EXPECT_EQ(folder.read("m.xml"), "earlier");
  EXPECT_EQ(entry_count(folder), 1);
}

TEST(OutputFile, CommitsAPair) {
  const test::TemporaryFolder folder;
  OutputFile xml(folder.write("m.xml", "earlier"));
  OutputFile bin(folder.path("m.bin"));
  xml.append("graph");
  bin.append("weights");
  OutputFile::commit({&bin, &xml});
  EXPECT_EQ(folder.read("m.xml") + folder.read("m.bin"), "graphweights");
  EXPECT_EQ(entry_count(folder), 2);
}

TEST(OutputFile, RestoresEarlierFilesIfACommitFails) {
  const test::TemporaryFolder folder;
  OutputFile xml(folder.write("m.xml", "earlier"));
  OutputFile bin(folder.path("gone/m.bin"));
  std::filesystem::remove_all(folder.path("gone"));
  EXPECT_TRUE(test::fails_with("cannot write", [&] { OutputFile::commit({&bin, &xml}); }));
  EXPECT_EQ(folder.read("m.xml"), "earlier");
}

TEST(BlockWriter, TakesPiecesInAnyOrder) {
  const test::TemporaryFolder folder;
  std::string text;
  for (int number = 0; text.size() < 4 * kCachedSize + 9; ++number) text += std::to_string(number);
  const Bytes bytes = std::as_bytes(std::span(text));
  const std::vector<std::size_t> cuts{0, 1, kCachedSize, kCachedSize + 7, 4 * kCachedSize + 3, bytes.size()};
  OutputFile file(folder.path("m.bin"));
  BlockWriter blocks(file);
  for (const std::size_t piece : {4, 1, 3, 0, 2})
    blocks.write(cuts[piece], bytes.subspan(cuts[piece], cuts[piece + 1] - cuts[piece]));
  blocks.finish();
  OutputFile::commit({&file});
  EXPECT_TRUE(folder.read("m.bin") == text);
}

TEST(WeightStream, WritesLargeAndSmallPiecesWhereTheyBelong) {
  const test::TemporaryFolder folder;
  std::vector<Placement> placements;
  std::size_t end = 0;
  for (const std::int32_t length : {3, 3'000'001, 5, 7, 70'000, 1}) {
    std::vector<std::int32_t> numbers(length);
    std::iota(numbers.begin(), numbers.end(), length);
    // Some pieces follow a gap, as alignment leaves them.
    const std::size_t offset = end + length % 5;
    placements.push_back({offset, std::make_shared<Buffer>(std::as_bytes(std::span(numbers)))});
    end = offset + placements.back().bytes->size();
  }
  OutputFile file(folder.path("m.bin"));
  WeightStream stream(file);
  for (const Placement& placement : placements) stream.add(placement);
  stream.finish();
  EXPECT_EQ(file.size(), end);
  OutputFile::commit({&file});
  const auto written = MappedFile::open(folder.path("m.bin"));
  for (const auto& [offset, bytes] : placements) {
    EXPECT_TRUE(same_bytes(*written->view(offset, bytes->size()), *bytes)) << offset;
  }
}

TEST(WeightStream, PassesOnWhatGoesWrongInEitherThread) {
  struct Unreadable final : Storage {
    using Storage::Storage;
    const std::byte* data() const override { throw Error("unreadable"); }
  };
  const test::TemporaryFolder folder;
  constexpr std::size_t kSize = 4U << 20U;
  OutputFile file(folder.path("m.bin"));
  WeightStream stream(file);
  for (std::size_t index = 0; index < 8; ++index) stream.add({index * kSize, std::make_shared<Unreadable>(kSize)});
  EXPECT_TRUE(test::fails_with("unreadable", [&] { stream.finish(); }));
}

}  // namespace
}  // namespace onnx2ir

#include <gtest/gtest.h>

#include <filesystem>
#include <numeric>

#include "ir/xml/bin_layout.hpp"
#include "ir/xml/xml_writer.hpp"
#include "support/mapped_file.hpp"
#include "support/output_file.hpp"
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

TEST(BinLayout, StoresEqualTensorsOnceAndAlignsThem) {
  xml::BinLayout layout;
  EXPECT_EQ(layout.place(Tensor::of<std::uint8_t>({3}, {1, 2, 3})), 0);
  EXPECT_EQ(layout.place(Tensor::list({7, 8})), 8);
  EXPECT_EQ(layout.place(Tensor::list({7, 8})), 8);
  EXPECT_EQ(layout.place(Tensor::list({7, 9})), 24);
  EXPECT_EQ(layout.size(), 40);
}

TEST(WeightStream, WritesLargeAndSmallTensorsWhereTheyBelong) {
  const test::TemporaryFolder folder;
  xml::BinLayout layout;
  std::vector<std::pair<std::size_t, Tensor>> placed;
  for (const std::int64_t length : {3, 1'000'001, 5, 7, 70'000, 1}) {
    std::vector<std::int32_t> numbers(length);
    std::iota(numbers.begin(), numbers.end(), static_cast<std::int32_t>(length));
    const Tensor tensor = Tensor::of({length}, numbers);
    placed.emplace_back(layout.place(tensor), tensor);
  }
  OutputFile file(folder.path("m.bin"));
  file.extend(layout.size());
  stream_weights(layout.placements(), file);
  OutputFile::commit({&file});
  const auto written = MappedFile::open(folder.path("m.bin"));
  for (const auto& [offset, tensor] : placed) {
    EXPECT_TRUE(same_bytes(*written->view(offset, tensor.byte_size()), *tensor.storage())) << offset;
  }
}

TEST(XmlWriter, EscapesWhateverANameHolds) {
  std::string text;
  xml::XmlWriter writer([&text](std::string_view part) { text += part; });
  writer.open("layer").attribute("name", "<a>&\"\n\x01\xff").close();
  writer.finish();
  EXPECT_EQ(text, "<?xml version=\"1.0\"?>\n<layer name=\"&lt;a&gt;&amp;&quot;&#10;\\x01\\xff\"/>\n");
}

}  // namespace
}  // namespace onnx2ir

#include <gtest/gtest.h>

#include "ir/xml/bin_layout.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir {
namespace {

TEST(BinLayout, StoresEqualTensorsOnceAndAlignsThem) {
  xml::BinLayout layout;
  EXPECT_EQ(layout.place(Tensor::of<std::uint8_t>({3}, {1, 2, 3})), 0);
  EXPECT_EQ(layout.place(Tensor::list({7, 8})), 8);
  EXPECT_EQ(layout.place(Tensor::list({7, 8})), 8);
  EXPECT_EQ(layout.place(Tensor::list({7, 9})), 24);
  EXPECT_EQ(layout.size(), 40);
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

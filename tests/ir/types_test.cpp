#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "ir/narrow_float.hpp"
#include "ir/shape.hpp"
#include "ir/tensor.hpp"
#include "support/text.hpp"
#include "tests/expect.hpp"

namespace onnx2ir {
namespace {

using enum ElementType;
using test::fails_with;

TEST(Dim, ProductsCancel) {
  const Dim batch = Dim::unknown_size();
  const Dim length = Dim::unknown_size();
  EXPECT_EQ(batch * length * 12 / (length * 3), batch * 4);
  EXPECT_EQ(batch * 6 / batch, 6);
  EXPECT_FALSE((batch * 5).divide_exactly(2));
  EXPECT_FALSE(batch.divide_exactly(length));
}

TEST(Dim, TheSameCalculationGivesTheSameSymbol) {
  const Dim past = Dim::unknown_size();
  const Dim length = Dim::unknown_size();
  EXPECT_EQ(past + length, length + past);
  EXPECT_EQ((past + 1) / 2, (past + 1) / 2);
  EXPECT_NE((past + 1) / 2, (length + 1) / 2);
  EXPECT_EQ(past + past, past * 2);
}

TEST(Dim, OnlySizesAreKnownNotToBeNegative) {
  const Dim size = Dim::unknown_size();
  EXPECT_FALSE(size.may_equal(-1));
  EXPECT_FALSE((size + 3).may_equal(-1));
  EXPECT_TRUE((size - 3).may_equal(-1));
  EXPECT_TRUE(Dim::unknown_integer().may_equal(-1));
}

TEST(Dim, OverflowIsAnError) {
  EXPECT_TRUE(fails_with("overflows", [] { return Dim(std::int64_t{1} << 40) * (std::int64_t{1} << 40); }));
  EXPECT_TRUE(fails_with("overflows", [] { return element_count(Ints{0, 1LL << 40, 1LL << 40}); }));
}

TEST(Shape, BroadcastsAsNumPyDoes) {
  const Dim n = Dim::unknown_size();
  EXPECT_EQ(broadcast({n, 1, 3}, {4, 1}), (Shape{n, 4, 3}));
  EXPECT_EQ(broadcast({n}, {5}), Shape{5});
  EXPECT_EQ(broadcast({1}, {0}), Shape{0});
  EXPECT_TRUE(fails_with("cannot be broadcast", [] { return broadcast({2, 4}, {2, 3}); }));
}

TEST(Shape, EitherOfTwoUnknownSizesMayBeOne) {
  const Dim a = Dim::unknown_size();
  const Dim b = Dim::unknown_size();
  const Dim both = broadcast({a}, {b}).front();
  EXPECT_NE(both, a);
  EXPECT_NE(both, b);
  EXPECT_EQ(both, broadcast({b}, {a}).front());
}

TEST(ElementType, KnowsWhichConversionsAreExact) {
  EXPECT_TRUE(converts_exactly(f16, f32));
  EXPECT_TRUE(converts_exactly(u8, f16));
  EXPECT_TRUE(converts_exactly(boolean, i8));
  EXPECT_FALSE(converts_exactly(i32, f32));
  EXPECT_FALSE(converts_exactly(bf16, f16));
  EXPECT_FALSE(converts_exactly(i8, u64));
  EXPECT_FALSE(converts_exactly(f16, i64));
}

// The bit patterns are those of IEEE 754 and of ONNX's description of 8-bit floats.
TEST(NarrowFloat, RoundsToNearestEven) {
  EXPECT_EQ(encode_narrow_float(f16, 1), 0x3C00);
  EXPECT_EQ(encode_narrow_float(f16, 2049), 0x6800);
  EXPECT_EQ(encode_narrow_float(f16, 2051), 0x6802);
  EXPECT_EQ(encode_narrow_float(f16, 65519), 0x7BFF);
  EXPECT_EQ(encode_narrow_float(f16, 65520), 0x7C00);
  EXPECT_EQ(encode_narrow_float(f16, -0x1p-24), 0x8001);
  EXPECT_EQ(encode_narrow_float(bf16, 1), 0x3F80);
  EXPECT_EQ(encode_narrow_float(f8e4m3, 448), 0x7E);
  EXPECT_TRUE(std::isnan(decode_narrow_float(f8e4m3, encode_narrow_float(f8e4m3, 1000))));
}

TEST(NarrowFloat, EveryHalfSurvivesARoundTrip) {
  for (std::uint16_t bits = 0; bits <= 0x7C00; ++bits) {
    ASSERT_EQ(encode_narrow_float(f16, decode_narrow_float(f16, bits)), bits);
  }
}

TEST(Tensor, PacksFourBitElementsLowFirst) {
  const Tensor packed = Tensor::from_ints(i4, {3}, Ints{-8, 7, -1});
  EXPECT_EQ(packed.values<std::uint8_t>()[0], 0x78);
  EXPECT_EQ(packed.byte_size(), 2);
  EXPECT_EQ(packed.to_ints(), (Ints{-8, 7, -1}));
}

TEST(Tensor, KeepsIntegersThatDoublesCannot) {
  const Ints large{std::numeric_limits<std::int64_t>::max() - 1};
  EXPECT_EQ(Tensor::from_ints(i64, {1}, large).to_ints(), large);
}

TEST(Tensor, GivesWindows) {
  const Tensor whole = Tensor::list({0, 1, 2, 3, 4, 5});
  EXPECT_EQ(whole.window(2, {2, 2}).to_ints(), (Ints{2, 3, 4, 5}));
  EXPECT_TRUE(fails_with("outside", [&] { return whole.window(3, {4}); }));
  EXPECT_TRUE(fails_with("needs 40 bytes", [&] { return whole.reshaped({5}); }));
}

TEST(Text, StaysText) {
  EXPECT_EQ(printable("权重 \x1b[2J\xff\xc2\x9b"), "权重 \\x1b[2J\\xff\\xc2\\x9b");
  EXPECT_EQ(printable("a\nb\tc", "\n"), "a\nb\\x09c");
}

TEST(Text, UniqueNamesAvoidTakenSuffixes) {
  UniqueNames names;
  EXPECT_EQ(names.take("a_1"), "a_1");
  EXPECT_EQ(names.take("a"), "a");
  EXPECT_EQ(names.take("a"), "a_2");
}

}  // namespace
}  // namespace onnx2ir

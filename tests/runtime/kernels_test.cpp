// The corners of the kernels that no other engine can vouch for. Ordinary values are compared with ONNX Runtime's in
// tests/e2e/runtime/test_kernels.py.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>

#include "ir/layers/convolution.hpp"
#include "ir/layers/elementwise.hpp"
#include "ir/layers/gather.hpp"
#include "ir/layers/matrix.hpp"
#include "ir/layers/reduce.hpp"
#include "ir/layers/reshaping.hpp"
#include "ir/layers/slicing.hpp"
#include "ir/narrow_float.hpp"
#include "runtime/evaluate.hpp"
#include "tests/expect.hpp"

namespace onnx2ir {
namespace {

using enum ElementType;
using enum Eltwise::Operation;
using test::fails_with;

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kSmallest = std::numeric_limits<std::int64_t>::min();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Tensor run(const Op& op, const Tensors& inputs) { return runtime::evaluate(op, inputs).at(0); }

Tensor ints(ElementType element, const Ints& values) {
  return Tensor::from_ints(element, {std::ssize(values)}, values);
}

Tensor floats(ElementType element, const std::vector<double>& values) {
  return Tensor::from_doubles(element, {std::ssize(values)}, values);
}

Ints combined(Eltwise::Operation operation, ElementType element, const Ints& a, const Ints& b) {
  return run(Eltwise{operation}, {ints(element, a), ints(element, b)}).to_ints();
}

TEST(Eltwise, KeepsLargeIntegersExact) {
  constexpr std::int64_t kOdd = (std::int64_t{1} << 53) + 1;
  EXPECT_EQ(combined(sum, i64, {kOdd}, {2}), Ints{kOdd + 2});
  EXPECT_EQ(combined(Eltwise::Operation::div, i64, {3 * kOdd, -7}, {3, 2}), (Ints{kOdd, -3}));
  EXPECT_EQ(combined(equal, i64, {kOdd}, {kOdd - 1}), Ints{0});
  EXPECT_EQ(combined(Eltwise::Operation::pow, i64, {3}, {39}), Ints{4052555153018976267});
  EXPECT_EQ(combined(less, u64, {1}, {-1}), Ints{1});
}

TEST(Eltwise, WrapsRound) {
  EXPECT_EQ(combined(sum, i64, {kLargest}, {1}), Ints{kSmallest});
  EXPECT_EQ(combined(Eltwise::Operation::div, i64, {kSmallest}, {-1}), Ints{kSmallest});
  EXPECT_EQ(combined(mod, i64, {kSmallest}, {-1}), Ints{0});
  EXPECT_EQ(combined(mul, i8, {100}, {2}), Ints{-56});
  EXPECT_EQ(combined(sub, u8, {1}, {2}), Ints{255});
  EXPECT_EQ(combined(sum, i4, {7, -8, 1}, {1}), (Ints{-8, -7, 2}));
  EXPECT_EQ(combined(shift_left, u8, {255}, {1, 8, 64}), (Ints{254, 0, 0}));
  EXPECT_EQ(combined(shift_right, i32, {-8}, {1, 100}), (Ints{-4, -1}));
}

TEST(Eltwise, GivesRemaindersAndNegativePowersTheirSigns) {
  EXPECT_EQ(combined(mod, i32, {-7, 7}, {3, -3}), (Ints{-1, 1}));
  EXPECT_EQ(combined(floor_mod, i32, {-7, 7, 6}, {3, -3, -3}), (Ints{2, -2, 0}));
  EXPECT_EQ(combined(Eltwise::Operation::pow, i32, {1, -1, -1, 2}, {-5, -5, -4, -1}), (Ints{1, -1, 1, 0}));
}

TEST(Eltwise, RefusesToDivideIntegersByZero) {
  for (const auto operation : {Eltwise::Operation::div, mod, floor_mod}) {
    EXPECT_TRUE(fails_with("divided by zero", [&] { combined(operation, i32, {1}, {0}); }));
  }
}

TEST(Kernels, CarryNanThroughExtremes) {
  const Tensor x = floats(f32, {1, kNan, 3});
  for (const auto operation : {max, min}) {
    EXPECT_TRUE(std::isnan(run(Eltwise{operation}, {x, floats(f32, {2})}).double_at(1)));
    EXPECT_TRUE(std::isnan(run(Eltwise{operation}, {floats(f32, {2}), x}).double_at(1)));
  }
  EXPECT_TRUE(std::isnan(run(Reduce{Reduce::Operation::max}, {x, Tensor::list({0})}).double_at(0)));
  EXPECT_TRUE(std::isnan(run(Reduce{Reduce::Operation::min}, {x, Tensor::list({0})}).double_at(0)));
  EXPECT_TRUE(std::isnan(run(Clamp{0, 2}, {x}).double_at(1)));
  EXPECT_TRUE(std::isnan(run(Activation{}, {x}).double_at(1)));
  EXPECT_TRUE(std::isnan(run(Pooling{.window = Window::plain({3})}, {x.reshaped({1, 1, 3})}).double_at(0)));
  EXPECT_EQ(run(ArgMax{}, {x}).to_ints(), Ints{1});
}

TEST(Reduce, GivesTheIdentityForNothing) {
  const auto of_nothing = [](Reduce::Operation operation, ElementType element) {
    return run(Reduce{operation}, {Tensor::zeros(element, {0}), Tensor::list({0})});
  };
  EXPECT_EQ(of_nothing(Reduce::Operation::prod, f32).double_at(0), 1);
  EXPECT_EQ(of_nothing(Reduce::Operation::max, f16).double_at(0), -kInfinity);
  EXPECT_EQ(of_nothing(Reduce::Operation::max, i8).int_at(0), -128);
  EXPECT_EQ(of_nothing(Reduce::Operation::min, i64).int_at(0), kLargest);
  EXPECT_EQ(of_nothing(Reduce::Operation::logical_and, boolean).int_at(0), 1);
  EXPECT_TRUE(fails_with("mean of nothing", [&] { of_nothing(Reduce::Operation::mean, i32); }));
}

TEST(Kernels, AcceptEmptyTensors) {
  const Tensor x = floats(f32, {1, 2});
  EXPECT_EQ(run(Concat{}, {floats(f32, {}), x}), x);
  EXPECT_EQ(run(Eltwise{sum}, {Tensor::zeros(f32, {0, 2}), x}).shape(), (Ints{0, 2}));
  EXPECT_EQ(run(MatMul{}, {Tensor::zeros(f32, {1, 0}), Tensor::zeros(f32, {0, 2}), x}), x.reshaped({1, 2}));
  EXPECT_EQ(run(Pad{}, {floats(f32, {}), Tensor::list({1}), Tensor::list({1}), Tensor::scalar(f32, 5)}),
            floats(f32, {5, 5}));
  EXPECT_EQ(runtime::evaluate(Split{}, Tensors{x, Tensor::list({2, 0})}), (Tensors{x, floats(f32, {})}));
}

TEST(Cast, AgreesWithTheScalarCodeOnEveryHalf) {
  std::vector<std::uint16_t> patterns(1U << 16U);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const ElementType element : {f16, bf16}) {
    const Tensor halves(element, {std::ssize(patterns)}, Tensor::of({std::ssize(patterns)}, patterns).storage());
    const Tensor singles = run(Cast{f32}, {halves});
    const Tensor doubles = run(Cast{f64}, {halves});
    for (const std::uint16_t bits : patterns) {
      const double value = decode_narrow_float(element, bits);
      for (const double got : {singles.double_at(bits), doubles.double_at(bits)}) {
        ASSERT_TRUE(got == value || (std::isnan(got) && std::isnan(value))) << bits;
      }
    }
  }
}

TEST(Cast, RoundsHalvesToEvenOnEveryPath) {
  for (const ElementType element : {f16, bf16}) {
    std::vector<double> values{65519, 65520, 1e38, -kInfinity, 1e-30};
    for (std::uint16_t bits = 0; bits < 0x7BFF; bits += 37) {
      const auto tie = static_cast<float>(
          (decode_narrow_float(element, bits) + decode_narrow_float(element, static_cast<std::uint16_t>(bits + 1))) /
          2);
      values.insert(values.end(), {tie, -tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    EXPECT_EQ(run(Cast{element}, {floats(f32, values)}), floats(element, values));
    // A single element is too short for the vector code.
    for (const double value : values) ASSERT_EQ(run(Cast{element}, {floats(f32, {value})}), floats(element, {value}));
    EXPECT_TRUE(std::isnan(run(Cast{element}, {floats(f32, {kNan})}).double_at(0)));
  }
}

TEST(Cast, HandlesTheEdgesOfIntegers) {
  EXPECT_EQ(run(Cast{i64}, {floats(f32, {-1.9, kNan, 1e30, -1e30})}).to_ints(), (Ints{-1, 0, kLargest, kSmallest}));
  EXPECT_EQ(run(Cast{u64}, {floats(f64, {0x1.8p63})}).double_at(0), 0x1.8p63);
  EXPECT_EQ(run(Cast{f32}, {ints(u64, {-1})}).double_at(0), 0x1p64);
  EXPECT_EQ(run(Cast{i8}, {ints(i64, {200, -129})}).to_ints(), (Ints{-56, 127}));
  EXPECT_EQ(run(Cast{boolean}, {floats(f32, {0.25, -0.0, kNan})}).to_ints(), (Ints{1, 0, 1}));
}

TEST(Cast, PacksAndUnpacks) {
  const Tensor packed = run(Cast{i4}, {floats(f32, {1, -2, 7})});
  EXPECT_EQ(packed.values<std::uint8_t>()[0], 0xE1);
  EXPECT_EQ(packed.values<std::uint8_t>()[1], 0x07);
  EXPECT_EQ(run(Cast{f32}, {packed}), floats(f32, {1, -2, 7}));
  EXPECT_EQ(run(Cast{f8e4m3}, {floats(f32, {448, 0.47})}).to_doubles(), (std::vector{448, 0.46875}));
  EXPECT_EQ(run(Cast{f32}, {floats(f4e2m1, {-6, 0.5, 3})}), floats(f32, {-6, 0.5, 3}));
}

TEST(Movement, ReachesIntoPackedTensors) {
  const Tensor x = ints(u4, {1, 2, 3, 13, 14, 15}).reshaped({2, 3});
  EXPECT_EQ(run(Permute{{1, 0}}, {x}).to_ints(), (Ints{1, 13, 2, 14, 3, 15}));
  EXPECT_EQ(run(Gather{}, {x, Tensor::list({-1})}), ints(u4, {13, 14, 15}).reshaped({1, 3}));
}

TEST(Movement, RefusesAnIndexOutOfRange) {
  const Tensor x = ints(i32, {1, 2, 3});
  for (const Tensor& index : {ints(i32, {3}), ints(i64, {-4}), ints(u64, {-1})}) {
    EXPECT_TRUE(fails_with("out of range", [&] { run(Gather{}, {x, index}); }));
  }
}

TEST(Movement, SlicesWithExtremeSteps) {
  const auto slice = [](std::int64_t start, std::int64_t end, std::int64_t step) {
    const Tensor x = ints(i32, {1, 2, 3, 4, 5, 6}).reshaped({3, 2});
    return run(Slice{}, {x, Tensor::list({start}), Tensor::list({end}), Tensor::list({step}), Tensor::list({0})});
  };
  EXPECT_EQ(slice(1, kLargest, kLargest).to_ints(), (Ints{3, 4}));
  EXPECT_EQ(slice(-1, kSmallest, -2).to_ints(), (Ints{5, 6, 1, 2}));
}

TEST(Movement, PadsFurtherThanTheAxisIsLong) {
  const auto pad = [](Pad::Mode mode, std::int64_t begin, std::int64_t end) {
    return run(Pad{mode}, {ints(i32, {1, 2, 3}), Tensor::list({begin}), Tensor::list({end}), Tensor::scalar(i32, 9)});
  };
  EXPECT_EQ(pad(Pad::Mode::reflect, 5, 0).to_ints(), (Ints{2, 1, 2, 3, 2, 1, 2, 3}));
  EXPECT_EQ(pad(Pad::Mode::symmetric, 0, 4).to_ints(), (Ints{1, 2, 3, 3, 2, 1, 1}));
  EXPECT_EQ(pad(Pad::Mode::constant, -1, 1).to_ints(), (Ints{2, 3, 9}));
}

TEST(MatMul, KeepsIntegersExact) {
  constexpr std::int64_t kOdd = (std::int64_t{1} << 30) + 1;
  EXPECT_EQ(run(MatMul{}, {ints(i64, {kOdd, 1}), ints(i64, {kOdd, 2})}).to_ints(), Ints{kOdd * kOdd + 2});
}

}  // namespace
}  // namespace onnx2ir

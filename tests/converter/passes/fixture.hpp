#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>
#include <string_view>

#include "ir/builder.hpp"

// The tests of a pass are the suite that bears its name: FuseBias for fuse-bias. Near misses are called Leaves...
namespace onnx2ir::test {

/// A Builder that also makes up the numbers to run its graph on. It folds nothing.
class Sketch : public Builder {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a test is to see the same numbers each time.
  explicit Sketch(Graph& graph) : Builder(graph) {}

  /// An f32 input that is fed noise, with 3 for each dynamic size.
  Value input(const Shape& shape);
  Value input(const Tensor& fed);
  /// An f32 constant.
  Value weights(Ints shape) { return constant(noise(std::move(shape))); }
  /// Other numbers each time, of either sign and between 0.25 and 1.25 in size, so that they can be divided by.
  Tensor noise(Ints shape);

  const Tensors& feed() const { return feed_; }

 private:
  Tensors feed_;
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): every run is to see the same numbers
};

/// Returns the graph's last output.
using Build = std::function<Value(Sketch& b)>;

/// Expects that the suite's pass acts, and that the passes together leave `layers` and the same numbers. With the pass
/// switched off, the numbers must hold too, but the graph must differ. Returns the optimised graph.
/// `layers` lacks inputs, outputs and constants, and has bodies in braces: "If {Eltwise} {Activation} Permute".
Graph expect_rewritten(std::string_view layers, const Build& build);

/// Expects that the suite's pass alone changes nothing, and that all passes together keep the numbers.
void expect_left_alone(const Build& build);

/// What gives the graph's last output.
inline const Layer& last_layer(const Graph& graph) { return graph.outputs().back()->input(0).producer(); }

/// "FuseBias" for "fuse-bias".
std::string suite_name(std::string_view pass);

}  // namespace onnx2ir::test

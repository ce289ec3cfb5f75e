// The passes that remove layers which need not run: dead, repeated, idle and constant ones.

#include "ir/layers/random.hpp"
#include "ir/layers/reshaping.hpp"
#include "tests/converter/passes/fixture.hpp"

namespace onnx2ir::test {
namespace {

using enum ElementType;
using Function = Activation::Function;

Value rows(Sketch& b) { return b.input({Dim::unknown_size(), 4}); }
Value relu(Sketch& b, Value x) { return b.apply(Function::relu, x); }
Value random_numbers(Sketch& b, std::int64_t seed) { return b.emit(RandomUniform{seed}, {b.list({4})}); }

TEST(RemoveDead, RemovesAChainThatNothingReads) {
  expect_rewritten("Activation", [](Sketch& b) {
    const Value x = rows(b);
    b.add(b.apply(Function::exp, x), 2);
    return relu(b, x);
  });
}

TEST(RemoveDead, LeavesAnUnreadInputAndALayerWithOneOutputInUse) {
  expect_left_alone([](Sketch& b) {
    rows(b);
    return b.split(rows(b), 1, {1, 3}).back();
  });
}

TEST(RemoveDuplicates, ComputesEqualChainsOnEqualConstantsOnce) {
  const Graph graph = expect_rewritten("Eltwise Activation Eltwise", [](Sketch& b) {
    const Value x = rows(b);
    const Tensor floor = b.noise({4});
    const auto chain = [&] { return b.apply(Function::exp, b.max(x, b.constant(floor))); };
    return b.mul(chain(), chain());
  });
  EXPECT_EQ(last_layer(graph).input(0), last_layer(graph).input(1));
}

TEST(RemoveDuplicates, KnowsTheSameSizesFromTwoTensors) {
  expect_rewritten("ShapeOf Concat", [](Sketch& b) {
    const Value x = rows(b);
    const Value sizes = b.shape_of(x);
    return b.concat({sizes, b.shape_of(relu(b, x))});
  });
}

TEST(RemoveDuplicates, LeavesOtherAttributes) {
  expect_left_alone([](Sketch& b) {
    const Value x = rows(b);
    return b.add(b.emit(Activation{Function::elu, 1}, {x}), b.emit(Activation{Function::elu, 2}, {x}));
  });
}

TEST(RemoveDuplicates, LeavesOtherConstants) {
  expect_left_alone([](Sketch& b) {
    const Value x = rows(b);
    return b.add(b.max(x, b.weights({4})), b.max(x, b.weights({4})));
  });
}

TEST(RemoveDuplicates, LeavesRandomLayers) {
  expect_left_alone([](Sketch& b) { return b.add(random_numbers(b, 7), random_numbers(b, 7)); });
}

TEST(RemoveNoOps, RemovesNeutralArithmetic) {
  expect_rewritten("Activation", [](Sketch& b) {
    const Value x = b.pow(b.div(b.mul(1, b.mul(rows(b), 1)), 1), 1);
    return relu(b, b.sub(b.add(0, b.add(x, 0)), 0));
  });
}

TEST(RemoveNoOps, RemovesMovesThatKeepEveryElementInPlace) {
  expect_rewritten("Activation", [](Sketch& b) {
    const Value whole = b.slice(rows(b), 0, 0, Builder::kToTheEnd);
    const Value x = b.gather(b.pad(b.permute(whole, {0, 1}), {0, 0}, {0, 0}), b.list({0, 1, 2, 3}), 1);
    return relu(b, b.split(b.emit(Tile{}, {x, b.list({1, 1})}), 1, {4}).front());
  });
}

TEST(RemoveNoOps, DecidesASelectOnAConstant) {
  for (const double condition : {0, 1}) {
    expect_rewritten("Activation", [condition](Sketch& b) {
      return relu(b, b.select(b.scalar(boolean, condition), b.input({4}), b.input({4})));
    });
  }
}

TEST(RemoveNoOps, DropsTheEmptyPiecesOfAConcat) {
  const Graph graph =
      expect_rewritten("Concat", [](Sketch& b) { return b.concat({rows(b), b.weights({0, 4}), rows(b)}); });
  EXPECT_EQ(last_layer(graph).inputs().size(), 2);
}

TEST(RemoveNoOps, LeavesMovesThatKeepOnlyTheShape) {
  expect_left_alone([](Sketch& b) { return b.slice(rows(b), 1, -1, -9, -1); });
  expect_left_alone([](Sketch& b) { return b.permute(b.input({4, 4}), {1, 0}); });
  expect_left_alone([](Sketch& b) { return b.gather(rows(b), b.list({0, 2, 1, 3}), 1); });
  expect_left_alone([](Sketch& b) { return b.pad(rows(b), {0, 1}, {0, -1}); });
}

TEST(RemoveNoOps, LeavesAOneThatBroadcasts) {
  expect_left_alone([](Sketch& b) { return b.mul(b.input({4}), b.constant(Tensor::of<float>({2, 1}, {1, 1}))); });
}

TEST(RemoveNoOps, LeavesANumberThatIsNeutralOnTheOtherSide) {
  expect_left_alone([](Sketch& b) { return b.sub(0, b.div(1, rows(b))); });
}

TEST(MergeCasts, SkipsAWiderType) {
  const Graph graph = expect_rewritten("Cast", [](Sketch& b) { return b.cast(b.cast(rows(b), f64), f16); });
  EXPECT_EQ(last_layer(graph).input(0).element(), f32);
}

TEST(MergeCasts, RemovesARoundTrip) {
  expect_rewritten("Activation", [](Sketch& b) { return relu(b, b.cast(b.cast(rows(b), f64), f32)); });
}

TEST(MergeCasts, LeavesACastThatRounds) {
  for (const ElementType narrow : {i32, f16}) {
    expect_left_alone([narrow](Sketch& b) { return b.cast(b.cast(rows(b), narrow), f32); });
  }
}

TEST(FoldConstants, ComputesSmallAndLargeConstants) {
  for (const std::int64_t columns : {2, 5000}) {
    expect_rewritten(
        "MatMul", [columns](Sketch& b) { return b.matmul(rows(b), b.apply(Function::neg, b.weights({4, columns}))); });
  }
}

TEST(FoldConstants, ComputesWeightsThatAreCutIntoPieces) {
  expect_rewritten("MatMul", [](Sketch& b) {
    const Value whole = b.weights({4, 4000});
    return b.matmul(rows(b), b.concat({b.slice(whole, 1, 2500, 4000), b.slice(whole, 1, 0, 2500)}, 1));
  });
}

TEST(FoldConstants, LeavesAResultThatWouldEnlargeTheFile) {
  expect_left_alone([](Sketch& b) { return b.filled(f32, 1, b.list({100, 100})); });
}

TEST(FoldConstants, LeavesWeightsThatWouldBeStoredTwice) {
  expect_left_alone([](Sketch& b) {
    const Value table = b.weights({100, 100});
    b.graph().add_output("table", table);
    return b.permute(table, {1, 0});
  });
}

TEST(FoldConstants, LeavesRandomLayers) {
  expect_left_alone([](Sketch& b) { return random_numbers(b, 7); });
}

}  // namespace
}  // namespace onnx2ir::test

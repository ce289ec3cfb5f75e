#include "ir/layers/matrix.hpp"
#include "ir/layers/reshaping.hpp"
#include "tests/converter/passes/fixture.hpp"

namespace onnx2ir::test {
namespace {

Ints target_of(const Layer& reshape) {
  const Tensor* target = reshape.input(1).constant();
  return target != nullptr ? target->to_ints() : Ints();
}

TEST(FoldShapes, CopiesASizeThatStaysInPlace) {
  const Graph graph = expect_rewritten("Reshape", [](Sketch& b) {
    const Value x = b.input({Dim::unknown_size(), 4});
    return b.reshape(x, b.concat({b.dim(x, 0), b.list({2, 2})}));
  });
  EXPECT_EQ(target_of(last_layer(graph)), (Ints{0, 2, 2}));
}

TEST(FoldShapes, InfersASizeThatMoves) {
  const Graph graph = expect_rewritten("Reshape", [](Sketch& b) {
    const Value x = b.input({Dim::unknown_size(), 4});
    return b.reshape(x, b.concat({b.list({2, 2}), b.dim(x, 0)}));
  });
  EXPECT_EQ(target_of(last_layer(graph)), (Ints{2, 2, -1}));
}

TEST(FoldShapes, FillsOnlyThePartOfALargeTensorThatIsRead) {
  expect_rewritten("Eltwise", [](Sketch& b) {
    return b.add(b.input({2, 100}), b.slice(b.filled(ElementType::f32, 0.5, b.list({100, 100})), 0, 0, 2));
  });
}

TEST(FoldShapes, LeavesTwoSizesThatMove) {
  expect_left_alone([](Sketch& b) {
    const Value x = b.input({Dim::unknown_size(), Dim::unknown_size(), 4});
    return b.reshape(x, b.dims(x, {2, 0, 1}));
  });
}

TEST(FoldShapes, LeavesAPartOfARepeatedList) {
  expect_left_alone([](Sketch& b) { return b.slice(b.broadcast(b.input({4}), b.list({5, 4})), 1, 1, 3); });
}

TEST(MergeReshapes, TurnsAChainIntoOne) {
  const Graph graph = expect_rewritten("Reshape", [](Sketch& b) {
    const Value x = b.unsqueeze(b.input({Dim::unknown_size(), 1, 4}), {0});
    return b.reshape(b.squeeze(x, {2}), {-1, 2});
  });
  EXPECT_EQ(target_of(last_layer(graph)), (Ints{-1, 2}));
}

TEST(MergeReshapes, RemovesARoundTrip) {
  expect_rewritten("", [](Sketch& b) { return b.squeeze(b.unsqueeze(b.input({Dim::unknown_size(), 4}), {1}), {1}); });
}

TEST(MergeReshapes, LeavesZerosThatReferToTheTensorBetween) {
  expect_left_alone([](Sketch& b) {
    const Value x = b.unsqueeze(b.input({Dim::unknown_size(), Dim::unknown_size(), 4}), {0});
    return b.emit(Reshape{true}, {x, b.list({0, 0, 0, 2, 2})});
  });
}

TEST(MergePermutes, ComposesTwoOrders) {
  const Graph graph = expect_rewritten(
      "Permute", [](Sketch& b) { return b.permute(b.permute(b.input({2, 3, 4}), {1, 0, 2}), {0, 2, 1}); });
  ASSERT_TRUE(last_layer(graph).is<Permute>());
  EXPECT_EQ(last_layer(graph).as<Permute>()->order, (Ints{1, 2, 0}));
}

TEST(MergePermutes, RemovesARoundTrip) {
  expect_rewritten("", [](Sketch& b) { return b.permute(b.permute(b.input({2, 3, 4}), {1, 2, 0}), {2, 0, 1}); });
}

Value permute_between_reshapes(Sketch& b, const Ints& order) {
  return b.reshape(b.permute(b.reshape(b.input({12}), {3, 1, 4}), order), {2, 6});
}

TEST(MergePermutes, TakesMovingAnAxisOfOneForAReshape) {
  expect_rewritten("Reshape", [](Sketch& b) { return permute_between_reshapes(b, {1, 0, 2}); });
}

TEST(MergePermutes, LeavesOneThatMovesElementsBetweenReshapes) {
  expect_left_alone([](Sketch& b) { return permute_between_reshapes(b, {2, 1, 0}); });
}

TEST(FuseTranspose, TurnsTheFlagOfEachOperand) {
  const Graph graph = expect_rewritten("MatMul", [](Sketch& b) {
    return b.matmul(b.swap_axes(b.input({2, 4, 3}), 1, 2), b.swap_axes(b.input({4, 5}), 0, 1), false, true);
  });
  ASSERT_TRUE(last_layer(graph).is<MatMul>());
  EXPECT_TRUE(last_layer(graph).as<MatMul>()->transpose_a);
  EXPECT_FALSE(last_layer(graph).as<MatMul>()->transpose_b);
}

TEST(FuseTranspose, LeavesOtherAxes) {
  for (const Ints& order : {Ints{0, 2, 1, 3}, Ints{1, 0, 3, 2}}) {
    expect_left_alone(
        [&order](Sketch& b) { return b.matmul(b.permute(b.input({2, 3, 4, 4}), order), b.weights({4, 2})); });
  }
}

}  // namespace
}  // namespace onnx2ir::test

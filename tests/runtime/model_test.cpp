#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "ir/builder.hpp"
#include "ir/layers/basic.hpp"
#include "onnx2ir/runtime.hpp"
#include "runtime/executor.hpp"
#include "runtime/helpers/memory.hpp"
#include "tests/expect.hpp"

namespace onnx2ir::runtime {
namespace {

using test::fails_with;

/// y = x + 1 + 1 + ...
Graph chain(int length) {
  Graph graph;
  Builder b(graph);
  Value value = graph.add_input("x", {ElementType::f32, Shape{4096}});
  for (int step = 0; step < length; ++step) value = b.add(value, 1);
  graph.add_output("y", value);
  return graph;
}

TEST(Executor, FreesValuesAndReusesTheirBuffers) {
  const Graph graph = chain(20);
  const Executor executor(graph);
  Session session{.pool = BufferPool()};
  for (int run = 0; run < 3; ++run) {
    EXPECT_EQ(executor.run(session, {Tensor::zeros(ElementType::f32, {4096})}).at(0).double_at(4095), 20);
  }
  EXPECT_EQ(session.pool->allocation_count(), 2);
}

TEST(Executor, LetsAnObserverReplaceAValue) {
  const Graph graph = chain(3);
  const auto restart_at_two = [](Value /*value*/, Tensor& tensor) {
    if (tensor.double_at(0) == 2) tensor = Tensor::zeros(tensor.element(), tensor.shape());
  };
  Session session;
  EXPECT_EQ(Executor(graph).run(session, {Tensor::zeros(ElementType::f32, {4096})}, restart_at_two).at(0).double_at(0),
            1);
}

TEST(Executor, NamesALayerWithoutAKernelBeforeRunning) {
  Graph graph;
  Builder b(graph);
  b.set_name("odd");
  graph.add_output("y", b.emit(Unconverted{.outputs = {{ElementType::f32, Shape{}}}}, {}));
  EXPECT_TRUE(fails_with("'odd' (Unconverted): the runtime has no kernel", [&] { const Executor executor(graph); }));
}

class Squaring : public testing::Test {
 protected:
  static constexpr std::int64_t kLength = 2048;

  static Array filled(float value) { return Array::of<float>({kLength}, std::vector(kLength, value)); }

  Model load() const {
    folder.write("square.bin", "");
    return Model(folder.write("square.xml", R"(<net name="square" version="11"><layers>
      <layer id="0" name="x" type="Parameter" version="opset1"><data shape="?" element_type="f32"/>
        <output><port id="0" precision="FP32" names="x"><dim>-1</dim></port></output></layer>
      <layer id="1" name="product" type="Multiply" version="opset1"><data auto_broadcast="numpy"/>
        <input><port id="0"><dim>-1</dim></port><port id="1"><dim>-1</dim></port></input>
        <output><port id="2" precision="FP32" names="y"><dim>-1</dim></port></output></layer>
      <layer id="2" name="y/sink" type="Result" version="opset1" output_names="y">
        <input><port id="0"><dim>-1</dim></port></input></layer>
      </layers><edges>
      <edge from-layer="0" from-port="0" to-layer="1" to-port="0"/>
      <edge from-layer="0" from-port="0" to-layer="1" to-port="1"/>
      <edge from-layer="1" from-port="2" to-layer="2" to-port="0"/>
      </edges></net>)"));
  }

  test::TemporaryFolder folder;
};

TEST_F(Squaring, ListsItsPorts) {
  const Model model = load();
  ASSERT_EQ(model.inputs().size(), 1);
  EXPECT_EQ(model.inputs()[0].name, "x");
  EXPECT_EQ(model.inputs()[0].element_type, "f32");
  EXPECT_EQ(model.inputs()[0].shape, Ints{-1});
  EXPECT_EQ(model.outputs().at(0).name, "y");
}

TEST_F(Squaring, KeepsAnOutputThroughLaterRunsAndPastTheModel) {
  std::optional<Model> model = load();
  const Array nine = model->run({filled(3)}).at(0);
  model->run({filled(4)});
  model.reset();
  EXPECT_EQ(nine.values<float>().back(), 9);
}

TEST_F(Squaring, ServesSeveralThreads) {
  const Model model = load();
  std::array<int, 4> right{};
  std::vector<std::thread> threads;
  threads.reserve(right.size());
  for (int& count : right) {
    threads.emplace_back([&model, &count, value = static_cast<float>(threads.size())] {
      for (int run = 0; run < 200; ++run) {
        count += std::ranges::count(model.run({filled(value)})[0].values<float>(), value * value) == kLength ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, (std::array{200, 200, 200, 200}));
}

TEST_F(Squaring, ReportsMistakesToTheCaller) {
  const Model model = load();
  EXPECT_TRUE(fails_with("takes 1 input", [&] { model.run({}); }));
  EXPECT_TRUE(fails_with("'x' is i32[1]", [&] { model.run({Array::of<int>({1}, std::array{1})}); }));
  EXPECT_TRUE(fails_with("needs 8 bytes", [] { Array::of<float>({2}, std::array{1.0F}); }));
  EXPECT_TRUE(fails_with("holds f32, not f64", [] { filled(1).values<double>(); }));
  EXPECT_TRUE(fails_with("absent.xml", [&] { const Model absent(folder.path("absent.xml")); }));
}

}  // namespace
}  // namespace onnx2ir::runtime

#include "converter/passes/optimize.hpp"

#include <set>

#include "tests/converter/passes/fixture.hpp"
#include "tests/expect.hpp"

namespace onnx2ir::test {
namespace {

TEST(Optimizer, EveryPassHasATestAndANearMiss) {
  std::set<std::string> acting;
  std::set<std::string> missing;
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  for (int place = 0; place < program.total_test_suite_count(); ++place) {
    const testing::TestSuite& suite = *program.GetTestSuite(place);
    for (int index = 0; index < suite.total_test_count(); ++index) {
      const std::string_view name = suite.GetTestInfo(index)->name();
      (name.starts_with("Leaves") ? missing : acting).insert(suite.name());
    }
  }
  for (const Pass& pass : all_passes()) {
    const std::string suite = suite_name(pass.name);
    EXPECT_TRUE(acting.contains(suite)) << "there is no TEST(" << suite << ", ...) in which the pass acts";
    EXPECT_TRUE(missing.contains(suite)) << "there is no TEST(" << suite << ", Leaves...)";
  }
}

/// Returns "name times" for each pass that acts on x * 1 * 1 + exp(2).
std::string counts_without(const std::vector<std::string>& disabled) {
  Graph graph;
  Optimizer optimizer(disabled);
  Builder b(graph, &optimizer.folding());
  const Value x = b.mul(b.mul(graph.add_input("x", {ElementType::f32, Shape{2}}), 1), 1);
  graph.add_output("y", b.add(x, b.apply(Activation::Function::exp, b.scalar(ElementType::f32, 2))));
  optimizer.run(graph);
  std::string text;
  for (const auto& [pass, times] : optimizer.counts()) text += fmt::format("{} {};", pass, times);
  return text;
}

TEST(Optimizer, CountsWhatThePassesThatAreOnDid) {
  EXPECT_EQ(counts_without({}), "remove-no-ops 2;fold-constants 1;");
  EXPECT_EQ(counts_without({"fold-constants"}), "remove-no-ops 2;");
  EXPECT_EQ(counts_without({"all"}), "");
}

TEST(Optimizer, KnowsThePassesByName) {
  EXPECT_NO_THROW(check_pass_name("all"));
  EXPECT_NO_THROW(check_pass_name("fuse-pad"));
  EXPECT_TRUE(fails_with("there is no pass 'fuse'", [] { check_pass_name("fuse"); }));
}

}  // namespace
}  // namespace onnx2ir::test

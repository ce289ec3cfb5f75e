"""The operators of ai.onnx.ml, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from harness import CORE, check, model, noise, onnx2ir, refusal, run_onnxruntime, run_openvino, save
from onnx import helper, numpy_helper

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
# Whole numbers, so that many features equal their thresholds.
SAMPLES = np.round(noise(60, 3))
WITH_GAPS = np.where(noise(60, 3, seed=1) > 1, np.nan, SAMPLES).astype(np.float32)


def single(op, outputs="y", version=3, **attributes):
    proto = model(f"(float[N, 3] x) => ({outputs}) {{ }}")
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", version))
    proto.graph.node.append(helper.make_node(op, ["x"], outputs.split(", "), domain="ai.onnx.ml", **attributes))
    return proto


def forest(prefix, targets, positive=False):
    """Five random trees of different depths, as a tree operator's attributes."""
    rng = np.random.default_rng(1)
    nodes, weights = [], []
    for tree, inner in enumerate([0, 1, 3, 6, 12]):
        for node in range(2 * inner + 1):
            if node < inner:
                test = MODES[rng.integers(6)], int(rng.integers(3)), float(rng.integers(-1, 2))
                nodes.append((tree, node, *test, 2 * node + 1, 2 * node + 2, int(rng.integers(2))))
            else:
                nodes.append((tree, node, "LEAF", 0, 0.0, 0, 0, 0))
                weights.append((tree, node, int(rng.integers(targets)), rng.random() / 5 if positive else rng.normal()))
    columns = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
    columns.append("missing_value_tracks_true")
    names = [f"nodes_{c}" for c in columns] + [f"{prefix}_{c}" for c in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, [*zip(*nodes, strict=True), *zip(*weights, strict=True)], strict=True))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Scaler", {"offset": [1.0, 2.0, 3.0], "scale": [0.5, -1.0, 2.0]}),
        ("Binarizer", {"threshold": 1.0}),
        *(("Normalizer", {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("Imputer", {"imputed_value_floats": [7.0, 8.0, 9.0], "replaced_value_float": 1.0}),
        ("LinearRegressor", {"coefficients": noise(6).tolist(), "intercepts": [1.0, 2.0], "targets": 2}),
    ],
)
def test_features(tmp_path, op, attributes):
    check(single(op, **attributes), tmp_path, feed={"x": SAMPLES})


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC"])
def test_linear_classifier(tmp_path, transform):
    weights = {"coefficients": noise(9).tolist(), "intercepts": noise(3).tolist()}
    proto = single("LinearClassifier", "y, z", classlabels_ints=[5, 2, 9], post_transform=transform, **weights)
    check(proto, tmp_path, feed={"x": SAMPLES})


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_tree_regressor(tmp_path, aggregate):
    options = {"n_targets": 3, "aggregate_function": aggregate}
    check(single("TreeEnsembleRegressor", **options, **forest("target", 3)), tmp_path, feed={"x": WITH_GAPS})


@pytest.mark.parametrize(
    ("labels", "positive", "transform", "base"),
    [
        ([4, 7, 1], False, "SOFTMAX", [0.1, 0.2, 0.3]),
        ([0, 1], True, "NONE", None),
        ([0, 1], False, "NONE", None),
        ([3, 8], False, "LOGISTIC", [0.2]),
    ],
)
def test_tree_classifier(tmp_path, labels, positive, transform, base):
    trees = forest("class", 1 if len(labels) == 2 else len(labels), positive)
    options = {"classlabels_int64s": labels, "post_transform": transform, "base_values": base}
    check(single("TreeEnsembleClassifier", "y, z", **options, **trees), tmp_path, feed={"x": WITH_GAPS})


def test_tree_that_asks_for_membership(tmp_path):
    def floats(*values):
        return numpy_helper.from_array(np.array(values, np.float32))

    proto = single(
        "TreeEnsemble",
        version=5,
        n_targets=2,
        tree_roots=[0],
        nodes_modes=helper.make_tensor("", onnx.TensorProto.UINT8, [2], [6, 1]),
        nodes_featureids=[0, 2],
        nodes_splits=floats(0, 1),
        membership_values=floats(-1, 2, 1, np.nan),
        nodes_truenodeids=[0, 1],
        nodes_trueleafs=[1, 1],
        nodes_falsenodeids=[1, 2],
        nodes_falseleafs=[0, 1],
        leaf_targetids=[0, 1, 0],
        leaf_weights=floats(1, 2, 3),
    )
    is_member, is_less = np.isin(SAMPLES[:, :1], [-1, 1, 2]), SAMPLES[:, 2:] < 1
    want = np.where(is_member, [1, 0], np.where(is_less, [0, 2], [3, 0])).astype(np.float32)
    check(proto, tmp_path, feed={"x": SAMPLES}, want=[want])


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("nodes_truenodeids", 0, "cycle"),
        ("nodes_falsenodeids", 99, "no node 99"),
        ("nodes_featureids", 3, "no feature"),
        ("target_ids", 1, "no target"),
    ],
)
def test_broken_trees_are_refused(tmp_path, name, value, cause):
    trees = forest("target", 1)
    trees[name] = [value] * len(trees[name])
    assert cause in refusal(single("TreeEnsembleRegressor", n_targets=1, **trees), tmp_path)


def test_a_class_that_no_leaf_scores_cannot_win(tmp_path):
    trees = forest("class", 3)
    trees["class_weights"] = [-abs(weight) for weight in trees["class_weights"]]
    check(
        single("TreeEnsembleClassifier", "y, z", classlabels_int64s=[10, 20, 30], **trees),
        tmp_path,
        feed={"x": SAMPLES},
    )


def test_a_very_deep_tree_takes_a_loop(tmp_path):
    depth = 80
    inner, leaves = list(range(depth)), list(range(depth, 2 * depth + 1))
    proto = single(
        "TreeEnsembleRegressor",
        n_targets=1,
        nodes_treeids=[0] * (2 * depth + 1),
        nodes_nodeids=inner + leaves,
        nodes_modes=["BRANCH_GT"] * depth + ["LEAF"] * len(leaves),
        nodes_featureids=[0] * (2 * depth + 1),
        nodes_values=[level / 20 - 2 for level in inner + leaves],
        nodes_truenodeids=[*inner[1:], leaves[-1]] + [0] * len(leaves),
        nodes_falsenodeids=leaves[:-1] + [0] * len(leaves),
        target_treeids=[0] * len(leaves),
        target_nodeids=leaves,
        target_ids=[0] * len(leaves),
        target_weights=[float(leaf) for leaf in leaves],
    )
    assert check(proto, tmp_path, feed={"x": noise(60, 3) * 2})["Loop"] == 1


def support_vectors(classes):
    pairs = classes * (classes - 1) // 2
    attributes = {
        "support_vectors": noise(2 * classes * 3),
        "coefficients": noise((classes - 1) * 2 * classes),
        "rho": noise(pairs),
    }
    return {name: values.tolist() for name, values in attributes.items()} | {"vectors_per_class": [2] * classes}


@pytest.mark.parametrize("with_probabilities", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_svm_classifier(kernel, classes, with_probabilities, tmp_path):
    attributes = support_vectors(classes) | {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 2.0]}
    if with_probabilities:
        attributes |= {"prob_a": [-1.5] * len(attributes["rho"]), "prob_b": [0.2] * len(attributes["rho"])}
    proto = single("SVMClassifier", "label, scores", 1, classlabels_ints=list(range(5, 5 + classes)), **attributes)
    check(proto, tmp_path, feed={"x": noise(20, 3)})


@pytest.mark.parametrize("one_class", [0, 1])
def test_svm_regressor(one_class, tmp_path):
    attributes = {
        "support_vectors": noise(15).tolist(),
        "coefficients": noise(5).tolist(),
        "rho": [0.1],
        "n_supports": 5,
    }
    proto = single(
        "SVMRegressor", "y", 1, kernel_type="RBF", kernel_params=[0.3, 0.0, 0.0], one_class=one_class, **attributes
    )
    check(proto, tmp_path, feed={"x": noise(20, 3)})


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("LabelEncoder", {"keys_floats": [0.0, 1.0, np.nan], "values_int64s": [7, 8, 9], "default_int64": 3}),
        ("FeatureVectorizer", {"inputdimensions": [5]}),
    ],
)
def test_encoders(op, attributes, tmp_path):
    check(single(op, version=4, **attributes), tmp_path, feed={"x": WITH_GAPS if op == "LabelEncoder" else SAMPLES})


def test_one_hot_encoder(tmp_path):
    check(single("OneHotEncoder", cats_int64s=[-1, 0, 2]), tmp_path, feed={"x": SAMPLES})


def test_strings_and_maps_become_indices_and_a_tensor(tmp_path):
    names = ["cat", "<dog>", "emu"]
    proto = single(
        "LinearClassifier",
        "label, scores",
        classlabels_strings=names,
        coefficients=noise(9).tolist(),
        intercepts=[0.0] * 3,
    )
    proto.graph.node.append(
        helper.make_node("ZipMap", ["scores"], ["maps"], domain="ai.onnx.ml", classlabels_strings=names)
    )
    one_map = helper.make_map_type_proto(
        onnx.TensorProto.STRING, helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
    )
    del proto.graph.output[:]
    proto.graph.output.append(helper.make_tensor_value_info("label", onnx.TensorProto.STRING, ["N"]))
    proto.graph.output.append(helper.make_value_info("maps", helper.make_sequence_type_proto(one_map)))
    assert onnx2ir(save(proto, tmp_path), "-o", tmp_path).stderr.count("find the labels in the IR's rt_info") == 2
    labels, maps = run_onnxruntime(proto, {"x": SAMPLES})
    indices, scores = run_openvino(tmp_path / "model.xml", {"x": SAMPLES})
    net = CORE.read_model(tmp_path / "model.xml")
    assert [net.get_rt_info(["labels", "label", str(index)]).astype(str) for index in indices] == list(labels)
    np.testing.assert_allclose(scores, [[row[name] for name in names] for row in maps], rtol=1e-4, atol=1e-5)

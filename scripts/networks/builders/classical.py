"""Ordinary pipelines of scikit-learn, XGBoost and LightGBM, fitted to the wine data and exported with the defaults."""

import importlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..network import Feed, Group, Network

Stage = tuple[str, dict[str, Any]]
SCALER: Stage = ("preprocessing.StandardScaler", {})
LOGISTIC: Stage = ("linear_model.LogisticRegression", {})
PIPELINES: dict[str, list[Stage]] = {
    "logistic_regression": [SCALER, LOGISTIC],
    "linear_regression": [("linear_model.LinearRegression", {})],
    "polynomial_ridge": [SCALER, ("preprocessing.PolynomialFeatures", {}), ("linear_model.Ridge", {})],
    "sgd_classifier": [("preprocessing.RobustScaler", {}), ("linear_model.SGDClassifier", {"loss": "log_loss"})],
    "decision_tree": [("tree.DecisionTreeClassifier", {})],
    "random_forest": [("impute.SimpleImputer", {}), ("ensemble.RandomForestClassifier", {})],
    "extra_trees_regressor": [("ensemble.ExtraTreesRegressor", {})],
    "gradient_boosting": [("ensemble.GradientBoostingClassifier", {})],
    "ada_boost": [("ensemble.AdaBoostClassifier", {"n_estimators": 10})],
    "svc": [SCALER, ("svm.SVC", {})],
    "svc_probabilities": [SCALER, ("svm.SVC", {"probability": True, "kernel": "poly"})],
    "svr": [("preprocessing.MinMaxScaler", {}), ("svm.SVR", {})],
    "linear_svc": [("svm.LinearSVC", {})],
    "nearest_neighbours": [SCALER, ("neighbors.KNeighborsClassifier", {})],
    "naive_bayes": [("naive_bayes.GaussianNB", {})],
    "perceptrons": [SCALER, ("neural_network.MLPClassifier", {"max_iter": 1000})],
    "pca_discriminant": [
        SCALER,
        ("decomposition.PCA", {"n_components": 5}),
        ("discriminant_analysis.LinearDiscriminantAnalysis", {}),
    ],
    "k_means": [SCALER, ("cluster.KMeans", {"n_clusters": 3})],
    "binned_logistic": [("preprocessing.KBinsDiscretizer", {"encode": "onehot-dense"}), LOGISTIC],
    "selected_logistic": [("feature_selection.SelectKBest", {"k": 5}), ("preprocessing.Normalizer", {}), LOGISTIC],
}


def wine() -> tuple[Any, Any, list[Feed]]:
    """The samples, their classes, and two feeds of other samples like them."""
    from sklearn.datasets import load_wine

    samples, classes = load_wine(return_X_y=True)
    others = (samples * np.random.default_rng(0).normal(1, 0.05, samples.shape)).astype(np.float32)
    return samples.astype(np.float32), classes, [{"X": others}, {"X": others[::26]}]


def build_pipeline(stages: list[Stage], target: Path) -> list[Feed]:
    import skl2onnx
    from sklearn.pipeline import make_pipeline

    np.random.seed(0)  # scikit-learn draws from this generator.
    samples, classes, feeds = wine()
    steps = []
    for name, settings in stages:
        module, kind = name.split(".")
        steps.append(getattr(importlib.import_module(f"sklearn.{module}"), kind)(**settings))
    # skl2onnx cannot export a pipeline that ends in a LinearSVC.
    estimator = make_pipeline(*steps) if len(steps) > 1 else steps[0]
    target.write_bytes(skl2onnx.to_onnx(estimator.fit(samples, classes), samples[:1]).SerializeToString())
    return feeds


def build_boosted(library: str, kind: str, target: Path) -> list[Feed]:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    samples, classes, feeds = wine()
    fitted = getattr(importlib.import_module(library), kind)(n_estimators=20, random_state=0).fit(samples, classes)
    export = getattr(onnxmltools, f"convert_{library}")
    target.write_bytes(
        export(fitted, initial_types=[("X", FloatTensorType([None, samples.shape[1]]))]).SerializeToString()
    )
    return feeds


NETWORKS = [
    *(
        Network(f"sklearn_{name}", Group.CLASSICAL, "skl2onnx", partial(build_pipeline, stages))
        for name, stages in PIPELINES.items()
    ),
    *(
        Network(
            f"{library}_{task.lower()}", Group.CLASSICAL, "onnxmltools", partial(build_boosted, library, prefix + task)
        )
        for library, prefix in (("xgboost", "XGB"), ("lightgbm", "LGBM"))
        for task in ("Classifier", "Regressor")
    ),
]

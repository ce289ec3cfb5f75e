"""Every network, in the order in which they are built and listed."""

from .builders import (
    benchmark,
    classical,
    detectors,
    downloads,
    model_zoo,
    paddle_models,
    rebuilt,
    torch_models,
    transformer_exports,
)

NETWORKS = [
    *downloads.NETWORKS,
    *transformer_exports.NETWORKS,
    *benchmark.NETWORKS,
    *detectors.NETWORKS,
    *classical.NETWORKS,
    *model_zoo.NETWORKS,
    *rebuilt.NETWORKS,
    *torch_models.NETWORKS,
    *paddle_models.NETWORKS,
]

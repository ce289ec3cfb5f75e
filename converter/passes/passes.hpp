#pragma once

#include <cstddef>

#include "ir/builder.hpp"

/// The passes that `optimize` runs. Those that take a layer are Rewrites.
namespace onnx2ir::passes {
Values fold_constants(Builder& b, const Layer& layer);
Values inline_branch(Builder& b, const Layer& layer);
Values skip_idle_loop(Builder& b, const Layer& layer);
Values fold_loop(Builder& b, const Layer& layer);
Values trim_bodies(Builder& b, const Layer& layer);
Values remove_no_op(Builder& b, const Layer& layer);
Values merge_casts(Builder& b, const Layer& layer);
std::size_t remove_duplicates(Graph& graph);
Values fold_shape(Builder& b, const Layer& layer);
Values merge_reshapes(Builder& b, const Layer& layer);
Values merge_permutes(Builder& b, const Layer& layer);
Values fuse_transpose(Builder& b, const Layer& layer);
Values fuse_activation(Builder& b, const Layer& layer);
Values fuse_layer_norm(Builder& b, const Layer& layer);
Values fuse_attention(Builder& b, const Layer& layer);
std::size_t share_tied_weights(Graph& graph);
Values merge_scale_shifts(Builder& b, const Layer& layer);
Values fuse_bias(Builder& b, const Layer& layer);
Values fuse_scale_after(Builder& b, const Layer& layer);
Values fuse_scale_before(Builder& b, const Layer& layer);
Values fuse_pad(Builder& b, const Layer& layer);

}  // namespace onnx2ir::passes

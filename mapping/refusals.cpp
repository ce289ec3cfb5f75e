#include "mapping/refusals.hpp"
#include <algorithm>
#include <array>

namespace onnx2ir::mapping {
namespace {

constexpr std::string_view kMicrosoft = "com.microsoft";
constexpr std::string_view kStrings = "it works on strings or maps, which an IR does not have";
constexpr std::string_view kTraining = "it is for training";

constexpr auto kRefusals = std::to_array<Refusal>({
    {"", "RegexFullMatch StringConcat StringNormalizer StringSplit", kStrings},
    {"", "ImageDecoder", "OpenVINO has no operation that decodes pictures"},
    {"ai.onnx.ml", "CastMap DictVectorizer", kStrings},
    {"ai.onnx.preview.training", "Gradient", kTraining},
    {kMicrosoft, "Tokenizer", kStrings},
    {kMicrosoft, "BitmaskBiasDropout BitmaskDropout IsAllFinite", kTraining},
    {kMicrosoft,
     "BeamSearch BifurcationDetector ConvStateReplay GatedDeltaNetStateReplay GreedySearch Mamba2Verify "
     "NGramRepeatBlock "
     "Sampling SpeculativePrefixCommit WhisperBeamSearch",
     "it is part of a search for the best text; convert the decoder alone, and search with OpenVINO GenAI"},
    {kMicrosoft,
     "DecoderAttention DecoderMaskedMultiHeadAttention DecoderMaskedSelfAttention PagedAttention SparsePagedAttention "
     "VarlenCausalConvWithState VarlenNGramHashMapping",
     "it updates a cache in place that ONNX Runtime's generator lays out; export without paged or shared caches"},
    {kMicrosoft,
     "PackedAttention PackedMultiHeadAttention PackedSparseAttentionIndexer PackedSparseAttentionIndexerMerge "
     "RemovePadding RestorePadding",
     "it packs the tokens of a batch for a GPU kernel; export without packing"},
    {kMicrosoft,
     "DequantizeBFP DequantizeWithOrder GatherPacked GemmFloat8 MatMulFpQ4 MatMulPacked MoEPacked QOrderedAttention "
     "QOrderedGelu "
     "QOrderedLayerNormalization QOrderedLongformerAttention QOrderedMatMul QuantizeBFP QuantizeWithOrder",
     "its numbers are laid out for one kernel or one make of hardware; export for the CPU"},
    {kMicrosoft, "EPContext Snpe",
     "it holds a model that is compiled for another runtime; convert the model that it was made from"},
    {kMicrosoft, "MurmurHash3 NGramHashMapping",
     "its hash needs integer arithmetic that OpenVINO does not compute exactly"},
    {kMicrosoft,
     "AttnLSTM BranchwiseRMSNorm ComplexMul ComplexMulConj ConvTransposeWithDynamicPads CropAndResize "
     "DynamicSparseAttention "
     "DynamicTimeWarping EngramGate GatedRelativePositionBias HyperConnectionLowRankMix HyperConnectionPostMix "
     "HyperConnectionPreMix "
     "Inverse Irfft LongformerAttention MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight MatMulNBitsMlp "
     "MatMulNBitsQLoRA "
     "MatMulNBitsQkv MaxpoolWithMask MoEGroupRouter MulInteger RMSNormRotary ReduceSumInteger Rfft RouterGateUpProj "
     "SampleOp "
     "SparseAttention SparseAttentionIndexer SparseToDenseMatMul TorchEmbedding UnfoldTensor Unique WordConvEmbedding",
     "it serves one family of models or one kernel, and has no mapping yet"},
});

}  // namespace

std::span<const Refusal> refusals() { return kRefusals; }

std::string_view reason_to_refuse(const frontend::Node& node) {
  const auto* found = std::ranges::find_if(kRefusals, [&node](const Refusal& row) {
    return row.domain == node.domain &&
           fmt::format(" {} ", row.operators).find(' ' + node.op_type + ' ') != std::string::npos;
  });
  return found != kRefusals.end() ? found->reason : "";
}

}  // namespace onnx2ir::mapping

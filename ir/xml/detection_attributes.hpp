#pragma once

#include "ir/layers/detection.hpp"
#include "ir/layers/detectron.hpp"
#include "ir/layers/regions.hpp"
#include "ir/xml/net.hpp"
#include "ir/xml/xml_writer.hpp"

namespace onnx2ir::xml {

// The detection layers spell their attributes alike in every version of the IR.

PriorBox read_prior_box(const NetAttributes& data);
PriorBoxClustered read_prior_box_clustered(const NetAttributes& data);
DetectionOutput read_detection_output(const NetAttributes& data);
RegionYolo read_region_yolo(const NetAttributes& data);
Proposal read_proposal(const NetAttributes& data);
RoiPooling read_roi_pooling(const NetAttributes& data);
PsRoiPooling read_ps_roi_pooling(const NetAttributes& data);
/// For a layer whose type begins with `kDetectronPrefix`.
DetectronOperation read_detectron(const NetLayer& layer);

Attributes attributes_of(const PriorBox& layer);
Attributes attributes_of(const PriorBoxClustered& layer);
Attributes attributes_of(const DetectionOutput& layer);
Attributes attributes_of(const RegionYolo& layer);
Attributes attributes_of(const Proposal& layer);
Attributes attributes_of(const RoiPooling& layer);
Attributes attributes_of(const PsRoiPooling& layer);

}  // namespace onnx2ir::xml

_target_: cbir.retrieval.SemanticMatch
metric: region_match
feedback: ${default:} # true makes each mark a target
regions:
  largest: 12
among: ${default:cbir.retrieval.semantic.region_match.RegionMetric} # or all
location: ${default:cbir.retrieval.semantic.region_match.RegionMetric}
size: ${default:cbir.retrieval.semantic.region_match.RegionMetric}
shape: ${default:cbir.retrieval.semantic.region_match.RegionMetric}
reduce: ${default:cbir.retrieval.semantic.vectors.Treatment} # or winner, or binary
confidence: ${default:cbir.retrieval.semantic.vectors.Treatment}
ignore: ${default:cbir.retrieval.semantic.vectors.Treatment}

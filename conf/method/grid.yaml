_target_: cbir.retrieval.SemanticMatch
metric: ${default:} # or cosine
feedback: ${default:} # true makes each mark a target
side: ${default:cbir.retrieval.semantic.grid.GridMetric}
reduce: ${default:cbir.retrieval.semantic.vectors.Treatment} # or winner, or binary
confidence: ${default:cbir.retrieval.semantic.vectors.Treatment}
ignore: ${default:cbir.retrieval.semantic.vectors.Treatment}

timm:
  _target_: cbir.descriptors.timm_embedding.TimmEmbedding
  model: resnet18.a1_in1k # or any other that timm has weights for

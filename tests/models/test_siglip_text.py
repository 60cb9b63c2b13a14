import torch
import transformers

from cbir.models.siglip_text import TextTower


def test_it_gives_what_transformers_gives(tmp_path, device):
    sizes = {"hidden_size": 128, "num_attention_heads": 2, "intermediate_size": 24}
    text = sizes | {"num_hidden_layers": 3, "max_position_embeddings": 9}
    config = transformers.SiglipConfig(
        text_config=text, vision_config=sizes | {"num_hidden_layers": 1}
    )
    torch.manual_seed(0)
    model, ids = transformers.SiglipModel(config).eval(), torch.randint(100, (2, 9))
    for parameter in model.requires_grad_(False).parameters():
        parameter += 0.1 * torch.randn_like(parameter)  # biases start at 0
    model.save_pretrained(tmp_path)
    tower = TextTower(tmp_path / "model.safetensors", device)
    assert torch.allclose(tower(ids).cpu(), model.text_model(ids).pooler_output, atol=1e-4)
    assert tower.logit_scale == model.logit_scale.exp().item()

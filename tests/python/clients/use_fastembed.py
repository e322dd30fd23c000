from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

NAME = "Xenova/all-MiniLM-L6-v2"
TextEmbedding.add_custom_model(NAME, PoolingType.MEAN, True, ModelSource(hf=NAME), dim=384)
print(next(iter(TextEmbedding(NAME, cache_dir="cache").embed(["Where it ran"]))).round(5).tolist())

import torch

from cbir.retrieval import Method, QueryBatch, Ranking


class NearestRelevant(Method):
    """Ranks a photo by its distance to the nearest relevant one."""

    def rank(self, queries: QueryBatch, count: int) -> Ranking:
        distances = torch.zeros((), device=self.collection.device)
        for name in self.collection.descriptors:
            photos = self.collection.vectors(name).float()  # (N, D)
            marked = queries.vectors(name, queries.rows)  # (Q, M, D)
            distances = distances + torch.cdist(marked, photos) / photos.std(dim=0).norm()
        nearest = distances.masked_fill(~queries.relevant[..., None], 1e9).amin(dim=1)  # (Q, N)
        return queries.best(-nearest, count)

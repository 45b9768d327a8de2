"""The oracle for the search: the RSS of every subset, and problems to try it on."""

import numpy as np

FAMILIES = ["independent", "chain", "blocks", "factors", "products", "spectra"]


def every_rss(X, y, *, intercept=True, weights=None, dtype=float):
    """Entry i is for the subset whose bit j says that column j is in. Aliased subsets get infinity.

    It is Gram-Schmidt on all subsets at once, which doubles the batch at each column.
    """
    data = np.column_stack([X, y]).astype(dtype)
    w = np.ones(len(data), dtype) if weights is None else np.asarray(weights, dtype)
    sizes = np.sqrt(w @ data**2)
    data = (data - intercept * (w @ data) / w.sum()) * np.sqrt(w)[:, None]
    if dtype is float:
        data = np.linalg.qr(data, mode="r")
    batch, aliased = data.T[None], np.array([False])
    for size in sizes[:-1]:
        column, rest = batch[:, :1], batch[:, 1:]
        norm = np.sqrt((column**2).sum(axis=2, keepdims=True))
        unit = column / np.where(norm > 0, norm, 1)
        batch = np.concatenate([rest, rest - (rest * unit).sum(axis=2, keepdims=True) * unit])
        aliased = np.concatenate([aliased, aliased | (norm.ravel() <= 1e-13 * size)])
    return np.where(aliased, np.inf, (batch[:, 0] ** 2).sum(axis=1)).astype(float)


def masks_of(which):
    return which @ (1 << np.arange(which.shape[1]))


def sizes_of(rss):
    return np.bitwise_count(np.arange(len(rss))).astype(int)


def best_by_size(rss, sizes, nbest):
    """The subsets that a search should return, where nothing ties."""
    chosen = []
    for size in range(1, sizes.max() + 1):
        masks = np.flatnonzero((sizes == size) & np.isfinite(rss))
        if len(masks) > nbest:
            masks = masks[np.argpartition(rss[masks], nbest)[:nbest]]
        chosen += masks[np.argsort(rss[masks])].tolist()
    return np.array(chosen, dtype=int)


def problem(family, p, seed, n=None):
    rng = np.random.default_rng(seed)
    n = n or int(rng.choice([p + 3, 3 * p, 30 * p]))
    X = rng.standard_normal((n, p))
    if family == "chain":
        rho = rng.choice([-0.6, 0.5, 0.9])
        for j in range(1, p):
            X[:, j] += rho * X[:, j - 1]
    elif family == "blocks":
        X += 2 * rng.standard_normal((n, p))[:, np.arange(p) // 4]
    elif family == "factors":
        X += rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    elif family == "products":
        base = 2 + rng.standard_normal((n, 6))
        X = 0.01 * X + base[:, rng.integers(6, size=p)] * base[:, rng.integers(6, size=p)]
    elif family == "spectra":
        peaks = np.exp(-(((np.linspace(0, 1, p) - rng.random((8, 1))) / 0.2) ** 2))
        X = 10.0 ** -rng.integers(2, 6) * X + rng.lognormal(size=(n, 8)) @ peaks
    effects = [np.zeros(p), rng.integers(2, size=p), 0.2 * rng.standard_normal(p)][rng.integers(3)]
    return X, 1 + X @ effects + rng.standard_normal(n)

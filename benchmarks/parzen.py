"""The Parzen likelihood ratio against scikit-learn's KernelDensity.

rankcast's time includes subsampling the non-mated pairs and selecting the bandwidths. The peer
gets the resulting centres, weights and bandwidths, so both compute the same ratio.
"""

import numpy as np
from harness import BenchmarkResult, report_results, time_call
from sklearn.neighbors import KernelDensity

import rankcast as rc


def fuse_with_rankcast(train, test):
    model = rc.fit_fusion(train, "likelihood-ratio", cross_fit=False)
    return model, model.apply(test)


def fuse_with_sklearn(combiner, test):
    pairs = combiner.scaler.transform(np.stack([scores.to_matrix().ravel() for scores in test])).T
    mated, non_mated = (
        KernelDensity(bandwidth=1)
        .fit(density.centers / density.bandwidths, sample_weight=density.counts)
        .score_samples(pairs / density.bandwidths)
        for density in (combiner.mated_density, combiner.non_mated_density)
    )
    return test[0].with_scores((mated - non_mated).reshape(test[0].shape), name="peer")


train, test = (rc.simulate.two_matchers(258, seed=seed) for seed in (0, 1))
fuse_with_rankcast(train, test)
seconds, (model, fused) = time_call(lambda: fuse_with_rankcast(train, test), repeats=3)
peer_seconds, peer = time_call(lambda: fuse_with_sklearn(model.combiner, test))
agrees = np.array_equal(
    rc.metrics.compute_rank_indicators(fused), rc.metrics.compute_rank_indicators(peer)
)
large = [rc.simulate.two_matchers(3000, seed=seed) for seed in (0, 1)]
job = "Parzen ratio, trained and applied"
report_results(
    [
        BenchmarkResult(
            job,
            "258 by 258",
            seconds,
            peer="scikit-learn",
            peer_seconds=peer_seconds,
            agrees=agrees,
        ),
        BenchmarkResult(job, "3,000 by 3,000", time_call(lambda: fuse_with_rankcast(*large))[0]),
    ]
)

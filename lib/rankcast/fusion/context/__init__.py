"""Fusion with context, the default method.

`features`, `cohort_regression` and `whitening` describe a score relative to its probe's row and
its subject's column. `likelihood_ratio` turns those features into one matcher's log-likelihood
ratio, `linear_fusion` sums over matchers, and a `rule` holds both. `softmax` fits their weights,
`training` prepares the data for each rule, and `model` applies them.
"""

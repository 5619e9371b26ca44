"""The baseline forecasts by name. None of them has an interval."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from rankcast._typing import FloatArray
from rankcast.forecasting.baselines.classexreg import predict_classexreg_rates
from rankcast.forecasting.baselines.cleanex import predict_cleanex_rates
from rankcast.forecasting.baselines.kde import predict_kde_rates
from rankcast.forecasting.baselines.lines import (
    predict_log_linear_rates,
    predict_power_law_rates,
    predict_probit_line_rates,
)
from rankcast.forecasting.baselines.pooled import predict_pooled_rates
from rankcast.prediction import predict_wang_bhanu_rates
from rankcast.scores import ScoreSet

METHODS: dict[str, Callable[[ScoreSet, ArrayLike, int, int], FloatArray]] = {
    "wang-bhanu": predict_wang_bhanu_rates,
    "pooled": predict_pooled_rates,
    "kde": predict_kde_rates,
    "classexreg": predict_classexreg_rates,
    "log-linear": predict_log_linear_rates,
    "probit-line": predict_probit_line_rates,
    "power-law": predict_power_law_rates,
    "cleanex": predict_cleanex_rates,
}
"""Each function maps (scores, gallery_sizes, rank, seed) to a rate for each gallery size."""

"""Figures of results. Each function returns a Matplotlib figure."""

from rankcast.plots.backtesting import backtest
from rankcast.plots.forecasting import forecast, largest_gallery, pilot_plan
from rankcast.plots.fusion import fusion_comparison
from rankcast.plots.metrics import cmc, det, open_set
from rankcast.plots.thresholds import thresholds

__all__ = [
    "backtest",
    "cmc",
    "det",
    "forecast",
    "fusion_comparison",
    "largest_gallery",
    "open_set",
    "pilot_plan",
    "thresholds",
]

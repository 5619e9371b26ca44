"""The training loss of the tail network."""

import torch
from torch import Tensor
from torch.nn import functional

from rankcast.forecasting.features import Features
from rankcast.forecasting.network import (
    COMPONENT_WEIGHTS,
    SCENARIO_LEVEL,
    Encoding,
    Weights,
    decode_tails,
    encode_pilot,
)
from rankcast_book.training.examples import Targets

LOSS_WEIGHTS = {
    "exceedance": 4.0,
    "retention": 2.0,
    "rate": 12.0,
    "rate_interval": 12.0,
    "fpir": 2.0,
    "fpir_interval": 2.0,
    "duplicate": 0.15,
    "monotonicity": 0.5,
}
SCENARIO_WEIGHTS = (0.185, 0.63, 0.185)
"""Pearson and Tukey's three-point approximation of a mean, from the 5%, 50% and 95% quantiles."""
_NORMAL_QUANTILE = 1.645
_LOWER_LEVEL = (1 - SCENARIO_LEVEL) / 2


def _mix_scenarios(values: Tensor) -> Tensor:
    light, median, heavy = SCENARIO_WEIGHTS
    return light * values[0] + median * values[1] + heavy * values[2]


def _compute_cross_entropy(probabilities: Tensor, labels: Tensor) -> Tensor:
    probabilities = probabilities.clip(0, 1)
    return -(
        labels * (probabilities + 1e-7).log() + (1 - labels) * (1 - probabilities + 1e-5).log()
    )


def _compute_huber_loss(values: Tensor, truths: Tensor, width: float) -> Tensor:
    truths = truths.expand_as(values)
    return functional.smooth_l1_loss(values, truths, reduction="none", beta=width)


def _compute_interval_loss(scenarios: Tensor, variances: Tensor, truths: Tensor) -> Tensor:
    """Pinball loss of both ends, each combining a scenario's deviation with sampling error."""
    lower, middle, upper = scenarios
    middle, variances = middle.detach(), _NORMAL_QUANTILE**2 * variances.detach() + 1e-8
    loss = torch.zeros_like(middle)
    for sign, end in ((-1, lower), (1, upper)):
        residuals = sign * (truths - middle) - ((end - middle) ** 2 + variances).sqrt()
        loss = loss + torch.maximum((1 - _LOWER_LEVEL) * residuals, -_LOWER_LEVEL * residuals)
    return loss


def _to_log_odds(fpir: Tensor) -> Tensor:
    """Log odds that flatten below the rates that a data set's probes can measure."""
    return (fpir + 0.0015).log() - (1.2 - fpir).log()


def _decode_scenarios(
    weights: Weights, features: Features, encoding: Encoding, grid_indices: Tensor
) -> Tensor:
    """Decode at `grid_indices`, of shape (pilot, probe or 1, point).

    Returns log exceedances of shape (scenario, member, pilot, component, point, probe).
    """
    pilots = torch.arange(len(grid_indices), device=grid_indices.device)[:, None, None]
    selection = functional.one_hot(grid_indices.flatten(1), encoding.grid.shape[2]).float()
    grid = (selection @ encoding.grid).unflatten(2, grid_indices.shape[1:])
    grid_scores = features.grid_scores[:, pilots, grid_indices]
    medians, deviations = decode_tails(
        weights, encoding.probes, features.probe_scores, grid, grid_scores, torch
    )
    medians = medians.permute(0, 1, 4, 3, 2).contiguous()
    light, heavy = deviations.permute(4, 0, 1, 3, 2).contiguous()[:, :, :, None]
    return torch.stack([medians - light, medians, medians + heavy]).clip(-36, 8)


def _compute_fpir_losses(scenarios: Tensor, targets: Targets) -> dict[str, Tensor]:
    """Score each probe's probability of a false positive, and their mean, at the sampled points."""
    point_count, probe_count = scenarios.shape[-2:]
    # Axes: scenario, member, pilot, distractor set, component, point, probe.
    exceedances = scenarios.exp()[:, :, :, None] * -targets.growths[..., None, None, None]
    component_weights = scenarios.new_tensor(COMPONENT_WEIGHTS)[:, None, None]
    probabilities = -(torch.expm1(exceedances.clip(min=-30)) * component_weights).sum(4)
    points = torch.arange(point_count, device=scenarios.device)[:, None]
    labels = (points < targets.exceeded_counts[:, :, None]).float()
    fpir = probabilities.mean(-1)
    log_odds, true_log_odds = _to_log_odds(fpir), _to_log_odds(targets.fpir)
    slopes = 1 / (fpir[1] + 0.0015) + 1 / (1.2 - fpir[1])
    variances = probabilities[1].detach().var(-1) / probe_count * slopes**2
    variances = variances * targets.variance_factor[:, None, None]
    losses = {
        "exceedance": _compute_cross_entropy(_mix_scenarios(probabilities), labels).mean(-1),
        "fpir": _compute_huber_loss(log_odds[1], true_log_odds, 0.2),
        "fpir_interval": _compute_interval_loss(log_odds, variances, true_log_odds),
    }
    return {name: loss.mean((2, 3)) * targets.has_thresholds for name, loss in losses.items()}


def _compute_rate_losses(
    scenarios: Tensor, tie_logits: Tensor, targets: Targets
) -> dict[str, Tensor]:
    """Score each probe's probability of staying at rank 1, and the rate, given its mated tail."""
    # Axes: scenario, member, pilot, distractor set, component, probe.
    exceedances = scenarios.exp()[:, :, :, None] * targets.growths[..., None, None]
    tie_fractions = tie_logits.sigmoid()[:, :, None, None]
    tied = exceedances * tie_fractions / (1 + targets.tie_counts[:, None, None]) + 1e-4
    higher = (exceedances * (1 - tie_fractions)).clip(max=30)
    retention = torch.exp(-higher) * -torch.expm1(-tied.clip(max=30)) / tied
    retention = (retention * scenarios.new_tensor(COMPONENT_WEIGHTS)[:, None]).sum(4)
    indicators = targets.pilot_indicators[:, None]
    mated_counts = targets.is_mated.sum(1, keepdim=True).clip(min=1)
    rates = (indicators * retention).sum(-1) / mated_counts
    pilot_rates = (indicators * targets.retention).sum(-1) / mated_counts
    variances = (indicators * retention[1]).square().sum(-1) / mated_counts - rates[1] ** 2
    variances = variances.clip(min=0) * targets.variance_factor[:, None] / mated_counts
    cross_entropy = _compute_cross_entropy(_mix_scenarios(retention), targets.retention)
    losses = {
        "retention": (indicators * cross_entropy).mean(-1),
        "rate": _compute_huber_loss(rates[1], pilot_rates, 0.06),
        "rate_interval": _compute_interval_loss(rates.flip(0), variances, targets.rates),
    }
    return {name: loss.mean(2) * (mated_counts[:, 0] >= 10) for name, loss in losses.items()}


def compute_losses(weights: Weights, features: Features, targets: Targets) -> dict[str, Tensor]:
    """Compute each weighted term of the loss, with shape (member, pilot)."""
    features = Features(*(values[None] for values in features))
    encoding = encode_pilot(weights, features, torch)
    sampled = _decode_scenarios(weights, features, encoding, targets.grid_indices.long()[:, None])
    lower_indices = targets.mated_positions.long().clip(max=encoding.grid.shape[2] - 2)
    neighbors = torch.stack([lower_indices, lower_indices + 1], dim=-1)
    below, above = _decode_scenarios(weights, features, encoding, neighbors).unbind(4)
    at_mates = torch.lerp(below, above, (targets.mated_positions - lower_indices)[:, None])
    duplicate_losses = functional.binary_cross_entropy_with_logits(
        encoding.duplicate_logits,
        targets.is_duplicate.expand_as(encoding.duplicate_logits),
        reduction="none",
    )
    losses = {
        **_compute_fpir_losses(sampled, targets),
        **_compute_rate_losses(at_mates, encoding.tie_logits, targets),
        "duplicate": duplicate_losses.sum(2),
        "monotonicity": functional.relu(sampled[:, :, :, 1].diff(dim=3)).mean((0, 3, 4)),
    }
    return {name: LOSS_WEIGHTS[name] * loss for name, loss in losses.items()}

"""Simulated embeddings of faces, voices, image patches and sentences."""

import torch
from torch import Tensor

from rankcast_book.training.simulators.sampling import Matcher, Sampler, Scorer

_MAX_CELL_COUNT = 2**27
_LOCAL_AXES_COUNT = 300


def _draw_axis_scales(sampler: Sampler, dimension: int) -> Tensor:
    """Draw a standard deviation for each axis, with a total variance of 1."""
    indices = torch.arange(dimension, device=sampler.device) + sampler.draw_log_uniform(1, 10)
    scales = indices ** -sampler.draw_optional(0.8, 0.1, 1.2)
    return scales / scales.norm()


def _draw_identities(sampler: Sampler, size: int, axis_scales: Tensor) -> tuple[Tensor, Tensor]:
    """Draw points from a tree of clusters, with the relative radius of each one's cluster."""
    rng, dimension = sampler.rng, len(axis_scales)
    depth = rng.choice(4, p=[0.3, 0.3, 0.25, 0.15])
    cluster_counts = sorted(int(sampler.draw_log_uniform(2, size / 1.5)) for _ in range(depth))
    points, radii = axis_scales.new_zeros(1, dimension), axis_scales.new_ones(1, 1)
    for level, count in enumerate([*cluster_counts, size]):
        parents = sampler.draw_zipf(len(points), sampler.draw_optional(0.6, 0, 0.9), count)
        steps = sampler.draw_normal(count, dimension) * axis_scales
        if level:
            is_tight = rng.random() < 0.13
            radii = radii * sampler.draw_log_uniform(*((0.1, 0.6) if is_tight else (0.5, 3)))
            sigma = sampler.draw_optional(0.7, 0, 0.5)
            radii = radii * torch.exp(sigma * sampler.draw_normal(len(radii), 1))
            local_scales = sampler.draw_normal(_LOCAL_AXES_COUNT, dimension).abs()
            local_scales = local_scales ** sampler.draw_optional(0.45, 0.5, 2.5)
            steps *= (local_scales / local_scales.square().mean().sqrt())[
                parents % _LOCAL_AXES_COUNT
            ]
        sigma = sampler.draw_optional(0.5, 0, 0.35)
        radii = radii[parents] * torch.exp(sigma * sampler.draw_normal(count, 1))
        points = points[parents] + steps * radii
    sigma = sampler.draw_optional(0.25, 0.1, 0.9)
    contrasts = torch.exp(sigma * sampler.draw_normal(size, 1).clip(max=1.5))
    points, radii = points * contrasts, radii * contrasts
    if near_copy_rate := sampler.draw_optional(0.2, 0, 0.7) ** 2:
        distances = sampler.draw_uniform(size, 1) ** rng.uniform(0.2, 1) * rng.uniform(0.15, 1)
        is_near_copy = sampler.draw_uniform(size, 1) < near_copy_rate
        near_copies = torch.lerp(points[sampler.draw_originals(size)], points, distances)
        points = torch.where(is_near_copy, near_copies, points)
    return points / (points.square().mean() * dimension).sqrt(), radii / radii.mean()


def create_embedding_matcher(sampler: Sampler, size: int) -> Matcher:
    """Draw a population of `size` identities, a model of capture noise and a metric."""
    rng = sampler.rng
    dimension = int(sampler.draw_log_uniform(*((3, 24) if rng.random() < 0.15 else (16, 320))))
    dimension = min(dimension, _MAX_CELL_COUNT // size)
    axis_scales = _draw_axis_scales(sampler, dimension)
    identities, radii = _draw_identities(sampler, size, axis_scales)
    if rng.random() < 0.1:
        identities = torch.tanh(2 * identities / axis_scales) * axis_scales

    shuffled_scales = _draw_axis_scales(sampler, dimension)[rng.permutation(dimension).tolist()]
    noise_scales = [axis_scales, axis_scales**0.5, axis_scales**0, shuffled_scales][rng.integers(4)]
    noise_scales = noise_scales / noise_scales.norm()
    draw_multipliers = sampler.create_quality_model()
    subject_noise = radii ** sampler.draw_optional(0.5, 0.3, 1)
    subject_noise *= torch.exp(sampler.draw_optional(0.4, 0, 0.4) * sampler.draw_normal(size, 1))
    # Samples taken in one condition, such as one pose or one microphone, resemble each other.
    conditions = sampler.draw_normal(int(sampler.draw_log_uniform(2, 50)), dimension)
    conditions *= sampler.draw_optional(0.3, 0, 1)
    conditions += sampler.draw_normal(dimension) * sampler.draw_optional(0.25, 0, 1)
    attenuation, occlusion = sampler.draw_optional(0.4, 0, 1), sampler.draw_optional(0.15, 0.5, 3)
    offset = sampler.draw_normal(dimension) * axis_scales * sampler.draw_optional(0.5, 0, 2)
    probe_shift = sampler.draw_normal(dimension) * noise_scales * sampler.draw_optional(0.3, 0, 1)
    gallery_noise = float(rng.choice([0, rng.random(), 1], p=[0.3, 0.25, 0.45]))

    layer = rng.choice(["none", "relu", "sine", "binary"], p=[0.62, 0.2, 0.08, 0.1])
    output_dimension = min(int(sampler.draw_log_uniform(32, 256)), _MAX_CELL_COUNT // size)
    projection = sampler.draw_normal(dimension, output_dimension)
    bias, frequency = rng.uniform(-0.3, 1.5), sampler.draw_log_uniform(0.7, 2.5)
    metric = rng.choice(["cosine", "euclidean", "dot"], p=[0.67, 0.28, 0.05])
    metric = "dot" if layer == "binary" else metric
    is_distance = metric != "dot" and rng.random() < (0.8 if metric == "euclidean" else 0.12)

    def embed_samples(points: Tensor, noise_levels: Tensor, mean_noise: float) -> Tensor:
        count = len(points)
        directions = sampler.draw_normal(count, dimension)
        directions += conditions[sampler.draw_zipf(len(conditions), 0, count)]
        vectors = points / (1 + attenuation * noise_levels**2)
        vectors += directions * noise_scales * noise_levels
        vectors = vectors / (1 + mean_noise**2) ** 0.5 + offset
        if layer == "binary":
            return torch.sign(vectors @ projection)
        if layer == "relu":
            vectors = torch.relu(vectors @ projection - bias) + 1e-3
        elif layer == "sine":
            vectors = torch.sin(frequency * (vectors @ projection) + bias)
        return torch.nn.functional.normalize(vectors) if metric == "cosine" else vectors

    def create_scorer(noise: float, subjects: Tensor, gallery_size: int) -> Scorer:
        levels = noise * draw_multipliers(len(subjects)) * subject_noise[subjects]
        occluded_fractions = (occlusion * levels / 4).clip(max=0.8)
        is_visible = sampler.draw_uniform(len(subjects), dimension) >= occluded_fractions
        points = identities[subjects] * is_visible + noise * probe_shift
        probes = embed_samples(points, levels, noise)
        levels = draw_multipliers(gallery_size) * subject_noise[:gallery_size]
        gallery = embed_samples(identities[:gallery_size], noise * gallery_noise * levels, noise)
        if metric != "dot":
            probes, gallery = _lift_to_squared_distance(probes, gallery)
        return lambda start, stop: probes @ gallery[start:stop].T

    return Matcher(create_scorer, is_distance)


def _lift_to_squared_distance(probes: Tensor, gallery: Tensor) -> tuple[Tensor, Tensor]:
    """Append two columns so that a dot product is the negated squared distance."""
    center = probes.mean(0)
    probes, gallery = probes - center, gallery - center
    probe_norms, gallery_norms = (side.square().sum(1, keepdim=True) for side in (probes, gallery))
    return (
        torch.hstack([2 * probes, -probe_norms, torch.ones_like(probe_norms)]),
        torch.hstack([gallery, torch.ones_like(gallery_norms), -gallery_norms]),
    )

# %% [markdown]
# # Distorted fingerprints
#
# A pilot is often collected with more care than the deployed system will see. What happens to the
# rank-1 rate when some fingerprints are poor, and can a forecast allow for it? On NIST's prints,
# displaced minutiae cost almost nothing, and missing minutiae cost the most. A forecast can allow
# for poor prints only as well as its pilot has measured them. This chapter runs Wang and Bhanu's
# whole pipeline: from minutiae, to distorted minutiae, to scores, to a forecast.
#
# **Learning objectives.** After this chapter you can:
#
# - implement the uncertainty, occlusion and clutter model;
# - describe a triangle of minutiae by rigid invariants, and explain how a matcher votes with them;
# - predict which distortion lowers the rank-1 rate most, and measure it;
# - forecast for a population with a given fraction of poor prints, and judge that forecast.

# %% tags=["parameters"]
dataset = "simulated"  # or "sd4", a table of minutiae, or a directory of .xyt files
subjects = None  # number of fingers; None takes as many as can be matched quickly
g = 0.2  # distortion rate: the fraction of a poor print's minutiae that change
seed = 0

# %%
import numpy as np
import pandas as pd

import rankcast as rc
from rankcast.fingerprints.points import build_points
from rankcast.fingerprints.triangles import build_triangles
from rankcast.formats.prints import Print
from rankcast_book.chapters.distortion import experiments, figures, tables
from rankcast_book.chapters.distortion.datasets import load_fingers
from rankcast_book.recording import describe_provenance
from rankcast_book.rendering.display import (
    display_figure,
    display_markdown,
    display_table,
    escape_markdown,
)

# %% [markdown]
# ## A print is a list of minutiae
#
# A **minutia** is a point where a ridge ends or bifurcates. A feature extractor finds the minutiae
# in an image, and gives each a position, a direction, a type (ending or bifurcation) and a quality.
#
# Two **impressions** of one finger never give the same list. The finger is placed differently, the
# skin deforms elastically, and the extractor misses some minutiae and reports spurious ones.
#
# Real prints cannot ship with this book, so the default data set simulates all of those errors.
# A finger's first impression is its reference in the gallery, and its second is the probe.
# Recorded results on real prints come [further down](#on-real-fingerprints).

# %%
fingers = load_fingers(dataset, subjects, seed)
prints, image_size, source = fingers.prints, fingers.image_size, fingers.source
gallery, probes = prints[::2], prints[1::2]
scores = rc.fingerprints.match(prints)
example = np.argsort(scores.to_matrix().diagonal())[len(gallery) * 2 // 3]
probe, reference = probes[example], gallery[example]
if fingers.is_substitute:
    display_markdown(
        f"{escape_markdown(dataset)} holds scores and no minutiae, so these prints are simulated."
    )
display_markdown(f"""
This run uses {escape_markdown(source)}. It has {len(gallery):,} fingers, with a mean of
{np.mean(list(map(len, prints))):.0f} minutiae in a print. The examples below use a finger whose
mated score is at the upper tercile.
""")

# %% [markdown]
# ## Three kinds of distortion
#
# Section 4.1 of [Wang and Bhanu (2005)](manual/references.md) makes a poor print from a good one in
# three steps. Each affects a fraction $g$ of the minutiae, chosen uniformly at random.
#
# - **Uncertainty** moves a minutia to one of its four neighbouring pixels, rotates it by ±3
#   degrees, and changes its type.
# - **Occlusion** removes a minutia.
# - **Clutter** adds a spurious minutia, uniform in position, direction and type within a region.
#
# The paper leaves some details open, and these are our choices. The steps run in that order. Each
# affects $g$ times the original number of minutiae, rounded with halves going up. Directions wrap
# at 360 degrees. We have two types and the paper has five, so a change of type is a flip. The
# clutter region is scaled from the paper's 480 by 512 image to ours.
#
# Here is the model from scratch, on rows of x, y, angle and type (1 or −1).


# %%
def distort_minutiae(minutiae, g, rng):
    size, count = len(minutiae), int(g * len(minutiae) + 0.5 + 1e-9)
    # Uncertainty
    is_selected = rng.permutation(size) < count
    shifts = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])[
        rng.integers(4, size=size)
    ]
    rotations = 3 * (2 * rng.integers(2, size=size) - 1)
    changes = np.column_stack([shifts, rotations, -2 * minutiae[:, 3]])
    result = minutiae + is_selected[:, None] * changes
    result[:, 2] %= 360
    # Occlusion
    result = result[rng.permutation(size) >= count]
    # Clutter, in the paper's region
    positions = rng.uniform((50, 60), (450, 480), (count, 2))
    types, angles = rng.choice([1, -1], count), rng.uniform(10, 350, count)
    return np.vstack([result, np.column_stack([positions, angles, types])])


def stack_minutiae(finger):
    return np.column_stack([finger.x, finger.y, finger.angle, finger.minutia_type])


whole_print = rc.fingerprints.synthetic_prints(1, 1, (480, 512), minutiae=100)[0]
np.testing.assert_allclose(
    distort_minutiae(stack_minutiae(whole_print), g, np.random.default_rng(seed)),
    stack_minutiae(
        rc.fingerprints.distort(whole_print, g, image=(480, 512), seed=seed)
    ),
)
display_markdown("With the same random numbers, it gives the library's minutiae.")

# %% tags=["remove-input"]
display_table(
    tables.count_distorted_minutiae(),
    f"The library's three steps at the paper's g = {experiments.PAPER_G:.0%}, on "
    f"{tables.TEST_MINUTIA_COUNT:,} simulated minutiae: how many are affected, and how many "
    "exactly as the paper specifies.",
    anchor="distortion-steps",
)

# %%
versions = {
    step: rc.fingerprints.distort(reference, g, step, image_size, seed)
    for step in rc.fingerprints.DISTORTIONS
}
display_figure(
    figures.plot_distorted_prints(reference, versions),
    f"One print under each step alone, at g = {g:.0%}. A short line shows a minutia's direction. "
    f"Uncertainty moves a minutia too little to see ({source}).",
    alt="Four scatter plots of minutiae: the original, and with some changed, removed or added.",
)

# %% [markdown]
# ## Matching by triangles
#
# Two impressions differ by a rotation and a translation, so their coordinates cannot be compared.
# [Tan and Bhanu (2002)](manual/references.md), whose matcher the paper uses, compare triangles of
# minutiae, which are invariant to such a rigid transform.
#
# Write a position as $z = x - iy$, since $y$ points downwards. Order a triangle's vertices
# anticlockwise, with its longest side from $z_1$ to $z_2$. That side has length $\ell$ and
# direction $\varphi$. With minutia directions $\theta_k$, our descriptor has six numbers:
#
# $$
# \theta_1 - \varphi, \quad \theta_2 - \varphi, \quad \theta_3 - \varphi, \quad \ell, \quad
# u, \quad v,
# $$
#
# $$
# u + iv = \left(z_3 - \frac{z_1 + z_2}{2}\right) e^{-i\varphi}.
# $$


# %%
def describe_triangle(finger, vertices):
    z = finger.x[vertices] - 1j * finger.y[vertices]
    base_angle = np.angle(z[1] - z[0])
    apex = (z[2] - (z[0] + z[1]) / 2) * np.exp(-1j * base_angle)
    angles = (np.radians(finger.angle[vertices]) - base_angle) % (2 * np.pi)
    return np.r_[angles, abs(z[1] - z[0]), apex.real, apex.imag]


points, indices = build_points(probe)
triangles = build_triangles(points, 0.0)
vertices = indices[triangles.vertices[0]]
transformed = probe.transform(rotation=75, shift_x=300, shift_y=-40)
descriptors = {
    "From scratch": describe_triangle(probe, vertices),
    "Transformed": describe_triangle(transformed, vertices),
    "Library": triangles.descriptors[0],
}
display_table(
    pd.DataFrame(
        descriptors, ["angle 1", "angle 2", "angle 3", "length", "u", "v"]
    ),
    "One triangle's descriptor, in radians and pixels. It does not change when the probe is "
    f"rotated and translated. The library rounds positions to 0.016 pixels ({source}).",
    "{:.2f}",
)

# %% [markdown]
# One similar triangle proves little, because non-mated prints share many by coincidence. But those
# imply unrelated rotations, and true ones agree. The matcher is a generalised Hough transform
# followed by verification.
#
# 1. **Index.** Each minutia forms a triangle with every two of its seven or more nearest
#    neighbours. The gallery's descriptors are binned, so that a query reads only nearby bins.
# 2. **Vote.** The cost $c$ of two triangles is the squared distance between their descriptors, in
#    units of 0.38 radians and $9 + 0.05\,\ell$ pixels. If $c < 1$, each of the three vertex pairs
#    receives the complex vote $(1 - c)\,e^{i(\varphi - \varphi')}$. Inconsistent rotations cancel
#    in a pair's sum $V$.
# 3. **Verify.** The largest sums give candidate poses. Under a pose, minutiae pair one to one if
#    their squared distance $d$ is below 1, in units of 24 pixels along the ridge, 17 across it and
#    0.8 radians. A pair has the weight $w = (1 - d)^2$. The best pose is refined by weighted least
#    squares, and by an elastic warp from kernel regression on the residuals.
# 4. **Score.** The score is 5 plus a weighted sum of five features, clipped at 0.
#
# In the features, a prime marks the reference's minutia, and $t = \pm 1$ is the type. $q$ is the
# quantile of a minutia's quality within its print. $r$ is the inverse of a Gaussian kernel sum over
# its print's minutiae, with bandwidths of 25 pixels and 0.5 radians.
#
# | Feature | Definition |
# |---|---|
# | Distinctiveness | $\sum w\,(r + r')$ over pairs |
# | Quality | $\sum w\,(r + r')(q + q')$ |
# | Votes | $\sum w \sqrt{\lvert V \rvert}$ |
# | Type agreement | $\sum w\,t\,t'$ |
# | Overlap | A soft sum of $r$ over the minutiae within 40 pixels of the other print's |
#
# The overlap has a negative weight, so unpaired minutiae count against a match.

# %%
alignment = rc.fingerprints.align(probe, reference)
transformed_score = rc.fingerprints.align(transformed, reference).score
display_figure(
    figures.plot_matched_triangles(alignment),
    f"Two impressions of one finger, with some of their shared triangles. The matcher pairs "
    f"{len(alignment.pairs)} of the probe's {len(probe)} minutiae ({source}).",
    alt="Two scatter plots of minutiae, with the same mesh of triangles drawn on both.",
)
display_markdown(f"""
These two prints score {alignment.score:.1f}, and {transformed_score:.1f} after the probe is
transformed. The median non-mated score is {np.median(scores.pool_scores()[1]):.1f}. The rank-1 rate
among all {scores.gallery_size:,} fingers is {rc.cmc(scores)[1]:.0%}.
""")

# %% [markdown]
# ## What each distortion costs
#
# We can predict which step costs most. Occlusion keeps a minutia with probability $1 - g$. A pair
# needs its minutia in both prints, so a fraction $(1 - g)^2$ of the pairs survives. A triangle
# needs three pairs, so only about $(1 - g)^6$ of the shared triangles do. Clutter destroys no pair,
# but it displaces true nearest neighbours and adds coincidences with non-mated prints. Uncertainty
# moves a minutia far less than the matcher's tolerance, and a flipped type only lowers one feature.
#
# Now distort every reference and every probe, and match them all again.

# %%
clean_rate = rc.cmc(scores)[1]
curves = experiments.measure_distortion_curves(prints, clean_rate, image_size, seed)
display_figure(
    figures.plot_distortion_curves(curves),
    f"The rank-1 rate among {len(gallery):,} fingers. The steeper a line falls, the more that "
    f"distortion costs. One probe is {100 / len(probes):.1f} points, so small differences are "
    f"sampling noise ({source}).",
    alt="Rank-1 rate against the distortion rate, with a line for each distortion.",
)

# %% [markdown]
# ## Forecasting for a fraction of poor prints
#
# [The prediction model](prediction-model.py) forecasts for any gallery size, and for any fraction
# of distorted fingers. (That fraction counts fingers, while $g$ counts the minutiae within a poor
# print.) It fits the mated scores of good and of poor prints separately, on a pilot that holds
# both, and then mixes the two distributions in any proportion.
#
# To test it, we distort half of the fingers and sample one pilot. From that pilot we forecast for
# every fraction. Then we distort each fraction of the fingers, and measure.

# %%
pilot_size = max(12, len(gallery) // 3)
backtest = experiments.backtest_group_model(prints, g, pilot_size, image_size, seed)
display_figure(
    figures.plot_group_backtest(backtest),
    f"Forecasts from one pilot of {pilot_size} fingers beside the measured rates, with all three "
    f"distortions at g = {g:.0%}. The gap between a dashed line and its solid line is the "
    f"forecast's error ({source}).",
    alt="Forecast and measured rank-1 rates, against gallery size and distorted fraction.",
)

# %% [markdown]
# ## On real fingerprints
#
# This section shows recorded results, which do not depend on the parameters above.
#
# The paper uses NIST Special Database 4 (SD4), with two inked impressions of each of 2,000
# fingers. Our minutiae come from 200 by 200 pixel crops of those prints, not from the whole 480 by
# 512 images. Two crops may barely overlap, so rates are lower here than on whole prints.
#
# We compare the matcher with Bozorth3, NIST's own matcher, on 400 held-out fingers. Our settings
# were chosen on the other 1,600. So our matcher was tuned for such crops and Bozorth3 was not, and
# the table says nothing about whole prints.

# %% tags=["remove-input"]
display_table(
    tables.load_accuracy_table(),
    "Rank-1 rates with 90% bootstrap intervals. All of SD4 includes the training fingers. The "
    "simulator was tuned to be about as hard as SD4. "
    + describe_provenance("fingerprint-matcher"),
    "{:.1%}",
    anchor="matcher-accuracy",
)

# %% [markdown]
# The five weights are fitted by a softmax over each probe's gallery (conditional logistic
# regression) on the training fingers. The script of the fit that gave the shipped weights was not
# kept. `python -m rankcast_book.training.matcher_weights` repeats the method, and gives somewhat
# different weights. The table above has the accuracy of both.

# %% tags=["remove-input"]
display_table(
    tables.load_weight_table(),
    "The matcher's feature weights. The refit uses only SD4's training fingers (real, recorded).",
    "{:.2f}",
)

# %% [markdown]
# Does the paper's mild distortion lower the rate at all? Comparing the same probes before and after
# removes most of the sampling noise. The figures then repeat both experiments on the held-out
# fingers.

# %% tags=["remove-input"]
provenance = describe_provenance("fingerprint-distortion")
display_table(
    tables.load_loss_table(),
    f"The rank-1 rate on SD4 before and after all three steps at g = {experiments.PAPER_G:.0%}, "
    f"and their difference with its 95% paired bootstrap interval. {provenance}",
    "{:.1%}",
    anchor="distortion-loss",
)
sd4_curves, sd4_backtest = (
    tables.load_distortion_curves(),
    tables.load_group_backtest(),
)
strongest = sd4_curves.iloc[-1]
display_figure(
    figures.plot_distortion_curves(sd4_curves),
    f"Distortion of SD4's held-out fingers. At g = {strongest.name:.0%}, occlusion alone leaves a "
    f"rank-1 rate of {strongest['occlusion']:.1%}, clutter {strongest['clutter']:.1%} and "
    f"uncertainty {strongest['uncertainty']:.1%}. {provenance}",
    alt="Rank-1 rate on real prints against the distortion rate, for each distortion.",
)
display_figure(
    figures.plot_group_backtest(sd4_backtest),
    f"Forecasts for SD4 from one pilot of {experiments.SD4_PILOT_SIZE} fingers, at g = "
    f"{experiments.SD4_G:.0%}. In the lower panel, an error at either endpoint tilts the whole "
    f"dashed line. {provenance}",
    alt="Forecast and measured rates on real prints, against gallery size and distorted fraction.",
)

# %% [markdown]
# One pilot is one random sample. [The learning loop](learning-loop.py) repeats the paper's
# experiment, and counts how often its claims hold.
#
# ## Where it breaks
#
# In the model, the rate is nearly linear in the distorted fraction, and both endpoints come from
# the pilot. Each rests on only about half of the pilot's mated scores, so its
# [sampling error](gallery-sizing.py) is large. Compare the endpoints with the measured rates, in
# the largest gallery.

# %% tags=["remove-input"]
runs = {f"This run ({source})": backtest, "Recorded (real data: SD4)": sd4_backtest}
errors = {name: tables.select_endpoint_errors(run) for name, run in runs.items()}
display_table(
    pd.concat(errors, names=["run"]).droplevel(1),
    "Forecasts for populations in which no finger is distorted, and in which all are.",
    {
        "distorted_fraction": "{:.0%}",
        "forecast": "{:.1%}",
        "measured": "{:.1%}",
        "error_in_points": "{:+.1f}",
    },
)
group_size = experiments.SD4_PILOT_SIZE // 2
display_markdown(f"""
In the recorded run, each endpoint rests on about {group_size} mated scores. A rate from so few
probes has a standard error of up to {100 * np.sqrt(0.25 / group_size):.0f} points, before any
model error.
""")

# %% [markdown]
# Two more limits do not show in that table. The model needs examples of poor prints: a pilot of
# good ones says nothing about them. And this distortion is uniform over the print, while a smudge
# or a badly placed finger removes a whole region. The second exercise tries that.
#
# To score your own prints, see [Matching fingerprints](manual/minutiae.md).
#
# ## Exercises
#
# **1.** With $g = 20\%$ in both prints, what fraction of the shared triangles survives occlusion?
# Check your answer by occluding many copies of a print with 40 minutiae.

# %% [markdown] tags=["solution"]
# All three vertices must survive in both prints, which has a probability of about $0.8^6$.
# Occlusion removes exactly 8 of the 40 minutiae, without replacement, so the exact probability is
# slightly lower: the square of $(32 \cdot 31 \cdot 30) / (40 \cdot 39 \cdot 38)$.

# %% tags=["solution"]
original = Print.of(x=np.arange(40), y=0, angle=0)
copies = [
    rc.fingerprints.distort(original, 0.2, "occlusion", seed=(seed, index))
    for index in range(4000)
]
is_intact = np.array([np.isin([0, 1, 2], copy.x).all() for copy in copies])
print(f"Approximate: {0.8**6:.2f}")
print(f"Exact: {(32 / 40 * 31 / 39 * 30 / 38) ** 2:.2f}")
print(f"Simulated: {(is_intact[::2] & is_intact[1::2]).mean():.2f}")

# %% [markdown]
# **2.** Remove 40% of each probe's minutiae in two ways: at random, and as one region at the
# left. What does each do to the mated scores, and why?

# %% [markdown] tags=["solution"]
# Two effects compete. After losing a region, the remaining minutiae keep their neighbours, so more
# triangles survive, and the lost part no longer counts as overlap. But the region can contain
# everything that the two prints shared. The balance depends on how much the impressions overlap.

# %% tags=["solution"]
occluded_probes = {
    "At random": [
        rc.fingerprints.distort(finger, 0.4, "occlusion", seed=(seed, index))
        for index, finger in enumerate(probes)
    ],
    "One region": [
        finger.take(np.argsort(finger.x)[round(0.4 * len(finger)) :])
        for finger in probes
    ],
}
for name, occluded in occluded_probes.items():
    mated_scores = rc.fingerprints.compare(occluded, gallery).diagonal()
    mean, std = np.nanmean(mated_scores), np.nanstd(mated_scores)
    print(f"{name}: mean {mean:.1f}, standard deviation {std:.1f}")

# %% [markdown]
# **3.** Rotate the probe by 180 degrees. Then mirror it instead. Why does only one of these change
# its score, when both preserve the length of every side?

# %% [markdown] tags=["solution"]
# A reflection reverses the handedness of every triangle. Its vertices are then listed in the other
# order, which changes the angles and the sign of $u$ in the descriptor. No rotation undoes that.

# %% tags=["solution"]
mirrored = Print.of(
    -probe.x, probe.y, 180 - probe.angle, probe.minutia_type, probe.quality
)
variants = {
    "Original": probe,
    "Rotated": probe.transform(180),
    "Mirrored": mirrored,
}
for name, variant in variants.items():
    print(f"{name}: {rc.fingerprints.align(variant, reference).score:.1f}")

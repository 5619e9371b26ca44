# %% [raw]
# # ASSIGNMENT CONFIG
# name: distortion
# config_file: otter.yml

# %% [markdown]
# # Assignment: distortion beyond the paper's model
#
# Wang and Bhanu perturb, remove and add minutiae independently. Here you add the elastic
# deformation of skin, derive what occlusion does to a mated pair, and measure the distortion
# between two prints.
#
# A print is an array with a row `(x, y, angle)` for each minutia. **y points downwards**, and
# angles are in degrees, anticlockwise as seen in the image, in $[0, 360)$. Read the chapter on
# distorted fingerprints first. Use NumPy and SciPy, but not `rankcast`.

# %% [markdown]
# Replace each `...` with your code, and keep the file name `distortion.ipynb`.
# `grader.check` runs one task's checks, and `rankcast grade distortion.ipynb` runs them all.

# %%
import numpy as np
from scipy import optimize, stats

# %% [raw]
# # BEGIN QUESTION
# name: warp

# %% [markdown]
# ## 1. Elastic deformation
#
# `warp` is a smooth function from positions to positions, both of shape `(count, 2)`. A minutia's
# direction is tangent to its ridge, so it is mapped by the Jacobian of the warp. Apply the warp to
# a print. Estimate the Jacobian by finite differences, to within 0.01 degrees.

# %% [raw]
# # BEGIN SOLUTION


# %%
def warp_print(minutiae, warp):
    """Return a new array of shape (count, 3), with warped positions and angles."""
    # BEGIN SOLUTION
    positions, radians = minutiae[:, :2], np.radians(minutiae[:, 2])
    steps = 1e-3 * np.column_stack([np.cos(radians), -np.sin(radians)])
    dx, dy = (warp(positions + steps) - warp(positions - steps)).T
    return np.column_stack([warp(positions), np.degrees(np.arctan2(-dy, dx)) % 360])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_warp_equals_closed_forms(np, warp_print):
    minutiae = np.random.default_rng(0).uniform(20, (200, 200, 350), (30, 3))
    x, y, angle = minutiae.T.copy()

    def square(positions):  # conformal: z -> z^2 / 100 rotates by the argument of z
        squared = (positions @ [1, -1j]) ** 2 / 100
        return np.column_stack([squared.real, -squared.imag])

    actual = warp_print(minutiae, square)
    assert np.array_equal(minutiae.T, [x, y, angle]), "The input was modified."
    assert np.allclose(actual[:, :2], square(minutiae[:, :2])), "Wrong positions."
    expected = (angle + np.angle(x - 1j * y, deg=True)) % 360
    assert np.allclose(actual[:, 2], expected, atol=0.01), "Wrong angles."
    sheared = warp_print(np.array([[5.0, 7, 90]]), lambda p: p @ [[1, 0], [1, 1]])
    assert np.allclose(sheared, [[12, 7, 135]], atol=0.01), f"Shear: {sheared}."


test_warp_equals_closed_forms(np, warp_print)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: surviving_pairs

# %% [markdown]
# ## 2. Pairs that survive occlusion
#
# A probe has `probe_size` minutiae and its mate has `reference_size`. Of these, `pair_count`
# correspond one to one. Occlusion removes, independently in each print, a uniformly random subset
# of $g$ times its minutiae, rounded to an integer with halves going up. Compute the exact
# distribution of the number of pairs that keep both of their minutiae.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_surviving_pair_pmf(probe_size, reference_size, pair_count, g):
    """Return the probabilities of 0, 1, ..., `pair_count` surviving pairs."""
    # BEGIN SOLUTION
    counts = np.arange(pair_count + 1)
    pmf = (counts == pair_count).astype(float)
    for size in (probe_size, reference_size):
        kept_count = size - int(g * size + 0.5 + 1e-9)
        pmf = stats.hypergeom.pmf(counts[:, None], size, counts, kept_count) @ pmf
    return pmf
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_pair_distribution_equals_enumeration(np, compute_surviving_pair_pmf):
    from itertools import combinations, product

    for g, removed_counts in ((0.5, (3, 4)), (0.25, (1, 2)), (0, (0, 0))):
        subsets = map(combinations, (range(5), range(7)), removed_counts)
        survivors = [len({0, 1, 2, 3} - {*a, *b}) for a, b in product(*subsets)]
        expected = np.bincount(survivors, minlength=5) / len(survivors)
        actual = compute_surviving_pair_pmf(5, 7, 4, g)
        assert np.allclose(actual, expected), f"g={g}: {actual}, not {expected}."


test_pair_distribution_equals_enumeration(np, compute_surviving_pair_pmf)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: count_changes

# %% [markdown]
# ## 3. Measure occlusion and clutter
#
# Two prints are already aligned. A minutia of one can correspond to a minutia of the other if their
# distance is at most `max_distance`, and their directions differ by at most `max_angle` around the
# circle. Find the largest one-to-one correspondence. The original's unpaired minutiae were
# occluded, and the distorted print's are clutter. Pairing the nearest minutiae first is not
# optimal.

# %% [raw]
# # BEGIN SOLUTION


# %%
def count_occlusion_and_clutter(original, distorted, max_distance, max_angle):
    """Return (occluded_count, clutter_count)."""
    # BEGIN SOLUTION
    dx, dy, rotation = (original[:, None] - distorted).transpose(2, 0, 1)
    rotation = np.abs((rotation + 180) % 360 - 180)
    is_compatible = (np.hypot(dx, dy) <= max_distance) & (rotation <= max_angle)
    pairs = optimize.linear_sum_assignment(is_compatible, maximize=True)
    pair_count = is_compatible[pairs].sum()
    return len(original) - pair_count, len(distorted) - pair_count
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_counts_equal_exhaustive_search(np, count_occlusion_and_clutter):
    from itertools import permutations
    from math import cos, dist, radians

    rng = np.random.default_rng(1)
    for _ in range(40):
        first, second = (rng.uniform(-20, 20, (size, 3)) % 360 for size in (4, 5))
        first[:, :2] %= 20
        second[:, :2] %= 20
        is_compatible = [
            [
                dist(a[:2], b[:2]) <= 11 and cos(radians(a[2] - b[2])) >= 0.75**0.5
                for b in second
            ]
            for a in first
        ]
        pair_count = max(
            sum(is_compatible[i][j] for i, j in enumerate(order))
            for order in permutations(range(5), 4)
        )
        actual = tuple(count_occlusion_and_clutter(first, second, 11, 30))
        expected = 4 - pair_count, 5 - pair_count
        assert actual == expected, f"Got {actual}, not {expected}."


test_counts_equal_exhaustive_search(np, count_occlusion_and_clutter)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: discussion
# manual: true

# %% [markdown]
# ## 4. Discussion (marked by hand)
#
# Distort simulated prints with `rankcast.fingerprints.distort` at several rates $g$, and estimate
# $g$ with your last function. In which direction is the estimate biased, and what controls the
# bias?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Downwards, once the tolerances cover the uncertainty step. A clutter minutia that falls within
# tolerance of an occluded one hides both. The expected number of such coincidences grows with
# $g^2$, with the square of `max_distance`, with `max_angle`, and with the density of minutiae.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

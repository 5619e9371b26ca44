# %% [raw]
# # ASSIGNMENT CONFIG
# name: learning-loop
# config_file: otter.yml

# %% [markdown]
# # Assignment: a learning loop that is validated on held-out subjects
#
# The published loop checks its model on the subjects that it was fitted to, and stops at the first
# check that passes. Here you build a loop without either weakness.
#
# `scores` is a square matrix with a row for each probe and a column for each reference. The mated
# scores are on the diagonal, higher is better, and a tie is an error. Read the chapter on the
# learning loop first. Use NumPy and SciPy, but not `rankcast`.

# %% [markdown]
# Replace each `...` with your code, and keep the file name `learning-loop.ipynb`.
# `grader.check` runs one task's checks, and `rankcast grade learning-loop.ipynb` runs them all.

# %%
import numpy as np

# %% [raw]
# # BEGIN QUESTION
# name: resampled_rate

# %% [markdown]
# ## 1. The rank-1 rate of a resample
#
# `indices` lists subjects, and may repeat them, as a bootstrap resample does. Each entry gives one
# probe, which is searched against the references of all the entries. A second copy of its own
# subject is not a non-mated reference. Compute the rank-1 rate.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_resampled_rate(scores, indices):
    """Return the fraction of the entries of `indices` that are identified."""
    # BEGIN SOLUTION
    indices = np.asarray(indices)
    block = scores[np.ix_(indices, indices)]
    non_mated = np.where(indices[:, None] == indices, -np.inf, block)
    return np.mean(block.diagonal() > non_mated.max(axis=1))
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_resampled_rate_equals_direct_count(np, compute_resampled_rate):
    rng = np.random.default_rng(0)
    scores = rng.integers(-9, -3, (12, 12)) + 4.0 * np.eye(12)
    original = scores.copy()
    for size in (1, 3, 12, 12, 30):
        indices = rng.integers(12, size=size)
        expected = np.mean(
            [
                all(scores[i, i] > scores[i, j] for j in {*indices} - {i})
                for i in indices
            ]
        )
        actual = compute_resampled_rate(scores, indices)
        assert np.isclose(actual, expected), f"{indices}: {actual}, not {expected}."
    assert np.array_equal(scores, original), "The input was modified."


test_resampled_rate_equals_direct_count(np, compute_resampled_rate)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loop

# %% [markdown]
# ## 2. Predict, then measure
#
# Subjects arrive in the order of the rows. The pilot starts as the first `initial_size` subjects.
# In each iteration:
#
# 1. Call `predict(pilot_scores, batch_size)` once. It returns the rank-1 rate that it predicts for
# a    gallery of `batch_size` subjects, from the pilot's square matrix. 2. Measure the rank-1 rate
# among the next `batch_size` subjects alone. The check passes if the    absolute error is at most
# `tolerance`. 3. Add that batch to the pilot.
#
# Stop after `required_passes` consecutive passes, or when no complete batch remains.

# %% [raw]
# # BEGIN SOLUTION


# %%
def run_held_out_loop(
    scores, predict, initial_size, batch_size, tolerance, required_passes
):
    """Return (has_converged, errors); each error is predicted minus measured."""
    # BEGIN SOLUTION
    errors, pass_count = [], 0
    for size in range(initial_size, len(scores) - batch_size + 1, batch_size):
        predicted = predict(scores[:size, :size], batch_size)
        measured = compute_resampled_rate(
            scores, np.arange(size, size + batch_size)
        )
        errors.append(predicted - measured)
        pass_count = pass_count + 1 if abs(errors[-1]) <= tolerance else 0
        if pass_count == required_passes:
            return True, errors
    return False, errors
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_loop_keeps_batches_out_of_the_pilot(np, run_held_out_loop):
    # After 6 subjects come batches of 4, whose rates are 1/2, 1, 1/2, 1/2, 1/4.
    is_correct = [c == "1" for c in "1111111010111100110110100011"]
    scores = np.random.default_rng(1).random((28, 28))
    np.fill_diagonal(scores, np.where(is_correct, 2, -1))
    scores[6:, 0] = 3  # this reference is in the pilot, so no batch meets it
    pilot_sizes = []

    def predict(pilot_scores, gallery_size):
        size = len(pilot_scores)
        assert np.array_equal(pilot_scores, scores[:size, :size]), "Wrong pilot."
        assert gallery_size == 4, "Predict for a gallery of batch_size subjects."
        pilot_sizes.append(size)
        return 0.625

    has_converged, errors = run_held_out_loop(scores, predict, 6, 4, 0.125, 2)
    assert pilot_sizes == [6, 10, 14, 18], f"The pilot sizes were {pilot_sizes}."
    assert np.allclose(errors, [0.125, -0.375, 0.125, 0.125]), f"Errors: {errors}."
    assert has_converged, "The last two checks pass."
    for size in (26, 28):
        result = run_held_out_loop(scores[:size, :size], predict, 6, 4, 0.125, 3)
        assert not result[0], "No three consecutive checks pass."
        assert len(result[1]) == 5, "Use every complete batch, and no other."


test_loop_keeps_batches_out_of_the_pilot(np, run_held_out_loop)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: stopping_probability

# %% [markdown]
# ## 3. Stopping by luck
#
# A wrong model passes a check now and then, and a loop that keeps checking will eventually stop.
# Check $i$ passes independently with probability `pass_probabilities[i]`. Compute exactly the
# probability that the loop converges. There may be thousands of checks.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_stopping_probability(pass_probabilities, required_passes):
    """Return the probability of `required_passes` consecutive passes."""
    # BEGIN SOLUTION
    run_lengths = np.r_[1.0, np.zeros(required_passes - 1)]
    for probability in pass_probabilities:
        reset = (1 - probability) * run_lengths.sum()
        run_lengths = np.r_[reset, probability * run_lengths[:-1]]
    return 1 - run_lengths.sum()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_stopping_probability_equals_enumeration(np, compute_stopping_probability):
    from itertools import product

    passes = np.random.default_rng(2).random(8)
    for required in (1, 2, 3, 8, 9):
        expected = sum(
            np.where(np.array(outcome) == "1", passes, 1 - passes).prod()
            for outcome in product("01", repeat=8)
            if "1" * required in "".join(outcome)
        )
        actual = compute_stopping_probability(passes, required)
        assert np.isclose(actual, expected), (
            f"{required}: {actual}, not {expected}."
        )
    actual = compute_stopping_probability(np.full(2000, 0.001), 1)
    assert np.isclose(actual, 1 - 0.999**2000), "Wrong for 2,000 checks."


test_stopping_probability_equals_enumeration(np, compute_stopping_probability)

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
# The true rate is 80%, and a model predicts 88%. Batches have 50 subjects, and the tolerance is 3
# points. How likely is the loop to accept that model within 20 checks, for one and for three
# required passes? What does the stricter rule cost a correct model?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# With independent probes, a check passes when 43 to 45 of the 50 are correct, which has a binomial
# probability of about 0.17. One required pass accepts the wrong model about 98% of the time, and
# three about 7%. A correct model passes a check with a probability of only 0.40, so three passes
# reject it about 43% of the time. The batches are too small for this tolerance.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

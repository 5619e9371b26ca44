# %% [raw]
# # ASSIGNMENT CONFIG
# name: fusion-training
# config_file: otter.yml

# %% [markdown]
# # Assignment: a differentiable best-impostor loss
#
# A search is correct if the mated score exceeds the highest non-mated score of that search, the
# best impostor. Here you find which candidates can be the best impostor, smooth the objective, and
# minimise it over the weights of a sum.
#
# `scores` has the shape `(probe_count, candidate_count, matcher_count)`, and higher is better.
# `mate_indices` gives each probe's mated candidate. Read the chapter on training a combiner first.
# Use NumPy and SciPy, but not `rankcast`, an optimiser or automatic differentiation.

# %% [markdown]
# Replace each `...` with your code, and keep the file name `fusion-training.ipynb`.
# `grader.check` runs one task's checks, and `rankcast grade fusion-training.ipynb` runs them all.

# %%
import numpy as np
from scipy import special

# %% [raw]
# # BEGIN QUESTION
# name: pareto_front

# %% [markdown]
# ## 1. Possible best impostors
#
# Candidate $a$ dominates $b$ if it scores at least as high on every matcher, and higher on one.
# Under a strictly increasing combiner, a dominated candidate is never the best impostor. Mark the
# non-mated candidates that no other *non-mated* candidate of the same probe dominates.

# %% [raw]
# # BEGIN SOLUTION


# %%
def find_pareto_front(scores, mate_indices):
    """Return a boolean array of shape (probe_count, candidate_count)."""
    # BEGIN SOLUTION
    is_non_mated = np.arange(scores.shape[1]) != mate_indices[:, None]
    differences = scores[:, :, None] - scores[:, None]
    dominates = (differences >= 0).all(axis=3) & (differences > 0).any(axis=3)
    return is_non_mated & ~(dominates & is_non_mated[:, :, None]).any(axis=1)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_front_equals_worked_example(np, find_pareto_front):
    row = np.array([[9, 9], [1, 5], [5, 1], [2, 2], [2, 2], [1, 4], [2, 1]], float)
    actual = find_pareto_front(np.array([row, row]), np.array([0, 3]))
    expected = [[0, 1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0, 0]]
    assert np.array_equal(actual, expected), f"Got {actual}."


test_front_equals_worked_example(np, find_pareto_front)


# %%
def test_front_holds_every_best_impostor(np, find_pareto_front):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20, 40, 3))
    is_on_front = find_pareto_front(scores, np.zeros(20, int))
    for weights in rng.dirichlet(np.ones(3), 50):
        best = 1 + (scores[:, 1:] @ weights).argmax(axis=1)
        assert is_on_front[np.arange(20), best].all(), "A best impostor is missing."
    assert is_on_front.mean() < 0.3, "Most of these candidates are dominated."


test_front_holds_every_best_impostor(np, find_pareto_front)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss

# %% [markdown]
# ## 2. A smooth loss and its gradient
#
# With fused scores $f_{ij} = w \cdot s_{ij}$, mate $m_i$ and temperature $\tau$, define
#
# $$b_i = \tau \log \sum_{j \ne m_i} e^{f_{ij} / \tau}, \qquad
# L(w) = \frac{1}{n} \sum_i \log\left(1 + e^{b_i - f_{i m_i}}\right).$$
#
# As $\tau \to 0$, $b_i$ tends to the best impostor's score. Derive the gradient of $L$, and
# implement both so that they do not overflow at $\tau = 10^{-4}$.

# %% [raw]
# # BEGIN SOLUTION


# %%
def compute_loss_and_gradient(weights, scores, mate_indices, temperature):
    """Return L, and its gradient of shape (matcher_count,)."""
    # BEGIN SOLUTION
    is_mated = np.arange(scores.shape[1]) == mate_indices[:, None]
    fused = scores @ weights
    logits = np.where(is_mated, -np.inf, fused / temperature)
    margins = temperature * special.logsumexp(logits, axis=1) - fused[is_mated]
    impostors = np.einsum("ij,ijk->ik", special.softmax(logits, axis=1), scores)
    gradient = special.expit(margins) @ (impostors - scores[is_mated]) / len(scores)
    return np.logaddexp(0, margins).mean(), gradient
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_loss_equals_known_values(np, compute_loss_and_gradient):
    scores = np.array([[[1.0, 1], [4, 0], [0, 2]], [[3, 3], [0, 0], [-2, 0]]])
    arguments = np.array([0.5, 0.5]), scores, np.array([1, 2])
    loss, _ = compute_loss_and_gradient(*arguments, 1.0)
    expected = np.log((1 + 2 / np.e) * (1 + np.e + np.e**4)) / 2
    assert np.isclose(loss, expected), f"Temperature 1: {loss}, not {expected}."
    loss, gradient = compute_loss_and_gradient(*arguments, 1e-4)
    expected = np.log((1 + 1 / np.e) * (1 + np.e**4)) / 2
    assert np.isclose(loss, expected, atol=1e-3), f"Low temperature: {loss}."
    assert np.isfinite(gradient).all(), "The gradient overflows."


test_loss_equals_known_values(np, compute_loss_and_gradient)


# %%
def test_gradient_equals_finite_differences(np, compute_loss_and_gradient):
    rng = np.random.default_rng(1)
    data = rng.normal(size=(30, 8, 3)), rng.integers(8, size=30), 0.3
    weights = np.array([0.2, 1.5, -0.4])
    loss, gradient = compute_loss_and_gradient(weights, *data)
    for index, step in enumerate(1e-6 * np.eye(3)):
        slope = (compute_loss_and_gradient(weights + step, *data)[0] - loss) / 1e-6
        assert np.isclose(gradient[index], slope, atol=1e-4), f"Component {index}."


test_gradient_equals_finite_differences(np, compute_loss_and_gradient)

# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: training

# %% [markdown]
# ## 3. Training on the simplex
#
# Keep the weights non-negative with a sum of 1, by exponentiated gradient descent. Start from equal
# weights. In each step, multiply $w_k$ by $\exp(-\eta \, \partial L / \partial w_k)$, and
# renormalise. A large $\eta$ must not overflow.

# %% [raw]
# # BEGIN SOLUTION


# %%
def train_weights(scores, mate_indices, temperature, learning_rate, step_count):
    """Return the weights after `step_count` steps."""
    # BEGIN SOLUTION
    logits = np.zeros(scores.shape[2])
    for _ in range(step_count):
        weights = special.softmax(logits)
        result = compute_loss_and_gradient(
            weights, scores, mate_indices, temperature
        )
        logits -= learning_rate * result[1]
    return special.softmax(logits)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def test_training_reaches_the_optimum(np, train_weights, compute_loss_and_gradient):
    rng = np.random.default_rng(2)
    scores = rng.normal(size=(100, 10, 3))
    scores[:, 0] += [2, 1.5, -1]  # the third matcher is harmful
    data = scores, np.zeros(100, int), 0.2
    gradient = compute_loss_and_gradient(np.full(3, 1 / 3), *data)[1]
    log_ratios = np.diff(np.log(train_weights(*data, 0.5, 1)))
    assert np.allclose(log_ratios, -0.5 * np.diff(gradient)), "Wrong first step."
    weights = train_weights(*data, 1.0, 150)
    assert np.isclose(weights.sum(), 1), "The weights must sum to 1."
    assert 0 <= weights[2] < 1e-3 < weights[1] < weights[0], f"Got {weights}."
    gradient = compute_loss_and_gradient(weights, *data)[1]
    assert abs(gradient[0] - gradient[1]) < 1e-3, "This is not a stationary point."
    assert np.isfinite(train_weights(*data, 1e4, 2)).all(), "Large steps overflow."


test_training_reaches_the_optimum(np, train_weights, compute_loss_and_gradient)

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
# Add to every score of one matcher an offset that is random for each probe, but the same for all of
# that probe's candidates. What happens to your weights, and to those of a logistic regression on
# pooled mated and non-mated pairs?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# These weights do not change: the offset cancels in $b_i - f_{i m_i}$, as it does in the ranking.
# Pooled training sees the offset as noise and lowers that matcher's weight, although the matcher
# ranks as well as before. This is Tulyakov and Govindaraju's argument for training within searches.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

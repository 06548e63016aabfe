import pickle

import numpy as np
import pytest
from sklearn.decomposition import PCA

from eigenpress import OptionError, pca
from eigenpress.kernels.device import namespace_of, select_device, to_host

POINTS = [(2, 4), (4, 2), (5, 5), (6, 8), (8, 6)]


def cloud(rows, features, smallest=0.05, mean=0.0, seed=0):
    """Observations whose spreads fall from 1 to `smallest`, along random directions."""
    random = np.random.default_rng(seed)
    rank = min(rows, features, 40)
    axes = np.linalg.qr(random.standard_normal((features, rank)))[0].T
    return random.standard_normal((rows, rank)) * np.geomspace(1, smallest, rank) @ axes + mean


def test_the_worked_example(xp):
    fit = pca(xp.asarray(POINTS))
    assert namespace_of(fit.components) is namespace_of(fit.covariance) is xp
    np.testing.assert_allclose(to_host(fit.mean), [5, 5])
    np.testing.assert_allclose(to_host(fit.covariance), [[5, 3], [3, 5]])
    np.testing.assert_allclose(to_host(fit.variances), [8, 2])
    np.testing.assert_allclose(to_host(fit.explained), [0.8, 0.2])
    first = pca(xp.asarray(POINTS), components=0.8)
    np.testing.assert_allclose(to_host(first.components), [[0.5**0.5] * 2])
    np.testing.assert_allclose(to_host(first.inverse_transform(first.transform([2, 4]))), [3, 3])


CASES = {
    "tall": (cloud(3000, 12), None),
    "tall, a few": (cloud(70_000, 5), 2),
    "tall, by share": (cloud(500, 30), 0.9),
    "square": (cloud(20, 20), 19),
    "wide": (cloud(15, 400), 6),
    "wide, by share": (cloud(15, 400), 0.95),
    "large": (cloud(1100, 1010), 5),
    "large mean": (cloud(3000, 12, mean=1e9), None),
    "wide, large mean": (cloud(15, 400, mean=1e9), 6),
    "ill-conditioned": (cloud(400, 10, smallest=1e-9), None),
    "float32": (cloud(3000, 12).astype(np.float32), None),
    "float32, large mean": (cloud(3000, 12, mean=1e4).astype(np.float32), None),
    "float32, ill-conditioned": (cloud(400, 10, smallest=1e-3).astype(np.float32), None),
    "bytes": ((cloud(300, 6) * 40 + 128).clip(0, 255).astype(np.uint8), 3),
}


@pytest.mark.parametrize("case", CASES)
def test_it_agrees_with_scikit_learn(xp, case):
    data, components = CASES[case]
    exact = data.astype(np.float64)
    theirs, ours = PCA(components, svd_solver="full").fit(exact), pca(xp.asarray(data), components)
    error = 1e-3 if data.dtype.itemsize < 8 or case == "large" else 1e-5
    np.testing.assert_allclose(to_host(ours.mean), theirs.mean_, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(to_host(ours.variances), theirs.explained_variance_, rtol=error)
    np.testing.assert_allclose(
        to_host(ours.explained), theirs.explained_variance_ratio_, rtol=error
    )
    np.testing.assert_allclose(to_host(ours.components), theirs.components_, atol=error)
    np.testing.assert_allclose(to_host(ours.covariance), np.cov(exact.T), rtol=error, atol=error)
    scores = (exact - theirs.mean_) @ theirs.components_.T
    spread = 10 * error * scores.std()
    found = ours.transform(xp.asarray(data))
    np.testing.assert_allclose(to_host(found), scores, atol=spread)
    restored = to_host(ours.inverse_transform(found))
    np.testing.assert_allclose(restored, theirs.inverse_transform(scores), atol=spread)


@pytest.mark.parametrize(
    "data",
    [cloud(6, 30), cloud(2, 2), np.ones((9, 4)), np.ones((3, 4)), np.tile(cloud(50, 2), 3)],
)
def test_components_stay_orthonormal_where_there_is_no_variance(xp, data):
    fit = pca(xp.asarray(data))
    axes = to_host(fit.components)
    np.testing.assert_allclose(axes @ axes.T, np.eye(min(data.shape)), atol=1e-9)
    np.testing.assert_allclose(to_host(fit.inverse_transform(fit.transform(data))), data, atol=1e-9)
    assert float(fit.explained.sum()) == pytest.approx(float(np.ptp(data) > 0))


@pytest.mark.parametrize("shape", [(60, 8), (8, 60)])
def test_a_stack_gives_each_problem_its_own_fit(xp, shape):
    problems = [cloud(*shape, smallest=10.0 ** -(1 + 2 * seed), seed=seed) for seed in range(4)]
    stack = np.reshape(problems, (2, 2, *shape))
    fit = pca(xp.asarray(stack), 5)
    for index in np.ndindex(2, 2):
        alone = pca(stack[index], 5)
        np.testing.assert_allclose(to_host(fit.variances)[index], alone.variances, rtol=1e-5)
        np.testing.assert_allclose(to_host(fit.covariance)[index], alone.covariance, atol=1e-12)
        scores = to_host(fit.transform(stack))[index]
        np.testing.assert_allclose(scores, alone.transform(stack[index]), atol=1e-6)
    assert (to_host(pca(xp.asarray(stack), 0.99).explained).sum(axis=-1) >= 0.99).all()


@pytest.mark.parametrize("shape", [(200, 40), (40, 200)])
def test_a_stack_is_solved_as_one_on_a_device(standin_gpu, shape):
    problem = cloud(*shape, smallest=0.5)
    if shape[0] > shape[1]:
        problem[:, 3] = 0.1
    stack = select_device("gpu").put(np.tile(problem, (20, 1, 1)))
    pca(stack)
    assert standin_gpu.looped_matrices == 0
    assert standin_gpu.synchronisations < 10


def test_a_fit_can_be_pickled():
    fit = pickle.loads(pickle.dumps(pca(cloud(5, 9))))
    np.testing.assert_allclose(fit.covariance, np.cov(cloud(5, 9).T))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pca([1, 2, 3]), "observations, features"),
        (lambda: pca([[1, 2, 3]]), "two observations"),
        (lambda: pca([[1, 2], [np.nan, 1], [0, 0]]), "NaN"),
        (lambda: pca([[1, 2, 3], [np.inf, 1, 1]]), "NaN or infinity"),
        (lambda: pca(np.array(POINTS) * 1e200), "too large"),
        (lambda: pca(POINTS, 3), "from 1 to 2"),
        (lambda: pca(POINTS, 1.5), "share"),
        (lambda: pca(POINTS, "all"), "whole number"),
        (lambda: pca(POINTS).transform([[1, 2, 3]]), r"shape \(n, 2\)"),
        (lambda: pca([POINTS] * 2).transform([POINTS] * 3), r"shape \(2, n, 2\)"),
        (lambda: pca(POINTS, 1).inverse_transform([1, 2]), r"shape \(n, 1\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(OptionError, match=message):
        call()

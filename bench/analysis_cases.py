"""The analyses of analyses.py. Each imports only what a script of its own would.

A case takes a random generator and a function that scales a size. It makes the data, and returns the analysis.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

Analysis = Callable[[], Any]
Size = Callable[[int], int]
CASES: dict[str, Callable[[Generator, Size], Analysis]] = {}


def case(make: Callable[[Generator, Size], Analysis]) -> None:
    CASES[make.__name__] = make


def observations(random: Generator, rows: int, cols: int) -> tuple[Any, Any]:
    x = random.standard_normal((rows, cols))
    return x, x @ random.standard_normal(cols) / cols**0.5 + random.standard_normal(rows)


def complex_matrix(random: Generator, n: int) -> Any:
    return random.standard_normal((n, 2 * n)).view(complex)


@case
def linear_regression(random: Generator, size: Size) -> Analysis:
    from sklearn.linear_model import LinearRegression

    x, y = observations(random, size(30000), size(1800))
    return lambda: LinearRegression().fit(x, y).coef_


@case
def pca(random: Generator, size: Size) -> Analysis:
    from sklearn.decomposition import PCA

    x, _ = observations(random, size(9000), size(2000))
    return lambda: PCA(svd_solver="full").fit(x).components_


@case
def ols(random: Generator, size: Size) -> Analysis:
    from statsmodels.regression.linear_model import OLS

    x, y = observations(random, size(16000), size(1200))
    return lambda: OLS(y, x).fit().tvalues


@case
def kernel_pca(random: Generator, size: Size) -> Analysis:
    from sklearn.decomposition import KernelPCA

    x, _ = observations(random, size(3500), 30)
    return lambda: KernelPCA(size(200), kernel="rbf", eigen_solver="dense").fit_transform(x)


@case
def quantum_levels(random: Generator, size: Size) -> Analysis:
    h = complex_matrix(random, size(2000))
    h += h.conj().T
    return lambda: abs(np.linalg.eigh(h)[1][:, 0])


@case
def interpolation(random: Generator, size: Size) -> Analysis:
    from scipy.interpolate import RBFInterpolator

    points, places = random.random((size(8000), 3)), random.random((500, 3))
    return lambda: RBFInterpolator(points, np.sin(5 * points).sum(axis=1))(places)


@case
def scattering(random: Generator, size: Size) -> Analysis:
    import scipy.linalg

    a = complex_matrix(random, size(5500))
    return lambda: scipy.linalg.solve(a, np.ones(len(a), complex))


@case
def gaussian_process(random: Generator, size: Size) -> Analysis:
    from sklearn.gaussian_process import GaussianProcessRegressor

    x, y = observations(random, size(7000), 5)
    return lambda: (
        GaussianProcessRegressor(alpha=0.1, optimizer=None).fit(x, y).predict(x[:500], return_std=True)[1]
    )


@case
def kalman_filter(random: Generator, size: Size) -> Analysis:
    n = size(2000)
    step, sensor = random.standard_normal((n, n)) * 0.9 / n**0.5, random.standard_normal((n // 2, n)) / n**0.5

    def analysis() -> Any:
        covariance = np.eye(n)
        for _ in range(8):
            covariance = step @ covariance @ step.T + np.eye(n)
            seen = sensor @ covariance
            covariance -= seen.T @ np.linalg.solve(seen @ sensor.T + np.eye(n // 2), seen)
        return covariance

    return analysis


@case
def contractions(random: Generator, size: Size) -> Analysis:
    n = size(72)
    t, v = random.standard_normal((2, n, n, n, n))
    return lambda: np.einsum("ijab,abcd,cdkl->ijkl", t, v, t, optimize=True)


@case
def ridge_cv(random: Generator, size: Size) -> Analysis:
    from sklearn.linear_model import RidgeCV

    x, y = observations(random, size(12000), size(1500))
    return lambda: RidgeCV().fit(x, y).coef_


@case
def discriminant(random: Generator, size: Size) -> Analysis:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    x, y = observations(random, size(15000), size(1200))
    return lambda: LinearDiscriminantAnalysis().fit(x, np.digitize(y, [-1, 0, 1])).coef_


@case
def logistic(random: Generator, size: Size) -> Analysis:
    from sklearn.linear_model import LogisticRegression

    x, y = observations(random, size(40000), size(1000))
    return lambda: LogisticRegression(solver="newton-cholesky").fit(x, y > 0).coef_


@case
def mixture(random: Generator, size: Size) -> Analysis:
    from sklearn.mixture import GaussianMixture

    x, _ = observations(random, size(12000), size(600))
    x[::2] += 1
    return lambda: GaussianMixture(2, random_state=0).fit(x).score_samples(x[:500])


@case
def factor_analysis(random: Generator, size: Size) -> Analysis:
    from sklearn.decomposition import FactorAnalysis

    x, _ = observations(random, size(10000), size(1500))
    x += random.standard_normal((len(x), 8)) @ random.standard_normal((8, x.shape[1]))
    return lambda: FactorAnalysis(8, random_state=0).fit(x).noise_variance_


@case
def poisson_glm(random: Generator, size: Size) -> Analysis:
    from statsmodels.genmod.families import Poisson
    from statsmodels.genmod.generalized_linear_model import GLM

    x, y = observations(random, size(15000), size(500))
    counts = random.poisson(np.exp(y / 3))
    return lambda: GLM(counts, x, family=Poisson()).fit().bse


@case
def gls(random: Generator, size: Size) -> Analysis:
    from statsmodels.regression.linear_model import GLS

    x, y = observations(random, size(5000), 50)
    times = np.arange(len(x))
    covariance = np.exp(-abs(times[:, None] - times) / 200) + np.eye(len(x))
    return lambda: GLS(y, x, covariance).fit().params


@case
def vibration(random: Generator, size: Size) -> Analysis:
    import scipy.linalg

    n = size(3500)
    stiffness, mass = (each + each.T + 4 * n**0.5 * np.eye(n) for each in random.standard_normal((2, n, n)))
    return lambda: scipy.linalg.eigh(stiffness, mass)[0]


@case
def density(random: Generator, size: Size) -> Analysis:
    import scipy.stats

    x, _ = observations(random, size(6000), size(2500))
    return lambda: scipy.stats.multivariate_normal(cov=np.cov(x.T)).logpdf(x[:500])


@case
def lyapunov(random: Generator, size: Size) -> Analysis:
    import scipy.linalg

    n = size(900)
    a = random.standard_normal((n, n)) / n**0.5 - 2 * np.eye(n)
    return lambda: scipy.linalg.solve_continuous_lyapunov(a, -np.eye(n))

"""The expected values are those of SciPy's `kolmogorov` and `chdtrc`."""

import pytest

from platform_assets.migration.checks import p_values


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [
        (0, 1.0),
        (0.05, 1.0),
        (0.3, 0.9999906941986655),
        (0.6, 0.8642827790506042),
        (0.999, 0.27107316411506394),
        (1, 0.26999967167735456),
        (1.358, 0.05002679733444698),
        (2.5, 7.453306344157342e-06),
        (10, 2.767793053473475e-87),
        (50, 0.0),
    ],
)
def test_the_kolmogorov_tail_agrees_with_scipy(statistic, expected):
    assert p_values.kolmogorov(statistic) == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("statistic", "degrees_of_freedom", "expected"),
    [
        (0, 1, 1.0),
        (0.001, 1, 0.9747728793699604),
        (3.841, 1, 0.050013683763956804),
        (5.991, 2, 0.05001161502657909),
        (2, 3, 0.5724067044708798),
        (30, 10, 0.000856641210775301),
        (1000, 7, 1.2044267735190072e-211),
        (150, 199, 0.996077197317625),
        (260, 199, 0.00237096016475195),
        (1500, 398, 2.3828933243729155e-127),
        (10000000.0, 5, 0.0),
    ],
)
def test_the_chi_squared_tail_agrees_with_scipy(statistic, degrees_of_freedom, expected):
    assert p_values.chi_squared(statistic, degrees_of_freedom) == pytest.approx(expected, rel=1e-11, abs=0)

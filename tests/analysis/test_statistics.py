import numpy as np
import pytest
from scipy import stats

from routelab.analysis.statistics import estimate, holm, time_for
from routelab.analysis.wording import interval, percent, wait


@pytest.mark.parametrize("seeds", [2, 3, 20])
def test_intervals_and_p_values_are_those_of_a_paired_t_test(seeds):
    ours, theirs = np.random.default_rng(seeds).normal(10, 2, (2, 6, seeds))
    found, wanted = estimate(ours - theirs), stats.ttest_rel(ours, theirs, axis=1)
    assert found.p_value == pytest.approx(wanted.pvalue)
    assert found.low == pytest.approx(wanted.confidence_interval().low)
    assert found.high == pytest.approx(wanted.confidence_interval().high)


def test_a_seed_with_no_value_is_left_out():
    found = estimate(np.array([[1, np.nan, 2, 4], [np.nan, 3, np.nan, np.nan]]))
    assert found.seeds.tolist() == [3, 1]
    assert found.p_value[0] == pytest.approx(stats.ttest_1samp([1, 2, 4], 0).pvalue)
    assert np.isnan(found.p_value[1])
    assert not found.is_constant[1]


def test_rounding_is_neither_spread_nor_difference():
    found = estimate(np.array([[1e-14, 2e-14, 1e-14], [0.1 + 0.2, 0.3, 0.3]]), scale=50)
    assert found.is_constant.all()
    assert found.mean[0] == 0
    assert np.isnan(found.p_value).all()


def test_holm_on_a_worked_example():
    # In order: 4 x 0.005, 3 x 0.01, 2 x 0.03; and 0.04 is raised to the one before it.
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)
    assert holm(np.array([0.6, 0.9])).tolist() == [1, 1]


def test_a_median_counts_the_cases_that_never_end():
    assert wait(time_for([1, np.inf, np.inf])) == "never"
    assert wait(time_for([1, 2, np.inf])).startswith("2.00")


def test_a_narrow_interval_is_not_rounded_to_a_point():
    assert [interval(41.68, 41.72), interval(1, 20)] == ["+41.68 to +41.72", "+1.00 to +20.0"]


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [percent(share) for share in (0, 1e-4, 99.99951, 100)] == [
        *("0%", "0.000100%", "99.99951%", "100%")
    ]

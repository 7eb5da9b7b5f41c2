"""The growth run's verdict. `make soak` makes the run itself."""

from soak import growth

WAVES = 500
WARM_KIB = 6000


def readings(measure, values):
    return {("leading scheduler", measure): list(values)}


def test_warming_up_and_passing_peaks_are_no_growth():
    memory = [min(WARM_KIB, 100 * wave) + 2000 * (wave % 7 == 0) for wave in range(WAVES)]
    assert growth.findings(readings(growth.MEMORY, memory)) == []


def test_a_leak_of_the_smallest_allocation_for_each_job_is_growth():
    memory = (WARM_KIB + wave * growth.JOBS_PER_WAVE * 32 // 1024 for wave in range(WAVES))
    assert growth.findings(readings(growth.MEMORY, memory)) == [
        "the leading scheduler has grown from 6584 to 7365 KiB of memory"
    ]


def test_one_series_more_is_growth():
    series = (674 + (wave > WAVES // 2) for wave in range(WAVES))
    assert growth.findings(readings(growth.SERIES, series)) == [
        "the leading scheduler has grown from 674 to 675 series"
    ]

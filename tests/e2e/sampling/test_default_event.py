"""The other tests name no event, so they run on the PMU wherever there is one."""


def assert_default_event(recording):
    """For a recording of tests/workloads/sampling/counts_cycles.c."""
    event = recording.stdout.strip()
    assert f"samples of {event} in" in recording.stderr
    assert "sampling cpu-clock, as" not in recording.stderr  # `hotline doctor` says why.
    return event


def test_the_default_event_is_cycles_exactly_where_they_can_be_counted(profiler):
    assert_default_event(profiler.launch(profiler.workspace.compile("sampling/counts_cycles.c")))

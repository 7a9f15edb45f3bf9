from datetime import UTC, datetime, timedelta

from tests.support import HOMEWORK, until


def is_ahead_of_utc(line, minutes):
    """Whether the line's time is that of the last few minutes in such a zone."""
    local = datetime.now(UTC) + timedelta(minutes=minutes)
    return line[:5] in {f"{local - timedelta(minutes=ago):%H:%M}" for ago in range(4)}


def test_the_log_prints_the_time_of_the_configs_zone_also_after_an_edit(home, daemon):
    home.configure(f'timezone = "Asia/Kolkata"\n{HOMEWORK}')
    running = daemon()
    assert is_ahead_of_utc(running.log, 330)
    home.configure(f'timezone = "Asia/Tokyo"\n{HOMEWORK}')
    (line,) = until(lambda: [line for line in running.log.splitlines() if "applied the edit" in line])
    assert is_ahead_of_utc(line, 540)

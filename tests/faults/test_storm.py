import pytest

from tests.conftest import need
from tests.faults.storm import BACK_ENDS, SHORT, complaints, weather
from tests.servers import missing_servers


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_nothing_is_lost_or_repeated_whatever_breaks(back_end, tmp_path):
    if back_end == "servers" and (missing := missing_servers()):
        need(missing[0])
    try:
        report = weather(back_end, SHORT, tmp_path)
    finally:
        print(complaints(tmp_path))
    assert report["jobs and chunks run again"] > 1
    assert report["requests repeated"] > 0

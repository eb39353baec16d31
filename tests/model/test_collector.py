import gc

from frozentree._model.collector import collector_paused


def test_the_collector_resumes_only_when_the_outermost_pause_ends():
    with collector_paused():
        with collector_paused():
            assert not gc.isenabled()
        assert not gc.isenabled()
    assert gc.isenabled()

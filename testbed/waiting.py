import time


def wait_for(condition, what="the condition", timeout=120, interval=0.05):
    """Return the condition's first true value. The deadline is only there to end a hang."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(interval)
    return value

"""What a command must do when a server refuses it."""


def assert_refused(result, cause, secret):
    """Besides a process's JSON logs, there is one line."""
    assert result.returncode == 1, result.stderr
    [line] = [line for line in result.stderr.splitlines() if not line.startswith("{")]
    assert line.startswith("wakeline: ")
    assert cause in line
    assert secret not in result.stdout + result.stderr

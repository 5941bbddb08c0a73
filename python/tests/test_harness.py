import sys

import pytest

from semspace_tools.harness import run


def test_a_peak_is_that_of_the_command_and_not_of_its_caller():
    held = b"x" * (300 << 20)
    ran = run(sys.executable, "-S", "-c", "print(len(b'x' * (100 << 20)))")
    assert ran.report == len(held) // 3
    assert 100 < ran.peak_mib < 150


def test_a_command_that_fails_ends_the_check_with_its_message():
    with pytest.raises(SystemExit, match="failed:\nno corpus"):
        run(sys.executable, "-c", "raise SystemExit('no corpus')")

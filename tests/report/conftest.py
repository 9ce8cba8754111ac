import sys

import pytest

from lithocluster.tests.support.browser import PROGRAM, Browser


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if PROGRAM is None or sys.platform == "win32":
        pytest.skip("needs chromium on the PATH, on Linux or macOS")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()

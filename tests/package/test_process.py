"""leapfit does not bring down the process that it runs in."""

import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import pytest

from leapfit import _core


def run(code, **environment):
    start = f"import sys, threading, time; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    command = [sys.executable, "-c", start + code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "work",
    [
        "lf.ols(X, y, threads=2)",
        "lf.best_subsets(X, y, time_limit=20, threads=2)",
        "lf.best_subsets(X, y, time_limit=20, threads=2, progress=lambda *_: time.sleep(0.3))",
        "lf.all_subsets('y ~ .', frame)",
    ],
)
def test_python_exits_while_a_daemon_thread_is_in_the_core(work):
    code = f"""
from workloads import *
X, y = problem(1000, 120)
frame = pd.DataFrame(X[:50, :18]).add_prefix("x").assign(y=y[:50])
lf.all_subsets("y ~ x0", frame)

class SlowToGo:  # keeps Python finalizing until the thread has asked for the GIL
    def __del__(self, sleep=time.sleep):
        sleep(0.5)

def work():
    while True:
        {work}

sys.slow = SlowToGo()
thread = threading.Thread(target=work, daemon=True)
thread.start()
time.sleep(0.4)
print(thread.is_alive())
"""
    assert run(code) == "True"


def test_every_entry_point_runs_on_a_small_stack():
    code = """
from concurrent.futures import ThreadPoolExecutor
from workloads import *
listing(1)  # imports go deep into the stack
threading.stack_size(128 * 1024)
ThreadPoolExecutor(1).submit(everything, threads=1).result()
"""
    run(code, PYTHONWARNINGS="ignore", OPENBLAS_NUM_THREADS="1")


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="limits the address space")
def test_running_out_of_memory_is_a_memory_error():
    """The small group leaves workspaces that the large one has to replace."""
    code = """
import resource
from workloads import *
X, y = problem(703, 600)
groups = np.arange(703) > 2
lf.ols_by(X[:9, :2], y[:9], groups[:9])
outcomes = set()
for spare in range(1, 60):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
    try:
        lf.ols_by(X, y, groups, threads=1)
        outcomes.add("fitted")
    except MemoryError:
        outcomes.add("refused")
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
print(*sorted(outcomes))
"""
    assert run(code, MALLOC_MMAP_THRESHOLD_="4096") == "fitted refused"


def test_the_import_takes_the_best_level_that_was_built():
    lowest = _core.LEVELS[0]
    code = f"""
import types
sys.modules["leapfit._cpu"] = types.SimpleNamespace(levels_above_baseline=lambda: 2)
for level in {{"baseline", "v3", "v4"}} - {{{lowest!r}}}:
    sys.modules[f"leapfit._core_{{level}}"] = None
import leapfit
print(leapfit.runtime().instruction_set, leapfit.ols([1, 2, 3], [2, 4, 6]).coef[1].round(6))
"""
    assert run(code, LEAPFIT_ISA="") == f"{lowest} 2.0"


def test_the_installed_package_has_the_notices_of_what_is_compiled_in():
    try:
        installed = distribution("leapfit")
    except PackageNotFoundError:
        pytest.skip("leapfit is not installed")
    text = "".join(file.read_text() for file in installed.files if "licenses" in file.parts)
    for notice in ("Mozilla Public License Version 2.0", "gitlab.com/libeigen/eigen", "Wenzel Jakob"):
        assert notice in text

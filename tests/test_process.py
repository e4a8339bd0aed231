import subprocess
import sys

from tests.support.project import ROOT


def test_a_stage_that_made_an_optimiser_ends_in_silence():
    code = "import workflow_scripts, torch; torch.optim.SGD(torch.nn.Linear(1, 1).parameters())"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")

"""On PYTHONPATH, this has each stage write down the project's modules that it imported."""

import atexit
import json
import os
import sys
from pathlib import Path


def _write_imports():
    here = Path.cwd()
    files = [
        Path(getattr(module, "__file__", None) or "/") for module in list(sys.modules.values())
    ]
    own = sorted({str(file.relative_to(here)) for file in files if file.is_relative_to(here)})
    name = "@".join([Path(sys.argv[0]).stem, *sys.argv[1:][-1:]])
    Path(os.environ["IMPORTS_FOLDER"], name).write_text(json.dumps(own))


if "IMPORTS_FOLDER" in os.environ and "workflow_scripts." in " ".join(sys.orig_argv[:3]):
    atexit.register(_write_imports)

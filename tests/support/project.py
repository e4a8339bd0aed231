"""A copy of this project, shrunk to run in seconds, driven through the real commands."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
SHIPPED = [".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore", "data/README.md"]
SHIPPED += ["Snakefile", "dvc.yaml", "params.yaml", "pipeline", "workflow_scripts", "slurm"]
TINY_PTSN = {"starts_from": "nothing", "width": 1, "epochs": 1, "batch_size": 4}
TINY_PTSN |= {"precision": "fp32"}


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.002)


class Project:
    def __init__(self, root):
        self.root = root
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "DVC_SITE_CACHE_DIR": str(root.with_name(f"{root.name}-dvc")),
            "SHELL": "/bin/sh",  # what DVC falls back on, as in most containers
            "GIT_AUTHOR_NAME": "test",
            "GIT_AUTHOR_EMAIL": "test@example.org",
            "GIT_COMMITTER_NAME": "test",
            "GIT_COMMITTER_EMAIL": "test@example.org",
        }

    @classmethod
    def create(cls, root):
        for name in SHIPPED:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, root / name)
        project = cls(root)
        with project.params() as params:
            params["machine"]["device"] = "cpu"
            params["web"].update(attempts=2, backoff_s=0)
            for profile in params["profiles"].values():
                profile["weights"] = {}
                profile["sample"]["frames"], profile["augment"]["samples"] = 6, 12
                profile["evaluate"]["examples"] = 1
                profile["models"].get("ptsn", {}).update(TINY_PTSN)
                if profile["name"] != "ablations":
                    for name in set(profile["models"]) - {"mean", "ptsn"}:
                        del profile["models"][name]
                for key in ("raw", "labelled", "splits"):  # no test may reach NYU
                    if key in profile["source"]:
                        profile["source"][key] = "set-by-each-test"
            params["profile"]["source"]["rooms"].update(train=4, test=2, frames=3, labelled=1)
        project.run("git", "init")
        project.commit()
        return project

    def copy_to(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        return Project(root)

    def __truediv__(self, path):
        return self.root / path

    @contextmanager
    def params(self):
        yaml = YAML()
        params = yaml.load(self / "params.yaml")
        yield params
        yaml.dump(params, self / "params.yaml")

    def pick(self, profile):
        text = (self / "params.yaml").read_text()
        (self / "params.yaml").write_text(
            re.sub(r"\nprofile: \*\w+\n$", f"\nprofile: *{profile}\n", text)
        )

    def edit_code(self, path):
        with (self / path).open("a") as file:
            file.write("\n# an edit\n" if path.endswith(".py") else "\n")

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "A state")

    def start(self, *command, output=subprocess.PIPE):
        return subprocess.Popen(
            command,
            cwd=self.root,
            env=self.environment,
            text=True,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def run(self, *command, fails=False):
        process = self.start(*command)
        output = process.communicate()[0]
        assert (process.returncode != 0) == fails, output
        assert "Traceback" not in output, output
        return output

    def repro(self, *arguments):
        """The stages that ran, less the profile's name."""
        output = self.run("dvc", "repro", *arguments)
        stages = re.findall(r"^Running stage '(.+)':", output, re.MULTILINE)
        return {
            re.sub(r"@(demo|ablations|paper|labelled|custom|washington)$", "", stage)
            for stage in stages
        }

    def error_of(self, *command):
        """The one line that a failing command gives."""
        (line,) = re.findall(r"error: .*", self.run(*command, fails=True))
        return line

    def is_up_to_date(self):
        return json.loads(self.run("dvc", "status", "--json")) == {}

    def runs(self, *arguments):
        return json.loads(self.run("ptsn", "compare", "--json", *arguments))

    def json(self, path):
        return json.loads((self / path).read_text())

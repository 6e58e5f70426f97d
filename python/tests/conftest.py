import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NODE = shutil.which("node")


class Box:
    """A workspace and a daemon of their own, with an environment that inherits nothing."""

    def __init__(self, folder):
        self.folder = folder
        self.served = []
        """The tools that really ran."""
        self.env = {"HOME": str(folder), "PAWL_HOME": str(folder / "state")}

    def pawl(self, *args):
        command = [NODE, ROOT / "dist/cli/main.js", *args, "--json"]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def start(self, procedure, items):
        """Opens a run, and gives its url and token."""
        self.served = []
        (self.folder / "procedure.yaml").write_text(json.dumps({"pawl": 1, "name": "test", **procedure}))
        (self.folder / "items.txt").write_text("\n".join(items))
        access = self.pawl("start", "--items", "items.txt")
        return access["url"], access["token"]

    def statuses(self):
        return {result["key"]: result["status"] for result in self.pawl("results")}

    def kill_daemon(self):
        os.kill(json.loads((self.folder / "state/daemon.json").read_text())["pid"], signal.SIGKILL)


@pytest.fixture(scope="session")
def box(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("pawl"))
    yield box
    box.pawl("daemon", "stop")

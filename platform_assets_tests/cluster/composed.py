"""Runs deploy/compose.yaml without Docker: its commands, variables and files, with this machine's addresses and paths."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import requests
import yaml

from platform_assets.core.config.deployment import NAMES
from platform_assets_tests.home import Home
from platform_assets_tests.servers import PASSWORD, PostgreSQL, Redis, free_port

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load(re.sub(r"\$\{\w+_PASSWORD:\?}", PASSWORD, (ROOT / "deploy/compose.yaml").read_text()))[
    "services"
]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
OURS = [name for name, service in SERVICES.items() if "build" in service]


class _Trusting(PostgreSQL):
    """Dagster connects anew for each event, and checking a password would be half of what that costs."""

    def setup(self):
        return [*super().setup(), "--auth-host=trust"]


class Composed:
    """`project` stands for what a user adds to deploy/project."""

    def __init__(self, folder, project, s3):
        self.folder, self.project, self.s3 = folder, project, s3
        self.port, self.processes, self._stack = free_port(), {}, ExitStack()

    def __enter__(self):
        with self._stack as stack:
            self.postgres = stack.enter_context(_Trusting("-cfsync=off"))
            given = SERVICES["postgres"]["environment"]
            user = f"create user {given['POSTGRES_USER']} superuser password '{given['POSTGRES_PASSWORD']}'"
            self.postgres.administer(user, *(ROOT / "deploy/databases.sql").read_text().splitlines())
            self.redis = stack.enter_context(Redis(*SERVICES["redis"]["command"][1:]))
            stack.callback(lambda: [self.kill(name) for name in list(self.processes)])
            assert self.start("bucket").wait(120) == 0, self.logs()
            for name in ("webserver", "worker-1", "worker-2"):
                self.start(name)
            self.until(self._is_healthy)
            self.start("daemon")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def _here(self, name, text):
        places = {
            "postgres:5432": f"127.0.0.1:{self.postgres.port}",
            "redis:6379": f"127.0.0.1:{self.redis.port}",
            "http://s3:8333": self.s3.url,
            "0.0.0.0": "127.0.0.1",
            "3000": str(self.port),
        }
        text = re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)
        return f"{self.folder / name}{text}" if text.startswith(("/dagster", "/project")) else text

    def machine(self, name):
        """A disk of its own, with what the Dockerfile puts there."""
        if not (self.folder / name).exists():
            for line in re.findall(r"^COPY --chown=\w+ (.*)", DOCKERFILE, re.MULTILINE):
                *sources, target = line.split()
                (target := Path(self._here(name, target))).mkdir(parents=True)
                for source in (ROOT / each for each in sources):
                    shutil.copytree(source, target, dirs_exist_ok=True) if source.is_dir() else shutil.copy(
                        source, target
                    )
            shutil.copytree(self.project, self._here(name, "/project"), dirs_exist_ok=True)
        return Home(Path(self._here(name, re.search(r"^WORKDIR (.*)", DOCKERFILE, re.MULTILINE)[1])))

    def variables(self, name, service="worker-1"):
        of_the_image = dict(pair.split("=") for pair in re.search(r"^ENV (.*)", DOCKERFILE, re.MULTILINE)[1].split())
        return {key: self._here(name, text) for key, text in (of_the_image | SERVICES[service]["environment"]).items()}

    def start(self, name):
        home = self.machine(name)
        outside = {key: value for key, value in home.environment.items() if key not in NAMES}
        program, *arguments = (self._here(name, part) for part in SERVICES[name]["command"])
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                [Path(sys.executable).with_name(program), *arguments],
                cwd=home.root,
                env=outside | self.variables(name, name),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.processes[name]

    def kill(self, name):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, signal.SIGKILL)
        self.processes.pop(name).wait()

    def logs(self):
        return "\n".join(f"== {path.stem}\n{path.read_text()}" for path in sorted(self.folder.glob("*.log")))

    def until(self, look, seconds=150):
        deadline = time.monotonic() + seconds
        while not (found := look()):
            assert time.monotonic() < deadline, self.logs()
            assert not any(process.poll() for process in self.processes.values()), self.logs()
            time.sleep(0.4)
        return found

    def _is_healthy(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{self.port}/server_info", timeout=60).ok

    def launch(self, job):
        """As the UI's button does."""
        selector = f'repositoryLocationName: "platform_assets", repositoryName: "__repository__", jobName: "{job}"'
        launch = f"launchRun(executionParams: {{selector: {{{selector}}}}})"
        query = f"mutation {{{launch} {{__typename ... on LaunchRunSuccess {{run {{runId}}}}}}}}"
        answer = requests.post(f"http://127.0.0.1:{self.port}/graphql", json={"query": query}, timeout=120).json()
        assert "run" in answer["data"]["launchRun"], answer
        return answer["data"]["launchRun"]["run"]["runId"]

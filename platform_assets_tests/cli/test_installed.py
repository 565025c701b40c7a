"""The package as others install it, run away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv") if Path(sys.executable).with_name("uv").exists() else shutil.which("uv")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """One for both installs, so that the libraries are fetched and compiled once."""
    run(UV, "venv", "--python", sys.executable, "env", cwd=(folder := tmp_path_factory.mktemp("installed")))
    return folder / "env"


@pytest.mark.skipif(not UV, reason="needs uv, which `make test` installs")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_the_demo(tmp_path, monkeypatch, env, origin):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # It could put the checkout before the install.
    copy, empty = tmp_path / "copy", tmp_path / "empty"
    for folder in ("platform_assets", "sql"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    if origin == "wheel":
        run(UV, "build", "--wheel", "--python", sys.executable, cwd=copy)
        (package,) = (copy / "dist").glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"],
        ):
            run("git", *step, cwd=copy)
        package = f"platform-assets @ git+{copy.as_uri()}"
    empty.mkdir()
    run(UV, "pip", "uninstall", "--python", env, "platform-assets", cwd=tmp_path)
    run(UV, "pip", "install", "--python", env, "--constraints", ROOT / "requirements.lock", package, cwd=tmp_path)
    shutil.rmtree(copy)

    shown = run(env / "bin/platform-assets", "demo", cwd=empty)
    assert "see receipt" in shown
    assert len(list((empty / "data/gold_history").iterdir())) == 2

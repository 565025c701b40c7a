import os
import subprocess
import sys

from platform_assets_tests.warm import on_path

sys.exit(subprocess.run(sys.argv[1:], env=on_path(os.environ)).returncode)

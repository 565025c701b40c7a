"""Where settings come from: `platform.yaml`, other YAML files, and environment variables."""

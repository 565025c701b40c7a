load_from:
  - python_module:
      module_name: platform_assets.definitions
      location_name: platform_assets

from platform_assets.cli import main

main()

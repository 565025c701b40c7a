"""What the console shows of sources and loads, and the uploads and previews that come before a change."""

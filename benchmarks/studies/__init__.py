"""Three published studies, reproduced through the public API. See docs/studies.md."""

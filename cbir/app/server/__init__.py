"""The HTTP server behind `cbir serve`. docs/page.md describes its API."""

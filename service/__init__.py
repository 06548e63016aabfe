"""The HTTP API and the page. It never decodes an image."""

"""One module for each format, with `write(picture) -> bytes` for a picture that it can hold."""

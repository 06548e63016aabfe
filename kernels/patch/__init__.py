"""The array stages of the `patch` method, one a file. docs/format-patch.md has the data flow."""

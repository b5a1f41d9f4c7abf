"""Converts the caller's columns, ids, dicts and grid steps into what the extension takes."""

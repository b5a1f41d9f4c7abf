"""Converts the caller's ids, dicts and grid steps into the forms that the extension takes."""

"""Small libraries to copy into a trainer. Each subpackage stands alone."""

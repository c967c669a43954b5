"""Tells an endless URL space from a big site by what its pages bring."""

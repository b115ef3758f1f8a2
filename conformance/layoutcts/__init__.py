"""A conformance suite and test generator for tensor memory formats.

Importing this package must not import NumPy: a worker loads its backend's library first.
"""

__version__ = "0.1.0"

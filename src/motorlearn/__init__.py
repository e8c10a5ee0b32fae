"""Fit, compare and plan with models of motor adaptation that know about time.

The public names are listed in `__init__.pyi`. They are loaded on first use, so that importing the
package, and `--help`, are quick.
"""

import time

import lazy_loader

_IMPORTED_AT = time.time()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

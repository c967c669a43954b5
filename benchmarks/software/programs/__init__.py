"""One module for each program. A new file here is found by itself, and has:

PORT        a port of its own in 18201-18249, fixed because such software stores its address
PACKAGES    the Debian packages that it needs
START       the path to start from (optional)
IS_PUBLIC   whether other users may read its folder (optional)
build(app)  installs and fills it under app.home, with all calling out switched off, and returns
            its real pages: for each a target (path and query), or a list of targets of which
            any one will do
serve(app)  starts it, on a Unix socket or app.backend_port, and returns the body of an nginx
            server block
"""

import importlib
import pkgutil

NAMES = sorted(module.name for module in pkgutil.iter_modules(__path__))


def load(name):
    return importlib.import_module(f"{__name__}.{name}")
